# Python is no sanitized program, so ASan's runtime has to be loaded ahead of it. It never frees all.
sanitizer = get_option('b_sanitize')
environment = {}
if sanitizer.contains('address')
  runtimes = []
  foreach name : ['libasan.so', 'libstdc++.so']
    runtimes += run_command(cc.cmd_array(), '-print-file-name=' + name, check: true).stdout().strip()
  endforeach
  environment = {'LD_PRELOAD': ' '.join(runtimes), 'PYTHONMALLOC': 'malloc', 'LSAN_OPTIONS': 'detect_leaks=0'}
endif

if has_binding and (sanitizer == 'none' or (sanitizer.contains('address') and cc.get_id() == 'gcc'))
  script_tests += {'python': {
    'files': files('test_arguments.py', 'test_arrays.py', 'test_footage.py', 'test_glsl.py',
                   'test_process.py'),
    'env': environment,
  }}
endif
