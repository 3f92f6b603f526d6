plot = declare_dependency(
  link_with: shared_library('gnomon-plot', 'plot.c',
    dependencies: [core_private, dependency('cairo', include_type: 'system')],
    kwargs: public_library,
  ),
  dependencies: core,
)
