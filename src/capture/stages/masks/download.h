// Fetching one file over HTTP. libcurl is loaded when this is first called.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

// Follows redirects, but never from HTTPS to HTTP. Fails if the file is over `max_size` bytes.
GBytes *gn_download(const char *url, size_t max_size, const gn_monitor *monitor, gn_error *err);
