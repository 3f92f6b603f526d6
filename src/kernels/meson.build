core_sources += files('luma.c')

# Built once per instruction set.
kernel_sources = files(
  'luma_cpu.c',
  'planes_cpu.c',
  'remap_cpu.c',
)

foreach isa, flags : kernel_sources.length() > 0 ? isas : {}
  core_libraries += static_library('kernels-' + isa, kernel_sources,
    c_args: flags,
    dependencies: [glib, libm],
    include_directories: private_headers,
  )
endforeach
