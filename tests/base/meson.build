unit_tests += {
  'options': {'sources': files('options.c'), 'dependencies': []},
  'parallel': {'sources': files('parallel.c'), 'dependencies': [], 'threads': true},
}
