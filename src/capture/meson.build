capture_sources = files(
  'capture.c',
  'media/footage/calibration.c',
  'media/footage/cube.c',
  'media/footage/eac.c',
  'media/footage/fisheye.c',
  'media/footage/fit.c',
  'media/footage/footage.c',
  'media/footage/grade.c',
  'media/footage/looks.c',
  'media/footage/pairs.c',
  'media/footage/recognise.c',
  'media/footage/settings.c',
  'media/footage/stitch.c',
  'media/footage/tags.c',
  'media/frames.c',
  'media/hash.c',
  'media/machine.c',
  'media/media.c',
  'media/pass.c',
  'media/pixels/gpu.c',
  'media/pixels/pinhole.c',
  'media/pixels/planes.c',
  'media/pixels/rotation.c',
  'media/pixels/table.c',
  'media/projector.c',
  'media/scoring/blocks.c',
  'media/scoring/guesser.c',
  'media/scoring/scorer.c',
  'media/scoring/select.c',
  'media/sphere.c',
  'media/telemetry/formats.c',
  'media/telemetry/telemetry.c',
  'media/video/container.c',
  'media/video/cuda.c',
  'media/video/data.c',
  'media/video/decoder.c',
  'media/video/filter.c',
  'media/video/frame.c',
  'media/video/hardware.c',
  'media/video/matroska.c',
  'media/video/pool.c',
  'media/video/probe.c',
  'media/video/scheduler.c',
  'media/video/segment.c',
  'media/video/session.c',
  'media/video/splitter.c',
  'media/video/track.c',
  'outputs/layers.c',
  'outputs/losses.c',
  'outputs/region.c',
  'outputs/solution.c',
  'outputs/walks.c',
  'overview/overview.c',
  'overview/pictures.c',
  'overview/scene.c',
  'run/driver.c',
  'run/shards.c',
  'run/stage.c',
  'store/cache.c',
  'store/cameras.c',
  'store/fields.c',
  'store/files.c',
  'store/frames.c',
  'store/inputs.c',
  'store/memo.c',
  'store/migrate.c',
  'store/names.c',
  'store/options.c',
  'store/project.c',
  'store/recipes.c',
  'store/record.c',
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
nvidia = dependency('ffnvcodec', version: '>= 11', include_type: 'system')
capture_needs = [core_private, poses, jansson, libav, dependency('libxxhash', include_type: 'system')]
capture_needs += nvidia

subdir('stages')

capture_library = shared_library('gnomon-capture', capture_sources,
  dependencies: capture_needs,
  build_rpath: '$ORIGIN/stages/masks', # For ONNX Runtime.
  kwargs: public_library,
)
capture = declare_dependency(link_with: capture_library, dependencies: [core, poses])

# For tests and benchmarks that reach inside.
capture_private = declare_dependency(
  link_with: static_library('capture-private',
    objects: capture_library.extract_all_objects(recursive: false),
    build_by_default: false,
  ),
  dependencies: capture_needs,
)
