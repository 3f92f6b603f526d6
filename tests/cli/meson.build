script_tests += {'cli': {'files': files('test_mistakes.py')}}
