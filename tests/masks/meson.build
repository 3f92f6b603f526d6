unit_tests += {'masks-regions': {'sources': files('regions.c'), 'dependencies': [capture_private]}}
script_tests += {
  'masks-detection': {'files': files('test_detection.py', 'test_model.py', 'test_real_models.py')},
  'masks-stage': {'files': files('test_carried.py', 'test_checks.py', 'test_shader.py', 'test_stage.py')},
  'masks-video': {'files': files('test_video.py')},
  'masks-threads': {'files': files('test_workers.py'), 'threads': true},
}
fuzzers += {
  'classes': {'sources': files('fuzz_classes.c'), 'dependencies': [capture_private]},
  'region': {'sources': files('fuzz_region.c'), 'dependencies': [capture_private]},
}
