stats_sources = files(
  'array.c',
  'blocking.c',
  'colormap.c',
  'cpu.c',
  'encode.c',
  'gpu.c',
  'limits.c',
  'moments.c',
  'render.c',
  'samples.c',
  'stats.c',
  'stream.c',
  'sweep.c',
  'tails.c',
  'tally.c',
  'zscale.c',
)
stats_needs = [core_private]

stats_library = shared_library('gnomon-stats', stats_sources,
  dependencies: stats_needs,
  kwargs: public_library,
)
stats = declare_dependency(link_with: stats_library, dependencies: core)
