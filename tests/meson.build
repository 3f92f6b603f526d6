# Each folder adds its tests to these tables:
#   unit_tests    name: {sources, dependencies, [threads]}   a cmocka program
#   script_tests  name: {files, [threads], [long], [env]}    pytest, run on the built command
#   fuzzers       name: {sources, dependencies}              seeded from fuzz/seeds/NAME
# `threads: true` also puts a test in the suite that runs under ThreadSanitizer.
# `long: true` starts it first, so that no core waits for it at the end.
unit_tests = {}
script_tests = {}
fuzzers = {}

subdir('base')
subdir('algebras')
subdir('device')
subdir('shader')
subdir('stats_library')
subdir('cameras')
subdir('capture')
subdir('colmap')
subdir('gpu')
subdir('image')
subdir('masks')
subdir('walk')
subdir('poses')
subdir('world')
subdir('stack')
subdir('raw')
subdir('cli')
subdir('limits')
subdir('python')
subdir('gui')
subdir('install')
subdir('docs')

support = declare_dependency(
  dependencies: [core_private, dependency('cmocka', include_type: 'system')],
  include_directories: include_directories('.'),
)
test_env = {
  'GNOMON_BUILD': meson.project_build_root(),
  'GNOMON_SANITIZER': get_option('b_sanitize'),
  'G_SLICE': 'always-malloc', # Sanitizers cannot see into GLib's own allocator.
  'VK_LAYER_SETTINGS_PATH': meson.current_source_dir() / 'vk_layer_settings.txt',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1:exitcode=99',
  # The interceptor misreads the thread-local storage of loaded libraries, and crashes at random.
  'ASAN_OPTIONS': 'intercept_tls_get_addr=0:allocator_may_return_null=1:exitcode=99',
  # A suppression cannot match an access whose stack has dropped out of the history.
  'TSAN_OPTIONS': 'halt_on_error=1:exitcode=99:history_size=7:suppressions=' + meson.current_source_dir() / 'tsan.supp',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'lsan.supp',
}

if get_option('b_sanitize') != 'none' # A sanitizer's dlopen() overlooks the caller's run path.
  test_env += {'LD_LIBRARY_PATH': meson.project_build_root() / 'src/capture/stages/masks'}
endif

foreach name, entry : unit_tests
  test(name,
    executable('test-' + name, entry['sources'], dependencies: [support] + entry['dependencies']),
    env: test_env,
    suite: entry.get('threads', false) ? ['unit', 'threads'] : ['unit'],
    timeout: 600,
  )
endforeach

python = find_program(get_option('python'), required: false)
foreach name, entry : python.found() ? script_tests : {}
  test(name, python,
    args: ['-m', 'pytest', entry['files']],
    env: test_env + entry.get('env', {}),
    suite: entry.get('threads', false) ? ['script', 'threads'] : ['script'],
    priority: entry.get('long', false).to_int(),
    timeout: 900,
    workdir: meson.project_source_root(),
  )
endforeach

libfuzzer = get_option('libfuzzer')
foreach name, entry : fuzzers
  fuzzer = executable('fuzz-' + name, entry['sources'], libfuzzer ? [] : 'fuzz/replay.c',
    dependencies: [support] + entry['dependencies'],
    link_args: libfuzzer ? '-fsanitize=fuzzer' : [],
  )
  if not libfuzzer
    test('fuzz-' + name, fuzzer,
      args: meson.current_source_dir() / 'fuzz' / 'seeds' / name,
      env: test_env,
      suite: 'fuzz',
      timeout: 300,
    )
  endif
endforeach

foreach language : add_languages('cpp', required: false, native: false) ? ['c', 'cpp'] : ['c']
  test('headers-' + language, find_program('headers-compile-alone'),
    args: [language == 'c' ? 'c' : 'c++', meson.project_source_root() / 'include',
           meson.get_compiler(language).cmd_array()],
    suite: 'unit',
  )
endforeach
