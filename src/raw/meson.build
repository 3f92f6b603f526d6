# The LibRaw that tools/setup-libraw fetched is installed with us, and found by our run path.
fetched = meson.project_source_root() / '.deps' / 'libraw'

if import('fs').is_dir(fetched / 'include')
  libraw = declare_dependency(
    compile_args: '-isystem' + fetched / 'include',
    dependencies: cc.find_library('raw_r', dirs: fetched / 'lib'),
  )
  install_data(fetched / 'lib/libraw_r.so.25', fetched / 'lib/libjpeg.so.8', install_dir: private_dir)
  install_data(fetched / 'libraw.txt', fetched / 'libjpeg-turbo.txt',
               install_dir: doc_dir / 'licenses')
else
  libraw = dependency('libraw_r', version: '>= 0.20', include_type: 'system')
endif

raw_library = shared_library('gnomon-raw',
  'bursts.c',
  'container.c',
  'histogram.c',
  'levels.c',
  'ljpeg.c',
  'patches.c',
  'pictures.c',
  'piles.c',
  'preview.c',
  'raw.c',
  'sharpness.c',
  'sheet.c',
  'sidecar.c',
  'tiles.c',
  'unpack.c',
  'white.c',
  'xmp.c',
  dependencies: [
    core_private,
    plot,
    dependency('expat', include_type: 'system'),
    libraw,
  ],
  kwargs: public_library,
)
raw = declare_dependency(link_with: raw_library, dependencies: core)
