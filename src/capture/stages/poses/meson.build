stages += 'poses'
stage_options += ['gn_reconstruct_options']
capture_sources += files(
  'adopt.c',
  'axes.c',
  'colmap.c',
  'engine_builtin.c',
  'engine_colmap.c',
  'features.c',
  'model.c',
  'poses.c',
  'verdict.c',
)
