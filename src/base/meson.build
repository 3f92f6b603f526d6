core_sources += files(
  'error.c',
  'file.c',
  'isa.c',
  'memory.c',
  'monitor.c',
  'options.c',
  'parallel.c',
)
