project('gnomon', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'b_lundef=false'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGN_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  '-ffp-contract=off', # Every instruction set rounds alike.
  '-fno-math-errno',
  cc.get_supported_arguments('-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wno-psabi',
                             '-Wno-missing-field-initializers'),
  language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.66', include_type: 'system')
jansson = dependency('jansson', include_type: 'system')
libm = cc.find_library('m', required: false)
threads = dependency('threads')

public_headers = include_directories('include')
private_headers = include_directories('include', 'src')

# Kernel sources are compiled once with each of these; see src/base/isa.h.
isas = {'baseline': ['-DGN_ISA=baseline', '-DGN_VECTOR_BYTES=16']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mbmi2']
  isas += {
    'avx2': ['-DGN_ISA=avx2', '-DGN_VECTOR_BYTES=32'] + avx2,
    'avx512': ['-DGN_ISA=avx512', '-DGN_VECTOR_BYTES=64', '-mavx512f', '-mavx512bw',
               '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512'] + avx2,
  }
endif

# The core. Each folder adds to these lists.
core_sources = []
core_libraries = [] # Static, linked whole.
core_needs = [glib, libm, threads]
subdir('src/base')
subdir('src/image')
subdir('src/device')
subdir('src/kernels')

core_library = library('gnomon-core', core_sources,
  link_whole: core_libraries,
  dependencies: core_needs,
  include_directories: private_headers,
  version: meson.project_version(),
  install: true,
)
core = declare_dependency(link_with: core_library, include_directories: public_headers)
core_private = declare_dependency(
  dependencies: [core, glib, libm, threads],
  include_directories: private_headers,
)

# The parts. Each defines a library, and a dependency named after it.
subdir('src/capture')
subdir('src/plot')
subdir('src/shader')
subdir('src/stats')
subdir('src/stack')
subdir('src/raw')

# `gnomon` hands over to one program per part, so that a run loads only what it uses.
programs = {}
subdir('cli')
subdir('gui')
executable('gnomon', 'cli/gnomon.c', dependencies: glib, install: true)
foreach name, program : programs
  executable('gnomon-' + name, program['sources'],
    dependencies: [cli] + program['dependencies'],
    install: true,
  )
endforeach

executable('demo-walk', 'tools/walk.c', dependencies: core_private)

install_data('LICENSE', 'NOTICE', install_dir: get_option('datadir') / 'doc/gnomon')
install_subdir('licenses', install_dir: get_option('datadir') / 'doc/gnomon')
install_subdir('include/gnomon', install_dir: get_option('includedir'))

subdir('examples')
if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
