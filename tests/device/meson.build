unit_tests += {
  'device': {'sources': files('device.c'), 'dependencies': [vulkan_headers], 'threads': true},
}
script_tests += {'devices': {'files': files('test_devices.py')}}
