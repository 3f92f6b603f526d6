# Examples use the public headers alone.
