#pragma once
#include <stdlib.h>
#define TUNE(name, value)                                                                          \
    ({                                                                                             \
        static double v_;                                                                          \
        static int k_;                                                                             \
        if (!k_) {                                                                                 \
            const char *e_ = getenv("T_" name);                                                    \
            v_ = e_ ? atof(e_) : (value);                                                          \
            k_ = 1;                                                                                \
        }                                                                                          \
        v_;                                                                                        \
    })
#include <stdio.h>
#define DEBUG(...)  (TUNE("debug", 0) ? (void)fprintf(stderr, __VA_ARGS__) : (void)0)
#define DEBUG2(...) (TUNE("debug", 0) > 1 ? (void)fprintf(stderr, __VA_ARGS__) : (void)0)
