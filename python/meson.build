# The Python package. Outside a wheel it is laid out in the build folder, for the tests.
if not wheel
  # find_installation() crashes on a path that does not exist, as the venv's does at first.
  python = find_program(get_option('python'), required: false)
  if python.found()
    python = import('python').find_installation(python.full_path(), required: false)
  endif
endif
python_headers = python.found() ? python.dependency(required: wheel, include_type: 'system') : []
has_binding = (python.found() and python_headers.found()
               and python.language_version().version_compare('>= 3.11'))
if has_binding
  package_dir = python.get_install_dir(pure: false) / 'gnomon'
  subdir('gnomon')
endif
