// Each interval rule against the binary32 kernel, on operands chosen to be awkward.
// GNOMON_TEST_ROUNDS makes the search longer.
#include <math.h>

#include "shader/bound/kernels.h"
#include "support.h"

enum { RESULT = 3, PLANE = 4 * GN_LANES, POINTS = 12 };

typedef struct bench {
    _Alignas(64) uint32_t low[PLANE], high[PLANE], nan[PLANE], values[PLANE];
    gn_vm machine;
    uint64_t random;
} bench;

static uint32_t draw(bench *b)
{
    b->random = b->random * 6364136223846793005u + 1442695040888963407u;
    return b->random >> 32;
}

static int32_t draw_key(bench *b, gn_type type)
{
    static const float floats[] = {
        0,        1,    2,      3,          0.5f,  0.625f, 1e-45f,  0x1p-126f, 3.4028235e38f,
        INFINITY, G_PI, G_PI_2, 3 * G_PI_2, 88.7f, 128,    0x1p31f, 0x1p24f};
    uint32_t kind = draw(b) % 4, sign = draw(b) % 3 ? 0 : ~0u, any = draw(b);
    if (type == GN_BOOL)
        return -(int32_t)(any % 2);
    if (type == GN_INT)
        return (int32_t)(sign ^ (kind == 0   ? any >> draw(b) % 32
                                 : kind == 1 ? (1u << any % 32) - draw(b) % 2
                                 : kind == 2 ? any % 40
                                             : GN_INFINITE_KEY + any % 3 - 1));
    uint32_t bits = kind == 0   ? any % GN_INFINITE_KEY
                    : kind == 1 ? gn_bits(floats[any % G_N_ELEMENTS(floats)])
                                : gn_bits((float)any * (kind == 2 ? 0x1p-32f : 0x1p-29f));
    return (int32_t)(bits ^ sign);
}

static gn_value_range draw_interval(bench *b, gn_type type)
{
    int64_t first = draw_key(b, type), second = draw_key(b, type);
    uint32_t kind = draw(b) % 16;
    if (kind < 9 && type != GN_BOOL) {
        second = kind < 3 ? first : first + (int32_t)draw(b) / (1 << (7 + draw(b) % 24));
        second = type == GN_FLOAT ? CLAMP(second, ~GN_INFINITE_KEY, GN_INFINITE_KEY)
                                  : CLAMP(second, INT32_MIN, INT32_MAX);
    }
    if (kind == 15 && type == GN_FLOAT)
        return gn_singleton(GN_NAN_BITS, type);
    return (gn_value_range){MIN(first, second), MAX(first, second),
                            type == GN_FLOAT && draw(b) % 8 == 0};
}

static uint32_t draw_member(bench *b, gn_value_range x, gn_type type)
{
    uint32_t kind = draw(b) % 8;
    if (x.low > x.high || (x.nan && draw(b) % 3 == 0))
        return GN_NAN_BITS;
    int64_t near = draw(b) % 4;
    int64_t key = kind < 2   ? x.low + kind * near
                  : kind < 4 ? x.high - (kind - 2) * near
                  : kind < 6 ? draw_key(b, type)
                             : x.low + draw(b) % ((int64_t)x.high - x.low + 1);
    key = CLAMP(key, x.low, x.high);
    return type == GN_FLOAT ? gn_key(key) : key;
}

static gn_type operand_type(gn_op op, int operand)
{
    if ((op >= GN_OP_BOTH && op <= GN_OP_NOT) || (op == GN_OP_SELECT && !operand))
        return GN_BOOL;
    return op >= GN_OP_IADD && op <= GN_OP_FROM_BITS ? GN_INT : GN_FLOAT;
}

static gn_value_range interval_at(const bench *b, int slot, unsigned lane)
{
    size_t at = slot * GN_LANES + lane;
    return (gn_value_range){(int32_t)b->low[at], (int32_t)b->high[at], b->nan[at]};
}

static void check_lane(const bench *b, gn_op op, unsigned lane)
{
    gn_value_range got = interval_at(b, RESULT, lane);
    gn_value_range want = gn_singleton(b->values[RESULT * GN_LANES + lane], gn_ops[op].type);
    bool points = true, inside = (want.nan ? got.nan : got.low <= want.low && want.low <= got.high);
    for (int i = 0; i < gn_ops[op].operands; i++)
        points &= gn_is_singleton(interval_at(b, i, lane));
    bool valid = gn_ops[op].type == GN_FLOAT
                     ? MIN(got.low, got.high) >= ~GN_INFINITE_KEY &&
                           MAX(got.low, got.high) <= GN_INFINITE_KEY &&
                           (got.low <= got.high || got.low == GN_INFINITE_KEY)
                     : got.low <= got.high && !got.nan;
    if (inside && valid && (!points || gn_is_singleton(got)))
        return;
    for (int i = 0; i <= RESULT; i++) {
        gn_value_range x = interval_at(b, i, lane);
        print_error("%08x (%g) in %08x (%g) to %08x (%g)%s\n", b->values[i * GN_LANES + lane],
                    gn_float(b->values[i * GN_LANES + lane]), x.low, gn_float(gn_key(x.low)),
                    x.high, gn_float(gn_key(x.high)), x.nan ? " or NaN" : "");
    }
    fail_msg("%s", gn_ops[op].name);
}

static void check_operation(bench *b, gn_isa isa, gn_op op)
{
    gn_instr instr = {op, .to = RESULT * GN_LANES + 1, .from = {1, GN_LANES + 1, 2 * GN_LANES + 1}};
    for (size_t at = 0; at < (size_t)gn_ops[op].operands * GN_LANES; at++) {
        gn_value_range x = draw_interval(b, operand_type(op, at / GN_LANES));
        if (op == GN_OP_HERMITE || (op == GN_OP_MIX && at / GN_LANES == 2 && at % 2))
            x = (gn_value_range){CLAMP(x.low, 0, gn_key_of(1)),
                                 CLAMP(MAX(x.low, x.high), 0, gn_key_of(1))};
        b->low[at] = x.low, b->high[at] = x.high, b->nan[at] = x.nan ? ~0u : 0;
    }
    GN_ISA_PICK(gn_shader_intervals, isa)
        ->op[op](&b->machine, (gn_range_planes){b->low, b->high, b->nan}, &instr);
    for (int point = 0; point < POINTS; point++) {
        for (size_t at = 0; at < (size_t)gn_ops[op].operands * GN_LANES; at++)
            b->values[at] = draw_member(b, interval_at(b, at / GN_LANES, at % GN_LANES),
                                        operand_type(op, at / GN_LANES));
        GN_ISA_PICK(gn_shader_values, gn_isa_best())->op[op](&b->machine, b->values, &instr);
        for (unsigned lane = 0; lane < GN_LANES; lane++)
            check_lane(b, op, lane);
    }
}

static void rule_is_sound_and_exact_for_points(void **state)
{
    static bench b;
    const char *rounds = g_getenv("GNOMON_TEST_ROUNDS");
    gn_lanes all;
    memset(&all, 0xff, sizeof all);
    gn_vm_activate(&b.machine, all);
    for (long round = 0; round < (rounds ? strtol(rounds, NULL, 10) : 60); round++)
        check_operation(&b, round % (gn_isa_best() + 1), (const gn_op_info *)*state - gn_ops);
}

// The rules take these never to round past 1. Only the arguments that come near can.
TEST(sines_and_smooth_steps_never_pass_one)
{
    static bench b;
    static const struct {
        gn_op op;
        float from, to;
    } cases[] = {{GN_OP_HERMITE, 0.99f, 1}, {GN_OP_SIN, 1.56f, 1.58f}, {GN_OP_TANH, 7, 10}};
    b.machine.groups = 0xffff;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        gn_instr instr = {cases[i].op, .to = GN_LANES + 1, .from = {1}};
        for (uint32_t bits = gn_bits(cases[i].from); bits <= gn_bits(cases[i].to);
             bits += GN_LANES) {
            for (unsigned lane = 0; lane < GN_LANES; lane++)
                b.values[lane] = MIN(bits + lane, gn_bits(cases[i].to));
            GN_ISA_PICK(gn_shader_values, gn_isa_best())
                ->op[instr.op](&b.machine, b.values, &instr);
            for (unsigned lane = 0; lane < GN_LANES; lane++)
                assert_true(b.values[GN_LANES + lane] <= gn_bits(1));
        }
    }
}

int main(void)
{
    struct CMUnitTest tests[GN_OP_COPY + 2] = {
        cmocka_unit_test(sines_and_smooth_steps_never_pass_one)};
    for (int op = 0; op <= GN_OP_COPY; op++)
        tests[1 + op] = (struct CMUnitTest){gn_ops[op].name, rule_is_sound_and_exact_for_points,
                                            .initial_state = (void *)&gn_ops[op]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
