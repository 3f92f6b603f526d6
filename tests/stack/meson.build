script_tests += {
  'stack-formats': {'files': files('test_formats.py')},
  'stack-metadata': {'files': files('test_metadata.py')},
  'stack-command': {'files': files('test_stack_command.py'), 'threads': true},
}
fuzzers += {'stack': {'sources': files('fuzz.c'), 'dependencies': [stack]}}
