plot = declare_dependency(
  link_with: library('gnomon-plot', 'plot.c',
    dependencies: [core_private, dependency('cairo', include_type: 'system')],
    version: meson.project_version(),
    install: true,
  ),
  dependencies: core,
)
