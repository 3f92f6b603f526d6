stages += 'extract'
stage_options += ['gn_footage_options', 'gn_extract_options']
capture_sources += files(
  'changes.c',
  'content.c',
  'csv.c',
  'examine.c',
  'extract.c',
  'folder.c',
  'gather.c',
  'input.c',
  'naming.c',
  'output.c',
  'positions.c',
  'stills.c',
  'video.c',
)
