#include "base/isa.h"

#include <glib.h>

static gn_isa detect(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return GN_ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return GN_ISA_AVX2;
    return GN_ISA_AVX512;
#else
    return GN_ISA_BASELINE;
#endif
}

gn_isa gn_isa_best(void)
{
    const gn_isa best = detect();
    const char *wanted = g_getenv("GNOMON_ISA");
    for (gn_isa isa = 0; wanted && isa < best; isa++)
        if (g_str_equal(wanted, gn_isa_name(isa)))
            return isa;
    return best;
}

const char *gn_isa_name(gn_isa isa)
{
    static const char *const names[GN_ISA_COUNT] = {"baseline", "avx2", "avx512"};
    return names[isa];
}
