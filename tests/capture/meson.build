executable('test-capture-host', 'host.c', dependencies: capture)
failing = shared_library('failing', 'failing.c')
executable('test-capture-media', 'media.c', dependencies: [capture, glib], link_with: failing)

unit_tests += {
  'capture-kernels': {'sources': files('kernels.c'), 'dependencies': []},
  'capture-select': {'sources': files('select.c'), 'dependencies': [capture_private]},
}
script_tests += {
  'capture-command': {'files': files(
    'test_command.py',
    'test_locale.py',
    'test_rig.py',
  )},
  'capture-dataset': {'files': files('test_dataset.py', 'test_engine_colmap.py')},
  'capture-reconstruct': {'files': files('test_reconstruct.py'), 'threads': true},
  'capture-hard-walks': {'files': files('test_hard_walks.py')},
  'capture-flat': {'files': files('test_flat.py'), 'threads': true},
  'capture-footage': {'files': files('test_footage.py')},
  'capture-media': {'files': files('test_media.py')},
  'capture-pixels': {'files': files('test_pixels.py', 'test_selection.py')},
  'capture-report': {'files': files('test_report.py'), 'threads': true},
  'capture-reruns': {'files': files('test_disks.py', 'test_format.py', 'test_reruns.py')},
  'capture-inputs': {'files': files('test_inputs.py')},
  'capture-faults': {'files': files('test_faults.py', 'test_shards.py'), 'threads': true},
}
fuzzers += {'scores': {'sources': files('fuzz_scores.c'), 'dependencies': [capture_private]}}
fuzzers += {'model': {'sources': files('fuzz_model.c'), 'dependencies': [capture_private]}}
fuzzers += {'solution': {'sources': files('fuzz_solution.c'), 'dependencies': [capture_private]}}
fuzzers += {'matroska': {'sources': files('fuzz_matroska.c'), 'dependencies': [capture_private]}}
