# What the benchmarks run and load; `make bench` builds them.

executable('shader-gnomon', 'shader_gnomon.c', dependencies: [shader, glib])
executable('shader-llvmpipe', 'shader_llvmpipe.c',
  dependencies: [core, glib, jansson, dependency('egl', required: false, disabler: true),
                 dependency('glesv2', required: false, disabler: true)],
)

executable('bench-measure', 'measure.c')
executable('bench-raw-unpack', 'peers/raw_unpack.c', dependencies: [libraw, core_private])

foreach name, needs : {
  'capture': capture_private,
  'image': core,
  'raw': [raw, core_private],
  'scene': [viewer, poses],
  'stats': stats,
  'window': viewer,
}
  shared_module('bench-' + name, 'native' / name + '.c', dependencies: [needs, glib])
endforeach
