unit_tests += {
  'shader-khronos': {'sources': files('khronos.c'), 'dependencies': [shader]},
  'shader-library': {'sources': files('library.c'), 'dependencies': [shader], 'threads': true},
}

script_tests += {
  'shader-commands': {'files': files('test_check.py', 'test_commands.py', 'test_language.py',
                                     'test_textures.py')},
  'shader-exports': {'files': files('test_exports.py')},
  'shader-numbers': {'files': files('test_builtins.py', 'test_random_programs.py')},
}

fuzzers += {
  'shader-export': {'sources': files('fuzz_export.c'), 'dependencies': [shader_private]},
  'shader-lowering': {'sources': files('fuzz_lowering.c'), 'dependencies': [shader_private]},
  'shader-source': {'sources': files('fuzz_source.c'), 'dependencies': [shader_private]},
}
