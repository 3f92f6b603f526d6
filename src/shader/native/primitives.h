// The primitives of run/meaning.h as LLVM instructions, and the state that emitting needs. That is
// per thread and not a parameter, so that meaning.h reads the same for both executors.
#pragma once

#include <math.h>

#include "shader/native/emit.h"

enum { MAX_PARTS = 4, MAX_WIDTH = 16 };

// In a value that is the same in all lanes the parts are one, and it is computed once.
typedef struct V {
    LLVMValueRef part[MAX_PARTS];
} V;

typedef LLVMValueRef S; // An i32.

#define GN_MEANING static V

typedef struct emitter {
    gn_shape shape;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTypeRef i32, i64, pointer, floats, ints;

    // The function that is being written. Its locals go in its first block.
    LLVMValueRef function;
    LLVMBuilderRef code, locals;
    LLVMValueRef scratch; // Room for three values, through which they pass to C.
} emitter;

static _Thread_local emitter *e;

static inline unsigned lane_count(void)
{
    return e->shape.width * e->shape.parts;
}

#define EACH_PART(part) for (unsigned part = 0; part < e->shape.parts; part++)

// Scalars, memory and branches

static LLVMValueRef number(uint32_t value)
{
    return llvm.ConstInt(e->i32, value, false);
}

static LLVMValueRef cast(LLVMOpcode how, LLVMValueRef value, LLVMTypeRef type)
{
    return llvm.BuildCast(e->code, how, value, type, "");
}

static LLVMValueRef as(LLVMTypeRef type, LLVMValueRef value)
{
    return cast(LLVMBitCast, value, type);
}

static LLVMValueRef combine(LLVMOpcode how, LLVMValueRef a, LLVMValueRef b)
{
    return llvm.BuildBinOp(e->code, how, a, b, "");
}

static LLVMValueRef is(LLVMIntPredicate how, LLVMValueRef a, LLVMValueRef b)
{
    return llvm.BuildICmp(e->code, how, a, b, "");
}

static LLVMValueRef address(const void *pointer)
{
    return cast(LLVMIntToPtr, llvm.ConstInt(e->i64, (uintptr_t)pointer, false), e->pointer);
}

static LLVMValueRef offset(LLVMValueRef words, LLVMValueRef index)
{
    return llvm.BuildGEP2(e->code, e->i32, words, &index, 1, "");
}

static LLVMValueRef local(LLVMTypeRef type)
{
    return llvm.BuildAlloca(e->locals, type, "");
}

static LLVMValueRef get(LLVMTypeRef type, LLVMValueRef pointer)
{
    return llvm.BuildLoad2(e->code, type, as(llvm.PointerType(type, 0), pointer), "");
}

static void put(LLVMValueRef pointer, LLVMValueRef value)
{
    llvm.BuildStore(e->code, value, as(llvm.PointerType(llvm.TypeOf(value), 0), pointer));
}

static V get_lanes(LLVMValueRef words)
{
    V result = {0};
    EACH_PART (p)
        result.part[p] = get(e->floats, offset(words, number(p * e->shape.width)));
    return result;
}

static void put_lanes(LLVMValueRef words, V value)
{
    EACH_PART (p)
        put(offset(words, number(p * e->shape.width)), value.part[p]);
}

static LLVMValueRef scratch(unsigned index)
{
    return offset(as(e->pointer, e->scratch), number(index * lane_count()));
}

static LLVMBasicBlockRef new_block(void)
{
    return llvm.AppendBasicBlockInContext(e->context, e->function, "");
}

static void enter(LLVMBasicBlockRef block)
{
    llvm.MoveBasicBlockAfter(block, llvm.GetInsertBlock(e->code));
    llvm.PositionBuilderAtEnd(e->code, block);
}

// Goes on in a new block if the condition holds, which it does `odds` times to 16.
static void go_on_if(LLVMValueRef condition, uint32_t odds, LLVMBasicBlockRef otherwise)
{
    LLVMBasicBlockRef next = new_block();
    LLVMValueRef weights[] = {llvm.MDStringInContext(e->context, "branch_weights", 14),
                              number(odds), number(16)};
    llvm.SetMetadata(llvm.BuildCondBr(e->code, condition, next, otherwise),
                     llvm.GetMDKindIDInContext(e->context, "prof", 4),
                     llvm.MDNodeInContext(e->context, weights, 3));
    enter(next);
}

#define VALUES(...) (LLVMValueRef[]){__VA_ARGS__}, G_N_ELEMENTS(((LLVMValueRef[]){__VA_ARGS__}))

// Calls a C function that returns nothing, and takes pointers and 32-bit integers.
static void call_c(void *function, LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef types[8];
    for (unsigned i = 0; i < count; i++)
        types[i] = llvm.TypeOf(arguments[i]);
    LLVMTypeRef type = llvm.FunctionType(llvm.VoidTypeInContext(e->context), types, count, false);
    llvm.BuildCall2(e->code, type, as(llvm.PointerType(type, 0), address(function)), arguments,
                    count, "");
}

static LLVMValueRef intrinsic(const char *name, LLVMTypeRef *types, size_t type_count,
                              LLVMValueRef *arguments, unsigned count)
{
    LLVMValueRef function = llvm.GetIntrinsicDeclaration(
        e->module, llvm.LookupIntrinsicID(name, strlen(name)), types, type_count);
    return llvm.BuildCall2(e->code, llvm.GlobalGetValueType(function), function, arguments, count,
                           "");
}

// Vectors

static V same_in_all(LLVMValueRef vector)
{
    return (V){{vector, vector, vector, vector}};
}

static bool is_uniform(V a)
{
    return e->shape.parts == 1 || a.part[0] == a.part[1];
}

// The vector whose lane i is (i & keep) + first, or 1 shifted by that.
static LLVMValueRef series(uint32_t keep, uint32_t first, bool as_bits)
{
    LLVMValueRef lanes[MAX_WIDTH];
    for (unsigned i = 0; i < e->shape.width; i++)
        lanes[i] = number(as_bits ? 1u << ((i & keep) + first) : (i & keep) + first);
    return llvm.ConstVector(lanes, e->shape.width);
}

static V bits(uint32_t value)
{
    return same_in_all(series(0, value, false));
}

static V real(float value)
{
    return bits(gn_bits(value));
}

// Defines a primitive on each part, where x, y and z are the parts of a, b and c as `type`.
#define PRIMITIVE(name, parameters, b, c, type, expression)                                        \
    static V name parameters                                                                       \
    {                                                                                              \
        V result = {0};                                                                            \
        EACH_PART (p) {                                                                            \
            G_GNUC_UNUSED LLVMValueRef x = as(e->type, a.part[p]);                                 \
            G_GNUC_UNUSED LLVMValueRef y = &(b) == &a ? x : as(e->type, (b).part[p]);              \
            G_GNUC_UNUSED LLVMValueRef z = &(c) == &a ? x : as(e->type, (c).part[p]);              \
            result.part[p] = (expression);                                                         \
            if (is_uniform(a) && is_uniform(b) && is_uniform(c))                                   \
                return same_in_all(result.part[0]);                                                \
        }                                                                                          \
        return result;                                                                             \
    }
#define UNARY(name, type, expression)   PRIMITIVE(name, (V a), a, a, type, expression)
#define BINARY(name, type, expression)  PRIMITIVE(name, (V a, V b), b, a, type, expression)
#define TERNARY(name, type, expression) PRIMITIVE(name, (V a, V b, V c), b, c, type, expression)

static LLVMValueRef ordered(LLVMRealPredicate how, LLVMValueRef x, LLVMValueRef y)
{
    return llvm.BuildFCmp(e->code, how, x, y, "");
}

static LLVMValueRef widen(LLVMValueRef flags)
{
    return cast(LLVMSExt, flags, e->ints);
}

static LLVMValueRef flags_of(LLVMValueRef mask)
{
    return is(LLVMIntSLT, as(e->ints, mask), llvm.ConstNull(e->ints));
}

static LLVMValueRef choose(LLVMValueRef flags, LLVMValueRef x, LLVMValueRef y)
{
    return llvm.BuildSelect(e->code, flags, x, y, "");
}

// LLVM 14 can reduce an integer comparison to a constant that is right only in its sign bit, and
// then have an AVX2 blend look at the other bits, as in `(i & 3) < 0 ? a : b`. An empty piece of
// assembly keeps the comparison out of its reach.
static LLVMValueRef compare_ints(LLVMIntPredicate how, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef mask = widen(is(how, x, y));
    if (e->shape.isa != GN_ISA_AVX2 || llvm.IsConstant(mask))
        return mask;
    LLVMTypeRef type = llvm.FunctionType(e->ints, &e->ints, 1, false);
    LLVMValueRef nothing =
        llvm.GetInlineAsm(type, "", 0, "=x,0", 4, false, false, LLVMInlineAsmDialectATT, false);
    return llvm.BuildCall2(e->code, type, nothing, &mask, 1, "");
}

// Doubles hold both operands exactly, and have vector instructions.
static LLVMValueRef quotient(LLVMValueRef x, LLVMValueRef y)
{
    if (llvm.IsConstant(y))
        return combine(LLVMUDiv, x, y);
    LLVMTypeRef doubles = llvm.VectorType(llvm.DoubleTypeInContext(e->context), e->shape.width);
    LLVMValueRef exact =
        combine(LLVMFDiv, cast(LLVMUIToFP, x, doubles), cast(LLVMUIToFP, y, doubles));
    return cast(LLVMFPToUI, exact, e->ints);
}

#define ON_FLOATS(name, ...) intrinsic("llvm." name, &e->floats, 1, VALUES(__VA_ARGS__))

BINARY(add, floats, combine(LLVMFAdd, x, y))
BINARY(sub, floats, combine(LLVMFSub, x, y))
BINARY(mul, floats, combine(LLVMFMul, x, y))
BINARY(divide, floats, combine(LLVMFDiv, x, y))
TERNARY(fused, floats, ON_FLOATS("fma", x, y, z))
UNARY(root, floats, ON_FLOATS("sqrt", x))
UNARY(round_down, floats, ON_FLOATS("floor", x))
UNARY(round_up, floats, ON_FLOATS("ceil", x))
UNARY(round_in, floats, ON_FLOATS("trunc", x))
UNARY(round_even, floats, ON_FLOATS("rint", x))
BINARY(lesser, floats, choose(ordered(LLVMRealOLT, x, y), x, y))
BINARY(greater, floats, choose(ordered(LLVMRealOGT, x, y), x, y))
BINARY(below, floats, widen(ordered(LLVMRealOLT, x, y)))
BINARY(at_most, floats, widen(ordered(LLVMRealOLE, x, y)))
BINARY(equal, floats, widen(ordered(LLVMRealOEQ, x, y)))
UNARY(is_nan, floats, widen(ordered(LLVMRealUNO, x, x)))
TERNARY(pick, floats, choose(flags_of(a.part[p]), y, z))
BINARY(bit_and, ints, combine(LLVMAnd, x, y))
BINARY(bit_or, ints, combine(LLVMOr, x, y))
BINARY(bit_xor, ints, combine(LLVMXor, x, y))
BINARY(iadd, ints, combine(LLVMAdd, x, y))
BINARY(isub, ints, combine(LLVMSub, x, y))
BINARY(imul, ints, combine(LLVMMul, x, y))
BINARY(udivide, ints, quotient(x, y))
BINARY(shift_left, ints, combine(LLVMShl, x, y))
BINARY(shift_right, ints, combine(LLVMLShr, x, y))
BINARY(shift_signed, ints, combine(LLVMAShr, x, y))
BINARY(ibelow, ints, compare_ints(LLVMIntSLT, x, y))
BINARY(iequal, ints, compare_ints(LLVMIntEQ, x, y))
BINARY(ilesser, ints, choose(is(LLVMIntSLT, x, y), x, y))
BINARY(igreater, ints, choose(is(LLVMIntSGT, x, y), x, y))
UNARY(to_float, ints, cast(LLVMSIToFP, x, e->floats))
UNARY(to_int, floats, cast(LLVMFPToSI, x, e->ints))

static V across(V a, int axis, int side)
{
    EACH_PART (p)
        a.part[p] = llvm.BuildShuffleVector(e->code, a.part[p], a.part[p],
                                            series(~axis, side * axis, false), "");
    return a;
}

static LLVMValueRef first_lane(V a)
{
    return llvm.BuildExtractElement(e->code, as(e->ints, a.part[0]), number(0), "");
}

static S set_of(V mask)
{
    LLVMTypeRef packed = llvm.IntTypeInContext(e->context, e->shape.width);
    S set = NULL;
    EACH_PART (p) {
        S some = cast(LLVMZExt, as(packed, flags_of(mask.part[p])), e->i32);
        set = p ? combine(LLVMOr, set, combine(LLVMShl, some, number(p * e->shape.width))) : some;
    }
    return set;
}

static V mask_of(S set)
{
    V mask = {0};
    if (e->shape.isa == GN_ISA_AVX512) {
        LLVMTypeRef flags = llvm.VectorType(llvm.IntTypeInContext(e->context, 1), MAX_WIDTH);
        EACH_PART (p)
            mask.part[p] =
                widen(as(flags, cast(LLVMTrunc, combine(LLVMLShr, set, number(p * MAX_WIDTH)),
                                     llvm.IntTypeInContext(e->context, MAX_WIDTH))));
        return mask;
    }
    LLVMValueRef one = llvm.BuildInsertElement(e->code, llvm.GetUndef(e->ints), set, number(0), "");
    LLVMValueRef all = llvm.BuildShuffleVector(e->code, one, one, llvm.ConstNull(e->ints), "");
    EACH_PART (p) {
        LLVMValueRef lane_bits = series(~0u, p * e->shape.width, true);
        mask.part[p] = widen(is(LLVMIntEQ, combine(LLVMAnd, all, lane_bits), lane_bits));
    }
    return mask;
}

// A value that outlives a branch.
static V new_variable(void)
{
    V variable = {0};
    EACH_PART (p)
        variable.part[p] = local(e->floats);
    return variable;
}

static void assign(V variable, V value)
{
    EACH_PART (p)
        put(variable.part[p], as(e->floats, value.part[p]));
}

static V read_variable(V variable, bool uniform)
{
    V value = same_in_all(get(e->floats, variable.part[0]));
    for (unsigned p = 1; !uniform && p < e->shape.parts; p++)
        value.part[p] = get(e->floats, variable.part[p]);
    return value;
}

typedef struct detour {
    V variable;
    LLVMBasicBlockRef end;
    bool uniform;
} detour;

static detour begin_detour(V mask, S active, V usual)
{
    detour d = {new_variable(), new_block(), is_uniform(usual) && is_uniform(mask)};
    assign(d.variable, usual);
    go_on_if(is(LLVMIntNE, combine(LLVMAnd, set_of(mask), active), number(0)), 0, d.end);
    return d;
}

static V end_detour(const detour *d, V rare)
{
    assign(d->variable, rare);
    llvm.BuildBr(e->code, d->end);
    enter(d->end);
    return read_variable(d->variable, d->uniform);
}

#define IF_ANY(mask, active, rare, usual)                                                          \
    (is_uniform(mask) && llvm.IsNull((mask).part[0]) ? (usual) : ({                                \
        const detour begun = begin_detour(mask, active, usual);                                    \
        end_detour(&begun, rare);                                                                  \
    }))

static V far_angles(gn_op op, V lanes, V result, V x)
{
    put_lanes(scratch(0), result);
    put_lanes(scratch(1), x);
    call_c(GN_ISA_PICK(gn_shader_angles, e->shape.isa)->far,
           VALUES(number(op), set_of(lanes), scratch(0), scratch(1)));
    return get_lanes(scratch(0));
}
