# The command finds its parts beside the file that this link leads to.
install_symlink('gnomon',
  install_dir: get_option('bindir'),
  pointing_to: '..' / private_dir / 'gnomon',
)

# The programs describe themselves, so they have to run.
if meson.can_run_host_binaries() and get_option('b_sanitize') == 'none'
  custom_target('gnomon.1',
    input: 'gnomon.1.in',
    output: 'gnomon.1',
    command: [find_program('fill-manual'), '@INPUT@', meson.project_version(), part_programs],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif

foreach shell, place : {
  'bash': 'bash-completion/completions/gnomon',
  'fish': 'fish/vendor_completions.d/gnomon.fish',
  'zsh': 'zsh/site-functions/_gnomon',
}
  install_data('complete.' + shell, rename: place, install_dir: get_option('datadir'))
endforeach

install_data(root / 'README.md', install_dir: doc_dir)
install_subdir(root / 'docs', install_dir: doc_dir)
