#include <math.h>

#include "shader/run/kernels.h"

uint32_t gn_evaluate(gn_op op, uint32_t a, uint32_t b, uint32_t c)
{
    static const gn_machine unused;
    _Alignas(64)
        uint32_t plane[4 * GN_GROUP] = {[GN_GROUP] = a, [2 * GN_GROUP] = b, [3 * GN_GROUP] = c};
    gn_instr instr = {op, .from = {GN_GROUP, 2 * GN_GROUP, 3 * GN_GROUP}};
    gn_shader_values_baseline.op[op](&unused, plane, &instr);
    return plane[0];
}

void gn_evaluate_slowly(gn_op op, uint32_t lanes, float *result, const float *x)
{
    static double (*const functions[])(double) = {
        [GN_OP_SIN] = sin,   [GN_OP_COS] = cos,     [GN_OP_TAN] = tan,     [GN_OP_SINH] = sinh,
        [GN_OP_COSH] = cosh, [GN_OP_ASINH] = asinh, [GN_OP_ACOSH] = acosh, [GN_OP_ATANH] = atanh,
    };
    GN_EACH_BIT (lane, lanes)
        result[lane] = (float)functions[op](x[lane]);
}
