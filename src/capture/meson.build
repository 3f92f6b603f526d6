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
  'masks/classes.c',
  'masks/detections.c',
  'masks/detector.c',
  'masks/layers.c',
  'masks/masker.c',
  'footage/calibration.c',
  'footage/circles.c',
  'footage/cube.c',
  'footage/eac.c',
  'footage/fisheye.c',
  'footage/fit.c',
  'footage/grade.c',
  'footage/metadata.c',
  'footage/pairs.c',
  'footage/recognise.c',
  'footage/settings.c',
  'footage/stitch.c',
  'masks/masks.c',
  'masks/region.c',
  'masks/review.c',
  'masks/rule.c',
  'masks/search.c',
  'masks/sphere.c',
  'masks/subjects.c',
  'masks/yolo.c',
  'overview/overview.c',
  'overview/pictures.c',
  'pixels/footage.c',
  'pixels/gpu.c',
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
  'report/cards.c',
  'report/report.c',
  'rig/config.c',
  'rig/rig.c',
  'rig/self_test.c',
  'video/cuda.c',
  'video/decoder.c',
  'video/filter.c',
  'video/frame.c',
  'video/hardware.c',
  'video/pass.c',
  'video/pool.c',
  'video/seats.c',
  'video/stretch.c',
  'video/track.c',
  'video/video.c',
)

libav = [
  dependency('libavcodec', version: '>= 59.37', include_type: 'system'),
  # Its headers alone: video/filter.c loads it.
  dependency('libavfilter', include_type: 'system').partial_dependency(compile_args: true),
  dependency('libavformat', include_type: 'system'),
  dependency('libavutil', include_type: 'system'),
  dependency('libswscale', include_type: 'system'),
]
# NVIDIA's decoder, as headers: the driver is opened at run time.
nvidia = [
  dependency('ffnvcodec', version: '>= 11', include_type: 'system'),
  dependency('gmodule-no-export-2.0', include_type: 'system'),
]
capture_needs = [core_private, jansson, libav, dependency('libxxhash', include_type: 'system')]
capture_needs += nvidia
capture_needs += [
  dependency('gmodule-no-export-2.0', include_type: 'system'),
  dependency('libdeflate', include_type: 'system'),
]

subdir('masks')

capture_library = shared_library('gnomon-capture', capture_sources,
  dependencies: capture_needs,
  build_rpath: '$ORIGIN/masks', # For ONNX Runtime.
  kwargs: public_library,
)
capture = declare_dependency(link_with: capture_library, dependencies: core)

# For tests and benchmarks that reach inside.
capture_private = declare_dependency(
  link_with: static_library('capture-private',
    objects: capture_library.extract_all_objects(recursive: false),
    build_by_default: false,
  ),
  dependencies: capture_needs,
)
