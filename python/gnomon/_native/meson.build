python_api = declare_dependency(
  compile_args: '-DPy_LIMITED_API=0x030B0000',
  dependencies: [python_headers, core, glib],
)
binding = static_library('binding', 'binding.c', dependencies: python_api)

foreach name, part : {'base': [], 'stats': stack, 'raw': raw, 'shader': shader, 'capture': capture}
  shared_module(name, name + '.c',
    name_prefix: '',
    name_suffix: 'abi3.so',
    link_with: binding,
    dependencies: [python_api, part],
    install: wheel,
    install_dir: package_dir / '_native',
    install_rpath: '$ORIGIN/../lib',
  )
  if wheel
    install_data(name + '.pyi', install_dir: package_dir / '_native')
  endif
endforeach
