core_sources += files('luma.c')

# Built once per instruction set.
kernel_sources = files(
  'lattice_cpu.c',
  'luma_cpu.c',
  'planes_cpu.c',
  'remap_cpu.c',
  'colors.c',
  'count.c',
  'display.c',
  'mosaic.c',
  'slices.c',
  'stats_scan.c',
  'stats_sums.c',
)

# NAME.comp is compiled to SPIR-V, and linked in as gn_NAME_shader.
shaders = [
  'colors',
  'demosaic',
  'display',
  'mix',
  'remap',
  'shrink',
  'stats_narrow',
  'stats_open',
  'stats_publish',
  'stats_scan',
  'sums',
]

foreach isa, flags : isas
  core_libraries += static_library('kernels-' + isa, kernel_sources,
    c_args: flags + ['-fno-trapping-math'], # Or a choice between floats stays a branch.
    dependencies: [glib, libm],
    include_directories: private_headers,
  )
endforeach

glslang = find_program('glslangValidator')
foreach name : shaders
  core_sources += custom_target(name + '.spv',
    input: name + '.comp',
    output: name + '.spv.h',
    depfile: name + '.spv.d',
    command: [glslang, '--quiet', '--target-env', 'vulkan1.1', '-x', '--depfile', '@DEPFILE@',
              '-I' + meson.project_source_root() / 'include',
              '-I' + meson.project_source_root() / 'src', '-o', '@OUTPUT@', '@INPUT@'],
  )
  core_sources += configure_file(input: shader_template, output: name + '.spv.c',
                                 configuration: {'name': name})
endforeach
