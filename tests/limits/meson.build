executable('test-host', 'host.c', dependencies: [glib, raw, stack])

script_tests += {'limits': {'long': true, 'files': files(
  'test_capture_limits.py',
  'test_file_limits.py',
  'test_hosts.py',
  'test_shader_limits.py',
)}}
