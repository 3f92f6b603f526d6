cli_words = files('beside.c', 'suggest.c') # Also for the dispatcher, which loads no library of ours.
cli = declare_dependency(
  link_with: static_library('cli', 'command.c', 'complete.c', 'console.c', 'files.c', 'help.c',
                            'json.c', 'manual.c', 'program.c', cli_words,
                            dependencies: [core, glib, jansson]),
  dependencies: [core, glib, jansson, libm],
)

# programs += {'NAME': {'sources': files(...), 'dependencies': [PART]}} builds gnomon-NAME.
# The manual page follows their order.
programs += {'capture': {'sources': files('capture.c'), 'dependencies': [capture]}}
programs += {'stats': {'sources': files('stats.c', 'stats_print.c'), 'dependencies': [stack]}}
programs += {'raw': {'sources': files('raw.c', 'raw_print.c'), 'dependencies': [raw, stats]}}
programs += {'shader': {
  'sources': files(
    'shader.c',
    'shader_bounds.c',
    'shader_check.c',
    'shader_fit.c',
    'shader_grad.c',
    'shader_main.c',
    'shader_numbers.c',
    'shader_probe.c',
    'shader_render.c',
    'shader_textures.c',
  ),
  'dependencies': [shader],
}}
programs += {'model': {'sources': files('model.c'), 'dependencies': [capture]}}
programs += {'devices': {'sources': files('devices.c'), 'dependencies': []}}
