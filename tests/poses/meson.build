unit_tests += {
  'pose-features': {'sources': files('features.c'), 'dependencies': [poses_private]},
  'pose-algebra': {'sources': files('algebra.c'), 'dependencies': [poses_private]},
  'pose-solver': {'sources': files('solver.c', 'street.c'), 'dependencies': [poses], 'threads': true},
}
fuzzers += {'features': {'sources': files('fuzz_features.c'), 'dependencies': [poses]}}
