// The one form in which every executor and every algebra sees a shader.
//
// A program is scalar, has no calls, and is in SSA form with its values packed into slots. It runs
// on a block of lanes, one pixel each. Control is structured:
//
//     BLOCK ... END      Lanes reach END only through an EXIT that names this block.
//     IF c ... ENDIF     Lanes where c holds go in, and leave by EXIT or DISCARD. The others go on
//                        after ENDIF. So if/else is BLOCK IF c ... EXIT ENDIF ... EXIT END.
//     LOOP ... REPEAT    Lanes go round until they EXIT a block around the loop.
//
// Variables do not exist. Where paths meet, EXIT, LOOP and REPEAT carry moves into the slots that
// the code after the meeting reads, so an arm never overwrites what the other arm needs. Only
// arrays that are indexed at run time are memory.
#pragma once

#include <string.h>

#include "shader/front/front.h"

typedef enum gn_type { GN_FLOAT, GN_INT, GN_BOOL } gn_type; // A true GN_BOOL has all bits set.

// X(name, operands, result, cost) for the operations whose result depends on their operands alone.
// run/meaning.h defines them. A cost of 1 is about one addition.
#define GN_PURE_OPS(X)                                                                             \
    X(ADD, 2, FLOAT, 1)                                                                            \
    X(SUB, 2, FLOAT, 1)                                                                            \
    X(MUL, 2, FLOAT, 1)                                                                            \
    X(DIV, 2, FLOAT, 4)                                                                            \
    X(NEG, 1, FLOAT, 1)                                                                            \
    X(ABS, 1, FLOAT, 1)                                                                            \
    X(MIN, 2, FLOAT, 2) /* MIN and MAX pass over a NaN, as GPUs do. */                             \
    X(MAX, 2, FLOAT, 2)                                                                            \
    X(FLOOR, 1, FLOAT, 1)                                                                          \
    X(CEIL, 1, FLOAT, 1)                                                                           \
    X(TRUNC, 1, FLOAT, 1)                                                                          \
    X(ROUND, 1, FLOAT, 1) /* Halves go to the even side. */                                        \
    X(FRACT, 1, FLOAT, 2)                                                                          \
    X(MOD, 2, FLOAT, 6)                                                                            \
    X(MIX, 3, FLOAT, 4)                                                                            \
    X(HERMITE, 1, FLOAT, 4) /* The cubic of smoothstep(). a is from 0 to 1. */                     \
    X(SIGN, 1, FLOAT, 3)                                                                           \
    X(STEP, 2, FLOAT, 2)                                                                           \
    X(SQRT, 1, FLOAT, 5)                                                                           \
    X(SIN, 1, FLOAT, 16)                                                                           \
    X(COS, 1, FLOAT, 16)                                                                           \
    X(TAN, 1, FLOAT, 24)                                                                           \
    X(ASIN, 1, FLOAT, 22)                                                                          \
    X(ACOS, 1, FLOAT, 22)                                                                          \
    X(ATAN, 2, FLOAT, 30) /* Of a / b. */                                                          \
    X(TANH, 1, FLOAT, 36)                                                                          \
    X(EXP, 1, FLOAT, 22)                                                                           \
    X(EXP2, 1, FLOAT, 18)                                                                          \
    X(LOG, 1, FLOAT, 26)                                                                           \
    X(LOG2, 1, FLOAT, 26)                                                                          \
    X(POW, 2, FLOAT, 70) /* As C's pow(), also for a negative base. */                             \
    X(SINH, 1, FLOAT, 38)                                                                          \
    X(COSH, 1, FLOAT, 30)                                                                          \
    X(ASINH, 1, FLOAT, 52)                                                                         \
    X(ACOSH, 1, FLOAT, 48)                                                                         \
    X(ATANH, 1, FLOAT, 44)                                                                         \
    X(LESS, 2, BOOL, 1)                                                                            \
    X(LESS_EQUAL, 2, BOOL, 1)                                                                      \
    X(EQUAL, 2, BOOL, 1)                                                                           \
    X(IS_NAN, 1, BOOL, 1)                                                                          \
    X(IS_INF, 1, BOOL, 2)                                                                          \
    X(BOTH, 2, BOOL, 1)                                                                            \
    X(EITHER, 2, BOOL, 1)                                                                          \
    X(NOT, 1, BOOL, 1)                                                                             \
    X(IADD, 2, INT, 1) /* Integers wrap. Signed and unsigned are the same bits. */                 \
    X(ISUB, 2, INT, 1)                                                                             \
    X(IMUL, 2, INT, 2)                                                                             \
    X(SDIV, 2, INT, 24) /* Towards zero. 0 if b is 0. */                                           \
    X(UDIV, 2, INT, 20)                                                                            \
    X(SMIN, 2, INT, 1)                                                                             \
    X(SMAX, 2, INT, 1)                                                                             \
    X(AND, 2, INT, 1)                                                                              \
    X(OR, 2, INT, 1)                                                                               \
    X(XOR, 2, INT, 1)                                                                              \
    X(SHL, 2, INT, 1) /* By b modulo 32. */                                                        \
    X(SHR, 2, INT, 1)                                                                              \
    X(SAR, 2, INT, 1)                                                                              \
    X(SLESS, 2, BOOL, 1)                                                                           \
    X(ULESS, 2, BOOL, 2)                                                                           \
    X(IEQUAL, 2, BOOL, 1)                                                                          \
    X(FROM_INT, 1, FLOAT, 1)                                                                       \
    X(FROM_UINT, 1, FLOAT, 4)                                                                      \
    X(FROM_BITS, 1, FLOAT, 1)                                                                      \
    X(TO_INT, 1, INT, 4)   /* Saturates; 0 for NaN. */                                             \
    X(TO_BITS, 1, INT, 2)  /* Every NaN gives GN_NAN_BITS. */                                      \
    X(SELECT, 3, FLOAT, 1) /* a ? b : c, of any type. */                                           \
    X(COPY, 1, FLOAT, 1)   /* Of any type. */

// These have kernels too. Lanes form 2x2 quads; next to a lane that is not active they give 0.
#define GN_QUAD_OPS(X)                                                                             \
    X(DPDX, 1, FLOAT, 4)                                                                           \
    X(DPDY, 1, FLOAT, 4)

#define GN_OTHER_OPS(X)                                                                            \
    X(CONST, 0, FLOAT, 0)    /* The bits `imm`. */                                                 \
    X(INPUT, 0, FLOAT, 0)    /* Input number `imm`, the same in all lanes. */                      \
    X(VARYING, 0, FLOAT, 1)  /* GN_VARYING_X and so on. */                                         \
    X(RAW_BITS, 1, INT, 1)   /* TO_BITS, but a NaN keeps its bits. See gn_analysis.verbatim. */    \
    X(LOAD, 1, FLOAT, 8)     /* Element a of array `imm`. The index is in range. */                \
    X(STORE, 2, FLOAT, 12)   /* Sets element a of array `imm` to b, in the active lanes only. */   \
    X(CLEAR, 0, FLOAT, 8)    /* Makes array `imm` unset, likewise: it reads as zero. */            \
    X(SAMPLE, 3, FLOAT, 120) /* Sampler `imm` at (a, b) in picture c, into array GN_TEXEL. */      \
    X(FETCH, 3, FLOAT, 60)   /* The same for a texel: a, b and c are integers. */                  \
    X(REQUIRE, 0, FLOAT, 1)  /* Fails unless sampler `imm` is bound. */                            \
    X(TRACE, 1, FLOAT, 16)   /* Only for probing: a is the next scalar of assignment `imm`. */     \
    X(UNSET, 0, FLOAT, 0)    /* Only for checking: zero, from a variable that has no value. */     \
    X(READ, 1, FLOAT, 1)     /* Only for checking: a, from variable `imm`; a fault if unset. */    \
    X(FLAG, 2, FLOAT, 1)     /* Only for checking: a, which is a fault here if b holds. */         \
    X(BLOCK, 0, FLOAT, 0)                                                                          \
    X(END, 0, FLOAT, 1)                                                                            \
    X(IF, 1, FLOAT, 2)                                                                             \
    X(ENDIF, 0, FLOAT, 1)                                                                          \
    X(LOOP, 0, FLOAT, 1)                                                                           \
    X(REPEAT, 0, FLOAT, 2)                                                                         \
    X(EXIT, 0, FLOAT, 2)                                                                           \
    X(DISCARD, 0, FLOAT, 1)                                                                        \
    X(PHI, 0, FLOAT, 1) /* This and NOP exist only while a program is being built. */              \
    X(NOP, 0, FLOAT, 0)

#define GN_OP_ENUM(name, operands, result, cost) GN_OP_##name,
typedef enum gn_op {
    GN_PURE_OPS(GN_OP_ENUM) GN_QUAD_OPS(GN_OP_ENUM) GN_OTHER_OPS(GN_OP_ENUM) GN_OP_COUNT
} gn_op;

typedef struct gn_op_info {
    const char *name;
    uint8_t operands, type, cost;
} gn_op_info;

extern const gn_op_info gn_ops[GN_OP_COUNT];

static inline bool gn_op_is_pure(gn_op op)
{
    return op <= GN_OP_COPY;
}

static inline bool gn_op_has_kernel(gn_op op)
{
    return op <= GN_OP_DPDY;
}

static inline bool gn_op_is_lookup(gn_op op)
{
    return op == GN_OP_SAMPLE || op == GN_OP_FETCH;
}

static inline bool gn_op_is_control(gn_op op)
{
    return op >= GN_OP_BLOCK && op <= GN_OP_DISCARD;
}

static inline bool gn_op_has_result(gn_op op)
{
    return op <= GN_OP_LOAD || (op >= GN_OP_UNSET && op <= GN_OP_FLAG) || op == GN_OP_PHI;
}

#define GN_NAN_BITS 0x7fc00000u

static inline uint32_t gn_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float gn_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// A block is 16 groups of 16 lanes. Work is skipped a group at a time.
enum { GN_GROUP = 16, GN_GROUPS = 16, GN_LANES = GN_GROUP * GN_GROUPS };

// A place in a plane: an array of gn_program.plane_size items, one for each lane of each value.
// A slot is wide, with an item for every lane of the block, or it is narrow, holds a value that is
// the same in all lanes, and has one group's worth of copies that stand for every group.
typedef uint32_t gn_slot;

static inline bool gn_slot_is_wide(gn_slot slot)
{
    return slot & 1;
}

// Where a group's 16 items begin.
static inline size_t gn_slot_group(gn_slot slot, unsigned group)
{
    return (slot & ~1u) + (group * GN_GROUP & -(slot & 1));
}

static inline size_t gn_slot_lane(gn_slot slot, unsigned lane)
{
    return gn_slot_group(slot, lane / GN_GROUP) + lane % GN_GROUP;
}

// Consecutive slots. A narrow array is a table, which only the prologue stores to.
typedef struct gn_ir_array {
    gn_slot first;
    uint32_t count;
} gn_ir_array;

enum { GN_TEXEL }; // The array that receives red, green, blue and alpha.

static inline gn_slot gn_array_slot(gn_ir_array array, uint32_t index)
{
    return array.first +
           MIN(index, array.count - 1) * (gn_slot_is_wide(array.first) ? GN_LANES : GN_GROUP);
}

// The moves of one instruction never read what another of them writes.
typedef struct gn_move {
    gn_slot to, from;
    gn_type type;
} gn_move;

typedef struct gn_instr {
    uint8_t op, type;
    uint16_t depth;  // Control: how many constructs are around it; for EXIT, around its BLOCK.
    gn_slot to;      // Never one of `from`. Lanes that are not active may be overwritten.
    gn_slot from[3]; // a, b and c.
    // BLOCK: whether its lanes never part. LOOP: the cost of one round. Other control but IF and
    // DISCARD: the index of the instruction that opens the construct which it closes or leaves.
    uint32_t imm;
    uint32_t next; // Control: where to go if no lane is active after it. Else: the next control.
    uint32_t moves, move_count; // EXIT, LOOP and REPEAT. BLOCK and END have those of one EXIT.
    uint32_t origin;
    bool idle; // No output depends on it. It is here only to tell whether some loop ends.
    bool once; // SAMPLE and FETCH: all lanes ask the same, and only the first group gets the texel.
    bool guard; // Only for checking: a comparison that, with others on its line, tests for a NaN.
} gn_instr;

// What an instruction was made for.
typedef struct gn_origin {
    gn_place place;
    const char *operation; // As the source spells it, such as "normalize" or "/".
    const char *reason;    // FLAG: why it is a fault.
    gn_shader_fault fault; // FLAG: which.
    bool quiet;            // A FLAG covers whatever may go wrong here.
} gn_origin;

// A store to a named variable, for TRACE.
typedef struct gn_assignment {
    gn_place place;
    const char *name, *function, *type;
    const char *kinds; // A letter for each scalar: f, i, u or b.
    uint32_t indices;  // Traced before the scalars: one for each % in the name.
} gn_assignment;

// How many TRACEs it has.
static inline size_t gn_assignment_size(const gn_assignment *assignment)
{
    return assignment->indices + strlen(assignment->kinds);
}

// The pixel's centre, then the scalars of a called function's arguments.
enum { GN_VARYING_X, GN_VARYING_Y, GN_VARYING_ARGUMENTS };

typedef struct gn_program {
    gn_instr *code;
    uint32_t body; // The code before this is the prologue: straight, and the same for all pixels.
    uint32_t length;
    gn_move *moves;
    gn_ir_array *arrays;
    gn_origin *origins;
    gn_assignment *assignments;
    gn_slot *outputs; // Valid at the end, in the lanes that are still active. See gn_lowering.
    uint32_t output_count;
    uint32_t raw_outputs; // A bit for each of the first four in which a NaN keeps its bits.
    uint32_t output_origin;
    uint32_t depth;    // Of the deepest construct, plus one.
    size_t plane_size; // The prologue's results keep their slots while the body runs.
    GStringChunk *strings;
    const gn_sources *sources;
} gn_program;

void gn_program_free(gn_program *program); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_program, gn_program_free)

// A listing for people, to g_free().
char *gn_program_list(const gn_program *program);
