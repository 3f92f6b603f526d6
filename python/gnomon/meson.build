foreach name : [
  '__init__.py',
  '__init__.pyi',
  '__main__.py',
  '_base.py',
  '_chunks.py',
  '_display.py',
  '_faces.py',
  '_options.py',
  '_raw.py',
  '_reconstruct.py',
  '_shader.py',
  '_stats.py',
  '_video.py',
  'py.typed',
]
  custom_target('python-' + name, input: name, output: name, command: ['cp', '@INPUT@', '@OUTPUT@'],
                build_by_default: true, install: wheel, install_dir: package_dir)
endforeach
subdir('_native')
