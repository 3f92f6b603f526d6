unit_tests += {
  'stats-kernels': {
    'sources': files('encode.c', 'main.c', 'measure.c', 'render.c', 'stream.c'),
    'dependencies': [stats],
    'threads': true,
  },
  'stats-limits': {'sources': files('limits.c'), 'dependencies': [stats]},
}
executable('print-palettes', 'print_palettes.c', dependencies: stats)
script_tests += {'stats-library': {'files': files('test_library.py')}}
