cli = declare_dependency(
  link_with: static_library('cli', 'console.c', 'files.c', 'help.c', 'program.c',
                            dependencies: [core, glib, jansson]),
  dependencies: [core, glib, jansson, libm],
)

# programs += {'NAME': {'sources': files(...), 'dependencies': [PART]}} builds gnomon-NAME.
programs += {'capture': {'sources': files('capture.c'), 'dependencies': [capture]}}

programs += {'shader': {
  'sources': files(
    'shader.c',
    'shader_bounds.c',
    'shader_check.c',
    'shader_fit.c',
    'shader_grad.c',
    'shader_numbers.c',
    'shader_probe.c',
    'shader_render.c',
    'shader_session.c',
  ),
  'dependencies': [shader],
}}
programs += {'devices': {'sources': files('devices.c'), 'dependencies': []}}
programs += {'raw': {'sources': files('raw.c', 'raw_print.c'), 'dependencies': [raw, stats]}}
programs += {'stats': {'sources': files('stats.c', 'stats_print.c'), 'dependencies': [stack]}}
