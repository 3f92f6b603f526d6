// Short names for building formulas. Each needs a `gn_builder *b` in scope.
#pragma once

#include "shader/ir/builder.h"

#define OP1(op, x)             gn_op1(b, GN_OP_##op, x)
#define OP2(op, x, y)          gn_op2(b, GN_OP_##op, x, y)
#define IMM(op, x, y)          gn_op2(b, GN_OP_##op, x, gn_int(b, y))
#define ADD(x, y)              OP2(ADD, x, y)
#define SUB(x, y)              OP2(SUB, x, y)
#define MUL(x, y)              OP2(MUL, x, y)
#define DIV(x, y)              OP2(DIV, x, y)
#define LESS(x, y)             OP2(LESS, x, y)
#define SELECT(c, x, y)        gn_select(b, c, x, y)
#define CLAMP_TO(x, low, high) OP2(MIN, OP2(MAX, x, low), high)
#define REAL(value)            gn_real(b, value)
#define INT(value)             gn_int(b, value)

// `wrong` is built only when checking.
#define FAULT_IF(wrong, value, kind, reason)                                                       \
    (b->params.checking ? gn_flag(b, value, wrong, GN_SHADER_##kind, reason) : (value))
#define UNDEFINED_IF(wrong, value, reason) FAULT_IF(wrong, value, UNDEFINED, reason)
