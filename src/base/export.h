#pragma once

#include <gnomon/base.h>

// Exported so that the parts' libraries and the tests can call it, but no public interface.
#define GN_SHARED GN_API

#define GN_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
