capture_sources = files(
  'cameras.c',
  'capture.c',
  'frames.c',
  'options.c',
  'run.c',
  'shards.c',
  'cubemap/cubemap.c',
  'cubemap/face_masks.c',
  'cubemap/faces.c',
  'extract/checkpoint.c',
  'extract/csv.c',
  'extract/extract.c',
  'extract/input.c',
  'extract/inputs.c',
  'extract/leaders.c',
  'extract/naming.c',
  'extract/passes.c',
  'extract/select.c',
  'extract/stills.c',
  'extract/video.c',
  'masks/masks.c',
  'pixels/footage.c',
  'pixels/pinhole.c',
  'pixels/planes.c',
  'pixels/rotation.c',
  'pixels/scorer.c',
  'pixels/table.c',
  'project/hash.c',
  'project/names.c',
  'project/project.c',
  'project/record.c',
  'reconstruct/colmap.c',
  'reconstruct/dataset.c',
  'reconstruct/model.c',
  'reconstruct/pairs.c',
  'reconstruct/reconstruct.c',
  'rig/config.c',
  'rig/rig.c',
  'rig/self_test.c',
  'video/decoder.c',
  'video/frame.c',
  'video/pass.c',
  'video/track.c',
  'video/video.c',
)

libav = [
  dependency('libavcodec', version: '>= 59.37', include_type: 'system'),
  dependency('libavformat', include_type: 'system'),
  dependency('libavutil', include_type: 'system'),
  dependency('libswscale', include_type: 'system'),
]
capture_needs = [core_private, jansson, libav, dependency('libxxhash', include_type: 'system')]

capture_library = library('gnomon-capture', capture_sources,
  dependencies: capture_needs,
  version: meson.project_version(),
  install: true,
)
capture = declare_dependency(link_with: capture_library, dependencies: core)

# For tests and benchmarks that reach inside.
capture_private = declare_dependency(
  link_with: static_library('capture-private',
    objects: capture_library.extract_all_objects(recursive: false),
  ),
  dependencies: capture_needs,
)
