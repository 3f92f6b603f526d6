unit_tests += {
  'stats-kernels': {
    'sources': files('encode.c', 'main.c', 'measure.c', 'render.c', 'stream.c'),
    'dependencies': [stats],
    'threads': true,
  },
}
