unit_tests += {
  'file': {'sources': files('file.c'), 'dependencies': []},
  'library': {'sources': files('library.c'), 'dependencies': []},
  'options': {'sources': files('options.c'), 'dependencies': []},
  'parallel': {'sources': files('parallel.c'), 'dependencies': [], 'threads': true},
}
