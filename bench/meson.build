# Programs that the benchmark scripts run; `make bench` builds them.

executable('shader-gnomon', 'shader_gnomon.c', dependencies: [shader, glib])
executable('shader-llvmpipe', 'shader_llvmpipe.c',
  dependencies: [glib, dependency('egl', required: false, disabler: true),
                 dependency('glesv2', required: false, disabler: true)],
)
