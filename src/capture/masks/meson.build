# ONNX Runtime is loaded at run time, so the build needs only its header: that which
# tools/setup-onnxruntime fetched, or the system's.
fs = import('fs')
fetched = meson.project_source_root() / '.deps' / 'onnxruntime'
library_name = 'libonnxruntime.so.1'
installed = get_option('prefix') / get_option('libdir') / 'gnomon'

capture_needs += cc.find_library('dl', required: false) # Also for the shader engine.

if fs.is_dir(fetched / 'include')
  onnxruntime = declare_dependency(compile_args: '-isystem' + fetched / 'include')
  install_data(fetched / library_name, install_dir: installed)
else
  onnxruntime = dependency('libonnxruntime', required: false, include_type: 'system')
endif

if onnxruntime.found()
  capture_sources += files('network.c')
  capture_needs += declare_dependency(
    dependencies: onnxruntime.partial_dependency(compile_args: true, includes: true),
    compile_args: '-DGN_ONNXRUNTIME_PLACES="@0@","@1@"'.format(fetched / library_name,
                                                               installed / library_name),
  )
else
  capture_sources += files('network_absent.c')
endif
