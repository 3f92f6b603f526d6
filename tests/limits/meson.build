script_tests += {'limits': {'files': files('test_shader_limits.py')}}
