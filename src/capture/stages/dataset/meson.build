stages += 'dataset'
capture_sources += files(
  'dataset.c',
  'flat.c',
  'nerfstudio.c',
  'sparse.c',
  'table.c',
  'tracks.c',
  'views.c',
)
