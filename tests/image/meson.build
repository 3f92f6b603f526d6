executable('test-transcode', 'transcode.c', dependencies: core)

unit_tests += {'planes': {'sources': files('planes.c'), 'dependencies': [], 'threads': true}}
script_tests += {'codecs': {'files': files('test_codecs.py')}}
