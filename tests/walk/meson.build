script_tests += {'walk': {'files': files('test_walk.py')}}
