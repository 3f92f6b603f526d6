foreach name : ['cuda', 'nvcuvid']
  shared_library(name, 'fake_nvidia.c',
    c_args: '-DIS_LIB' + name.to_upper(),
    dependencies: [core_private, vulkan_headers, nvidia],
    soversion: 1,
  )
endforeach
shared_module('fake-vulkan', 'fake_vulkan.c', dependencies: [glib, vulkan_headers])
unit_tests += {'gpu-pixels': {'sources': files('pixels.c'), 'dependencies': [capture_private]}}
script_tests += {
  'gpu-devices': {'files': files('test_devices.py')},
  'gpu-decoders': {'files': files('test_decoders.py'), 'threads': true, 'long': true},
}
