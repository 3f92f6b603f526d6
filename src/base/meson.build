core_sources += files(
  'background.c',
  'batch.c',
  'error.c',
  'file.c',
  'isa.c',
  'library.c',
  'memory.c',
  'monitor.c',
  'options.c',
  'parallel.c',
  'process.c',
  'sort.c',
)
