stages += ['masks', 'face_masks']
stage_options += ['gn_mask_options']
capture_sources += files(
  'agreement.c',
  'carried.c',
  'classes.c',
  'detections.c',
  'detector.c',
  'download.c',
  'face_masks.c',
  'masker.c',
  'masks.c',
  'models.c',
  'mount.c',
  'neighbours.c',
  'offload.c',
  'params.c',
  'projection.c',
  'review.c',
  'search.c',
  'shader.c',
  'sources.c',
  'sphere.c',
  'twins.c',
  'views.c',
  'yolo.c',
)

# ONNX Runtime is loaded at run time, so the build needs only its header: that which
# tools/setup-onnxruntime fetched, or the system's. A fetched library is found by our run path.
fetched = meson.project_source_root() / '.deps' / 'onnxruntime'

if import('fs').is_dir(fetched / 'include')
  onnxruntime = declare_dependency(compile_args: '-isystem' + fetched / 'include')
  configure_file(input: fetched / 'libonnxruntime.so.1', output: '@PLAINNAME@', copy: true,
                 install_dir: private_dir)
  plugin = fetched / 'libonnxruntime_providers_webgpu.so'
  if import('fs').exists(plugin)
    configure_file(input: plugin, output: '@PLAINNAME@', copy: true, install_dir: private_dir)
  endif
  install_data(fetched / 'onnxruntime.txt',
               install_dir: doc_dir / 'licenses')
else
  onnxruntime = dependency('libonnxruntime', required: false, include_type: 'system')
endif

if onnxruntime.found()
  capture_sources += files('network.c')
  capture_needs += onnxruntime.partial_dependency(compile_args: true, includes: true)
else
  capture_sources += files('network_absent.c')
endif

capture_needs += dependency('libcurl', include_type: 'system').partial_dependency(compile_args: true)

# shader.c loads the shader engine by its soname.
configure_file(output: 'engine.h', configuration: {
  'GN_ENGINE_SONAME': '"libgnomon-shader.so.@0@"'.format(public_library['soversion']),
})
