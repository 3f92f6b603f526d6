script_tests += {'docs': {'files': files('test_examples.py', 'test_references.py')}}
