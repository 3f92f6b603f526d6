#pragma once

#include <stddef.h>
#include <stdint.h>

// Each fuzzer defines this. It returns 0, and aborts on a broken promise.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
