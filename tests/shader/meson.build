unit_tests += {
  'shader-khronos': {'sources': files('khronos.c'), 'dependencies': [shader]},
}
