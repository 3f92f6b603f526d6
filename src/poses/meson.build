poses_sources = files(
  'scene.c',
  'sort.c',
)
poses_needs = [core_private]

poses_library = shared_library('gnomon-poses', poses_sources,
  dependencies: poses_needs,
  kwargs: public_library,
)
poses = declare_dependency(link_with: poses_library, dependencies: core)
