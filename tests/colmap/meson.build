script_tests += {'colmap': {'files': files('test_tiny_scene.py')}}
