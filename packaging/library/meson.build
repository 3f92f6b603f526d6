# Each library is a dependency of its own, and `gnomon` is all of them: by these names pkg-config
# knows them, and so does a project that has Gnomon as a subproject.
pkgconfig = import('pkgconfig')

# Given as flags, since a target would bring along what only the library itself needs.
pkgconfig.generate(name: 'gnomon-core', description: 'Images, devices and options of Gnomon',
                   libraries: ['-L${libdir}', '-lgnomon-core'])
meson.override_dependency('gnomon-core', core)

every_name = []
every_part = []
foreach name : built_parts
  requires = ['gnomon-core']
  foreach need : parts[name]['needs']
    requires += 'gnomon-' + need
  endforeach
  pkgconfig.generate(name: 'gnomon-' + name, description: parts[name]['does'], requires: requires,
                     libraries: ['-L${libdir}', '-lgnomon-' + name])
  meson.override_dependency('gnomon-' + name, get_variable(name))
  every_name += 'gnomon-' + name
  every_part += get_variable(name)
endforeach
pkgconfig.generate(name: 'gnomon', description: 'Every part of Gnomon', requires: every_name,
                   libraries: '-L${libdir}')
meson.override_dependency('gnomon', declare_dependency(dependencies: every_part))

root = meson.project_source_root()
install_subdir(root / 'include/gnomon', install_dir: get_option('includedir'))
