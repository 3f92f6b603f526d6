stages += 'cubemap'
stage_options += ['gn_cubemap_options', 'gn_position_options', 'gn_camera_options']
capture_sources += files('cubemap.c')
