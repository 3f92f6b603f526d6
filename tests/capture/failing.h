// A library that makes one call fail. Link it, or preload it with FAIL_KIND and FAIL_AT set.
#pragma once

#include <stdatomic.h>

typedef struct failure_plan {
    // 'a': an allocation of libav's or for a picture fails. 'e': the same, leaving errno alone.
    // 's': from `at` on, each succeeds and sets errno, as glibc's do in a second arena.
    // 'r': a read fails. 'c': it finds the file cut. 'z': each read that covers byte `at` gives
    // 100 zeros there, as a bad card reader may.
    char kind;
    long at; // Which call, from 0.
    atomic_long calls;
} failure_plan;

extern __attribute__((visibility("default"))) failure_plan failing;
