# Only Vulkan's headers are needed to build: the loader is opened at run time.
vulkan_headers = dependency('vulkan').partial_dependency(compile_args: true, includes: true)
core_needs += vulkan_headers
core_sources += files(
  'buffer.c',
  'commands.c',
  'cpu.c',
  'device.c',
  'vulkan/api.c',
  'vulkan/buffer.c',
  'vulkan/commands.c',
  'vulkan/device.c',
  'vulkan/pipeline.c',
)
if get_option('b_sanitize').contains('address')
  core_sources += files('../../tests/keep_loaded.c')
endif
shader_template = files('shader.c.in')
