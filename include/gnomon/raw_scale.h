// The scale of the raw histogram. Kernels include this too, so it holds nothing else.
#ifndef GNOMON_RAW_SCALE_H
#define GNOMON_RAW_SCALE_H

#define GN_RAW_BINS_PER_STOP 16

#endif
