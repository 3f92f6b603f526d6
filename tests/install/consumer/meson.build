# Another project, with Gnomon in subprojects/ and two of its examples as sources.
project('consumer', 'c')

executable('limits', 'frame_limits.c', dependencies: dependency('gnomon-stats', fallback: 'gnomon'))
executable('capture', 'capture.c', dependencies: dependency('gnomon', fallback: 'gnomon'))
