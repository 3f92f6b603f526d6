#include "shader/run/kernels.h"

uint32_t gn_evaluate(gn_op op, uint32_t a, uint32_t b, uint32_t c)
{
    static const gn_vm unused;
    _Alignas(64)
        uint32_t plane[4 * GN_GROUP] = {[GN_GROUP] = a, [2 * GN_GROUP] = b, [3 * GN_GROUP] = c};
    gn_instr instr = {op, .from = {GN_GROUP, 2 * GN_GROUP, 3 * GN_GROUP}};
    gn_shader_values_baseline.op[op](&unused, plane, &instr);
    return plane[0];
}
