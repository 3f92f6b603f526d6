script_tests += {
  'cameras-stitch': {'files': files('test_stitch.py')},
  'cameras-sphere': {'files': files('test_sphere.py', 'test_strays.py')},
  'cameras-tracks': {'files': files('test_tracks.py')},
  'cameras-threads': {'files': files('test_threads.py'), 'threads': true},
  'cameras-metadata': {'files': files('test_colour.py', 'test_position.py', 'test_recognition.py')},
}
fuzzers += {
  'cube': {'sources': files('fuzz_cube.c'), 'dependencies': [capture_private]},
  'telemetry': {'sources': files('fuzz_telemetry.c'), 'dependencies': [capture_private]},
  'metadata': {'sources': files('fuzz_metadata.c'), 'dependencies': [capture_private]},
}
