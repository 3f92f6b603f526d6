# Examples use the public headers alone.
executable('example-capture', 'capture.c', dependencies: capture)
