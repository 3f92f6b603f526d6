# CFITSIO is loaded at run time, so only its header is needed.
cfitsio = dependency('cfitsio', required: false, include_type: 'system')
stack_library = shared_library('gnomon-stack',
  'alpha.c',
  'encoding.c',
  'fits.c',
  'fits_tiles.c',
  'measure.c',
  'mrc.c',
  'ome.c',
  'open.c',
  'pages.c',
  'pictures.c',
  'series.c',
  'source.c',
  'tiff.c',
  c_args: cfitsio.found() ? '-DGN_HAVE_CFITSIO' : [],
  dependencies: [
    core_private,
    stats,
    plot,
    cfitsio.partial_dependency(compile_args: true),
    dependency('libdeflate', include_type: 'system'),
  ],
  kwargs: public_library,
)
stack = declare_dependency(link_with: stack_library, dependencies: [stats, plot])
