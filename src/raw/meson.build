libraw = dependency('libraw_r', version: '>= 0.20', include_type: 'system')
raw_library = shared_library('gnomon-raw',
  'cells.c',
  'container.c',
  'histogram.c',
  'levels.c',
  'patches.c',
  'pictures.c',
  'piles.c',
  'raw.c',
  'sidecar.c',
  'unpack.c',
  'white.c',
  'xmp.c',
  dependencies: [
    core_private,
    plot,
    dependency('expat', include_type: 'system'),
    libraw,
  ],
  kwargs: public_library,
)
raw = declare_dependency(link_with: raw_library, dependencies: core)
