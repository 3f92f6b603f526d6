unit_tests += {'world': {'sources': files('world.c'), 'dependencies': [poses], 'threads': true}}
