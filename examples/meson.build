# Examples use the public headers alone.
executable('example-capture', 'capture.c', dependencies: capture)
executable('example-frame-limits', 'frame_limits.c', dependencies: stats)
executable('example-own-vulkan-device', 'own_vulkan_device.c', dependencies: [stats, dependency('vulkan')])
executable('example-sharpest', 'sharpest.c', dependencies: capture)
executable('example-poses', 'poses.c', dependencies: poses)
