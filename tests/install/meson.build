script_tests += {'describe': {'files': files('test_describe.py')}}

# As `make` configures it. test_packages.py takes minutes, and is left to `make test-package`.
if (get_option('b_sanitize') == 'none' and not get_option('debug')
    and get_option('libdir') == 'lib')
  script_tests += {'install': {'files': files('test_install.py')}}
endif
