walk_kernels = []
foreach isa, flags : isas
  walk_kernels += static_library('walk-' + isa, 'pixels.c',
    c_args: flags + ['-ffp-contract=fast', '-fno-trapping-math'],
    dependencies: [glib, libm],
    include_directories: private_headers,
  )
endforeach

walk_sources = files('flat.c', 'main.c', 'motion.c', 'panel.c', 'place.c', 'plan.c', 'render.c',
                     'route.c', 'texture.c')
