unit_tests += {'raw-library': {'sources': files('library.c'), 'dependencies': [raw]}}
script_tests += {
  'raw-analysis': {'files': files('test_analysis.py')},
  'raw-command': {'files': files('test_raw_command.py'), 'threads': true},
}
fuzzers += {'raw': {'sources': files('fuzz.c'), 'dependencies': [raw]}}
