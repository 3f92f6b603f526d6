# Cairo is loaded at run time, so only its header is needed.
plot = declare_dependency(
  link_with: shared_library('gnomon-plot', 'plot.c',
    dependencies: [
      core_private,
      dependency('cairo', include_type: 'system').partial_dependency(compile_args: true),
    ],
    kwargs: public_library,
  ),
  dependencies: core,
)
