stack_library = shared_library('gnomon-stack',
  'fits.c',
  'measure.c',
  'mrc.c',
  'ome.c',
  'open.c',
  'pages.c',
  'pictures.c',
  'source.c',
  'tiff.c',
  dependencies: [core_private, stats, plot, dependency('libdeflate', include_type: 'system')],
  kwargs: public_library,
)
stack = declare_dependency(link_with: stack_library, dependencies: [stats, plot])
