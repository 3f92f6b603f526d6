# Programs that the benchmark scripts run; `make bench` builds them.

executable('shader-gnomon', 'shader_gnomon.c', dependencies: [shader, glib])
executable('shader-llvmpipe', 'shader_llvmpipe.c',
  dependencies: [glib, dependency('egl', required: false, disabler: true),
                 dependency('glesv2', required: false, disabler: true)],
)

executable('bench-raw-kernel', 'raw_kernel.c', dependencies: [raw, core_private])
executable('bench-raw-unpack', 'raw_unpack.c', dependencies: [libraw, core_private])
executable('capture-kernels', 'capture_kernels.c', dependencies: capture_private)
shared_module('stats-timer', 'stats_timer.c', dependencies: [stats, glib])
executable('bench-window', 'window.c', dependencies: viewer)
