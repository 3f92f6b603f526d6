unit_tests += {
  'shader-derivatives': {
    'sources': files('derivatives.c', 'programs.c'),
    'dependencies': [shader_private],
    'threads': true,
  },
  'shader-intervals': {
    'sources': files('intervals.c', 'programs.c'),
    'dependencies': [shader],
    'threads': true,
  },
  'shader-interval-rules': {'sources': files('rules.c'), 'dependencies': [shader_private]},
}
script_tests += {'shader-analysis': {'files': files('test_bounds.py', 'test_fit.py', 'test_grad.py')}}
