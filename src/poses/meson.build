poses_sources = files(
  'adjust.c',
  'bundle.c',
  'course.c',
  'densify.c',
  'distinct.c',
  'evidence.c',
  'features.c',
  'ghosts.c',
  'graph.c',
  'grow.c',
  'locate.c',
  'loops.c',
  'map.c',
  'match.c',
  'places.c',
  'prune.c',
  'ransac.c',
  'result.c',
  'scene.c',
  'seams.c',
  'shells.c',
  'solve.c',
  'sparse.c',
  'stragglers.c',
  'track.c',
)

# Built once per instruction set.
poses_kernels = []
foreach isa, flags : isas
  poses_kernels += static_library('poses-' + isa,
    files('blobs.c', 'descriptor.c', 'flat/patches.c', 'products.c', 'schur.c'),
    c_args: flags + ['-fno-trapping-math'],
    dependencies: [glib, libm],
    include_directories: private_headers,
  )
endforeach

poses_sources += files(
  'flat/align.c',
  'flat/candidates.c',
  'flat/chain.c',
  'flat/fit.c',
  'flat/flat.c',
  'flat/index.c',
  'flat/landmarks.c',
  'flat/lenses.c',
  'flat/network.c',
  'flat/outcome.c',
  'flat/overlaps.c',
  'flat/probes.c',
  'flat/proof.c',
  'flat/resect.c',
  'flat/search.c',
  'flat/slants.c',
  'flat/surface.c',
  'flat/tracks.c',
  'flat/trials.c',
  'world/floor.c',
  'world/segments.c',
  'world/track.c',
  'world/up.c',
  'world/vanishing.c',
  'world/world.c',
)
poses_needs = [core_private, cc.find_library('amd', has_headers: 'suitesparse/amd.h')]

poses_library = shared_library('gnomon-poses', poses_sources,
  link_whole: poses_kernels,
  dependencies: poses_needs,
  kwargs: public_library,
)
poses = declare_dependency(link_with: poses_library, dependencies: core)

# For tests that reach inside.
poses_private = declare_dependency(
  link_with: static_library('poses-private',
    objects: poses_library.extract_all_objects(recursive: false),
    link_whole: poses_kernels,
    build_by_default: false,
  ),
  dependencies: poses_needs,
)
