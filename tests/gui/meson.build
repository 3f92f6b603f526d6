unit_tests += {
  'cloud': {'sources': files('cloud.c'), 'dependencies': [viewer]},
  'viewer': {'sources': files('viewer.c', '../../gui/job_queue.c'), 'dependencies': [viewer]},
}
script_tests += {'gui': {'files': files('test_capture_page.py', 'test_inspect_page.py')}}
