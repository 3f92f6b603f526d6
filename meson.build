project('gnomon', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'b_lundef=false',
                    'libdir=lib', 'pkgconfig.relocatable=true'],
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

glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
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

# An installation names no path of its own, so it can be moved. The programs and what they alone
# use lie in a folder below the libraries. Before 1.0, each minor version has its own ABI.
private_dir = get_option('libdir') / 'gnomon'
doc_dir = get_option('datadir') / 'doc/gnomon'
version_parts = meson.project_version().split('.')
public_library = {
  'version': meson.project_version(),
  'soversion': version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0],
  'install': true,
  'install_rpath': '$ORIGIN:$ORIGIN/gnomon',
}

# A wheel has the same folders inside its package, and no links.
wheel = get_option('wheel')
if wheel
  python = import('python').find_installation(pure: false)
  private_dir = python.get_install_dir() / 'gnomon/lib/gnomon'
  doc_dir = python.get_install_dir() / 'gnomon/doc'
  public_library += {
    'version': public_library['soversion'],
    'install_dir': python.get_install_dir() / 'gnomon/lib',
  }
  message(run_command('tools/setup', '--fetch', check: true).stdout())
endif

# The core. Each folder adds to these lists.
core_sources = []
core_libraries = [] # Static, linked whole.
core_needs = [glib, libm, threads, cc.find_library('dl', required: false)]
subdir('src/base')
subdir('src/image')
subdir('src/device')
subdir('src/kernels')

core_library = shared_library('gnomon-core', core_sources,
  link_whole: core_libraries,
  dependencies: core_needs,
  include_directories: private_headers,
  build_rpath: '$ORIGIN/src/capture/stages/masks', # Where base/library.c finds ONNX Runtime.
  kwargs: public_library,
)
core = declare_dependency(link_with: core_library, include_directories: public_headers)
core_private = declare_dependency(
  dependencies: [core, glib, libm, threads],
  include_directories: private_headers,
)

# Each part's folder defines a library, and a dependency named after it.
parts = {
  'plot': {'needs': [], 'does': 'Histograms as pictures'},
  'stats': {'needs': [], 'does': 'Range, histogram and display limits'},
  'stack': {'needs': ['stats', 'plot'], 'does': 'Statistics of scientific image files'},
  'raw': {'needs': ['plot'], 'does': 'Clipping and headroom of camera raw files'},
  'shader': {'needs': [], 'does': 'GLSL on the CPU'},
  'poses': {'needs': [], 'does': 'Camera poses from panoramas'},
  'capture': {'needs': ['poses'], 'does': '360-degree video to a COLMAP rig project'},
}
wanted = []
foreach name : get_option('parts')
  wanted += [name] + parts[name]['needs']
endforeach
built_parts = []
foreach part, about : parts
  if part in wanted
    subdir('src' / part)
    built_parts += part
  endif
endforeach
install_subdir('licenses', install_dir: doc_dir)
install_data('LICENSE', 'NOTICE', install_dir: doc_dir)
if not wheel
  subdir('packaging/library')
endif

if meson.is_subproject() or built_parts.length() < parts.keys().length()
  subdir_done()
endif

# `gnomon` hands over to one program per part, so that a run loads only what it uses.
programs = {}
subdir('cli')
subdir('gui')
dispatcher = executable('gnomon', 'cli/gnomon.c', cli_words,
  dependencies: glib,
  install: true,
  install_dir: private_dir,
)
part_programs = []
foreach name, program : programs
  part_programs += executable('gnomon-' + name, program['sources'],
    dependencies: [cli] + program['dependencies'],
    install: true,
    install_dir: private_dir,
    install_rpath: '$ORIGIN/..',
  )
endforeach
subdir('python')
if wheel
  subdir_done()
endif
subdir('packaging/command')

subdir('tools/walk')
executable('demo-walk', walk_sources, link_with: walk_kernels, dependencies: core_private)

subdir('examples')
if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
