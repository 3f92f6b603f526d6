gtk = dependency('gtk4', version: '>= 4.6', include_type: 'system', required: get_option('gui'))

# What the pages compute, which needs no GTK.
viewer = declare_dependency(
  link_with: static_library('viewer', 'capture/cloud.c', 'inspect/document.c', 'inspect/render.c',
                            dependencies: [raw, stack, glib]),
  dependencies: [raw, stack, glib, libm],
  include_directories: '.',
)

if gtk.found()
  window = declare_dependency(
    dependencies: [gtk, capture, poses, viewer],
    # Later releases of GTK then warn of nothing that 4.6 had no successor for.
    compile_args: '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_6',
  )
  programs += {'gui': {
    'sources': files(
      '../cli/gui.c',
      'drawing.c',
      'job_queue.c',
      'strip.c',
      'widgets.c',
      'window.c',
      'capture/child.c',
      'capture/console.c',
      'capture/form.c',
      'capture/inputs.c',
      'capture/model_offer.c',
      'capture/page.c',
      'capture/result.c',
      'capture/review.c',
      'capture/scene_view.c',
      'capture/timeline.c',
      'inspect/canvas.c',
      'inspect/histogram.c',
      'inspect/limits_panel.c',
      'inspect/page.c',
      'inspect/raw_panel.c',
    ),
    'dependencies': [window],
  }}
  install_data('gnomon.desktop', install_dir: get_option('datadir') / 'applications')
  install_data('gnomon.svg', install_dir: get_option('datadir') / 'icons/hicolor/scalable/apps')
endif
