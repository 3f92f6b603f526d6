# Each folder adds its sources, the NAME of each gn_NAME_stage, and its groups of options.
stages = []
stage_options = []

# In the order in which they run.
subdir('drops')
subdir('extract')
subdir('cubemap')
subdir('masks')
subdir('rig')
subdir('poses')
subdir('dataset')
subdir('report')

configure_file(output: 'list.h', configuration: {
  'GN_STAGES(X)': 'X(' + ') X('.join(stages) + ')',
  'GN_STAGE_OPTIONS(X)': 'X(' + ') X('.join(stage_options) + ')',
})
