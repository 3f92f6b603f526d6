stages += 'rig'
stage_options += ['gn_rig_options']
capture_sources += files('config.c', 'pairs.c', 'rig.c', 'self_test.c')
