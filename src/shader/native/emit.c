// The constructs of ir.h as branches. The active lanes are the bits of an integer, which is never
// 0 where code runs: with no lane left, control goes to the innermost construct's landing.
#include "shader/native/primitives.h"

#include "shader/run/meaning.h"

enum {
    LONG_OPERATION = 16, // The cost from which one may be called, instead of written out.
    INLINE_BUDGET = 150, // For such operations, innermost loops first.
    MAX_LOOP_DEPTH = 8,
    EVEN = 16, // Odds.
    LIKELY = 256,
    SURE = 1 << 20,
};

typedef struct construct {
    LLVMBasicBlockRef landing;
    LLVMBasicBlockRef next; // Where a loop starts again, or the code after a uniform IF.
    S waiting;              // IF: the lanes that did not go in. BLOCK: all that entered.
    LLVMValueRef lanes;     // A local. BLOCK: the lanes that have arrived. LOOP: the active ones.
    LLVMValueRef rounds;    // A local.
    V *variables;           // For the moves.
    uint32_t first;         // The instruction that opened it.
    unsigned loop_depth;
    bool exited, leaks; // Some lanes have reached an EXIT to it; may never reach its END.
} construct;

typedef struct body {
    const gn_program *program;
    LLVMValueRef interpreter, plane, varyings, first_lane, work;
    V *values; // By slot. Those without one are the prologue's.
    const gn_instr **constants;
    construct *open; // The first stands for the whole body.
    construct *top;
    S active;
    unsigned inline_depth;                // Long operations are written out in loops this deep.
    LLVMValueRef routines[GN_OP_DPDX][2]; // Narrow and wide.
} body;

// Functions

static void set_attribute(LLVMValueRef function, const char *name, const char *value)
{
    unsigned length = strlen(name);
    llvm.AddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        value ? llvm.CreateStringAttribute(e->context, name, length, value, strlen(value))
              : llvm.CreateEnumAttribute(e->context, llvm.GetEnumAttributeKindForName(name, length),
                                         0));
}

static void set_target(LLVMValueRef function)
{
    static const char *const features[GN_ISA_COUNT] = {
        "", "+avx2,+fma,+bmi,+bmi2,+fast-gather",
        "+avx512f,+avx512bw,+avx512dq,+avx512vl,+fma,+bmi,+bmi2"};
    char *processor = llvm.GetHostCPUName();
    set_attribute(function, "tune-cpu", processor);
    llvm.DisposeMessage(processor);
    set_attribute(function, "target-features", features[e->shape.isa]);
    set_attribute(function, "min-legal-vector-width", "512");
    set_attribute(function, "nounwind", NULL);
}

// Returns the block where the code starts, for end_function().
static LLVMBasicBlockRef begin_function(const char *name, LLVMTypeRef result,
                                        LLVMTypeRef *parameters, unsigned count)
{
    e->function =
        llvm.AddFunction(e->module, name, llvm.FunctionType(result, parameters, count, false));
    set_target(e->function);
    e->locals = llvm.CreateBuilderInContext(e->context);
    e->code = llvm.CreateBuilderInContext(e->context);
    llvm.PositionBuilderAtEnd(e->locals, new_block());
    e->scratch = local(llvm.ArrayType(e->floats, 3 * e->shape.parts));
    LLVMBasicBlockRef start = new_block();
    llvm.PositionBuilderAtEnd(e->code, start);
    return start;
}

static void end_function(LLVMBasicBlockRef start)
{
    llvm.BuildBr(e->locals, start);
    llvm.DisposeBuilder(e->locals);
    llvm.DisposeBuilder(e->code);
}

// Operations

static S all_lanes(void)
{
    return number(~0u >> (32 - lane_count()));
}

// A function of the active lanes, then of each operand: all its parts, or one if all are narrow.
static LLVMValueRef write_routine(gn_op op, bool wide)
{
    emitter caller = *e;
    unsigned parts = wide ? e->shape.parts : 1, count = 1 + gn_ops[op].operands * parts;
    LLVMTypeRef parameters[1 + 3 * MAX_PARTS] = {e->i32}, type = llvm.ArrayType(e->floats, parts);
    for (unsigned i = 1; i < count; i++)
        parameters[i] = e->floats;
    LLVMBasicBlockRef start = begin_function(gn_ops[op].name, type, parameters, count);
    LLVMValueRef routine = e->function, packed = llvm.GetUndef(type);
    llvm.SetLinkage(routine, LLVMInternalLinkage);
    llvm.SetFunctionCallConv(routine, LLVMFastCallConv);
    V x[3] = {0};
    for (unsigned i = 0; i < gn_ops[op].operands; i++)
        EACH_PART (p)
            x[i].part[p] = llvm.GetParam(routine, 1 + i * parts + (wide ? p : 0));
    V result = meaning(op, x[0], x[1], x[2], wide ? llvm.GetParam(routine, 0) : all_lanes());
    for (unsigned p = 0; p < parts; p++)
        packed = llvm.BuildInsertValue(e->code, packed, as(e->floats, result.part[p]), p, "");
    llvm.BuildRet(e->code, packed);
    end_function(start);
    *e = caller;
    return routine;
}

static V call_routine(body *b, gn_op op, bool wide, const V x[3])
{
    LLVMValueRef *routine = &b->routines[op][wide], arguments[1 + 3 * MAX_PARTS] = {b->active};
    *routine = *routine ? *routine : write_routine(op, wide);
    unsigned parts = wide ? e->shape.parts : 1, count = 1;
    for (int i = 0; i < gn_ops[op].operands; i++)
        for (unsigned p = 0; p < parts; p++)
            arguments[count++] = as(e->floats, x[i].part[p]);
    LLVMValueRef call =
        llvm.BuildCall2(e->code, llvm.GlobalGetValueType(*routine), *routine, arguments, count, "");
    llvm.SetInstructionCallConv(call, LLVMFastCallConv);
    V result = {0};
    for (unsigned p = 0; p < parts; p++)
        result.part[p] = llvm.BuildExtractValue(e->code, call, p, "");
    return result;
}

// An integer division is short where the divisor is known.
static bool is_long(gn_op op)
{
    return gn_op_is_pure(op) && op != GN_OP_SDIV && op != GN_OP_UDIV &&
           gn_ops[op].cost >= LONG_OPERATION;
}

// The shallowest depth of loops whose long operations, with all deeper ones, fit the budget.
static unsigned find_inline_depth(const gn_program *program)
{
    unsigned costs[MAX_LOOP_DEPTH + 1] = {0}, depth = 0;
    for (const gn_instr *i = program->code + program->body; i < program->code + program->length;
         i++) {
        depth += (i->op == GN_OP_LOOP) - (i->op == GN_OP_REPEAT);
        costs[MIN(depth, MAX_LOOP_DEPTH)] += is_long(i->op) ? gn_ops[i->op].cost : 0;
    }
    unsigned total = 0;
    for (depth = MAX_LOOP_DEPTH + 1; depth && (total += costs[depth - 1]) <= INLINE_BUDGET;)
        depth--;
    return depth > MAX_LOOP_DEPTH ? UINT_MAX : depth;
}

static V *value_at(const body *b, gn_slot slot)
{
    return &b->values[slot / GN_GROUP];
}

// The prologue's results are read where they lie, each time, and so take no register.
static V operand(const body *b, gn_slot slot)
{
    if (value_at(b, slot)->part[0])
        return *value_at(b, slot);
    if (b->constants[slot / GN_GROUP])
        return bits(b->constants[slot / GN_GROUP]->imm);
    return same_in_all(get(e->floats, offset(b->plane, number(slot & ~1u))));
}

static V emit_operation(body *b, const gn_instr *instr, const V x[3])
{
    bool wide = gn_slot_is_wide(instr->to);
    if (is_long(instr->op) && b->top->loop_depth < b->inline_depth)
        return call_routine(b, instr->op, wide, x);
    return meaning(instr->op, x[0], x[1], x[2], wide ? b->active : all_lanes());
}

// Memory

static LLVMValueRef array_start(const body *b, uint32_t array)
{
    return offset(b->plane, number(b->program->arrays[array].first & ~1u));
}

static uint32_t array_step(const body *b, uint32_t array)
{
    return gn_slot_is_wide(b->program->arrays[array].first) ? lane_count() : GN_GROUP;
}

static LLVMValueRef element(const body *b, uint32_t array, V index)
{
    return offset(array_start(b, array),
                  combine(LLVMMul, first_lane(index), number(array_step(b, array))));
}

// A gather, or with a value a scatter, of one part.
static LLVMValueRef access_each(const body *b, uint32_t array, V index, unsigned part,
                                LLVMValueRef value)
{
    uint32_t step = array_step(b, array);
    LLVMValueRef lanes = series(~0u, part * e->shape.width % step, false);
    LLVMValueRef scaled = combine(LLVMMul, as(e->ints, index.part[part]), bits(step).part[0]);
    LLVMValueRef pointers = offset(array_start(b, array), combine(LLVMAdd, scaled, lanes));
    LLVMTypeRef types[] = {e->ints, llvm.TypeOf(pointers)};
    LLVMValueRef all = flags_of(bits(~0u).part[0]);
    if (value)
        return intrinsic("llvm.masked.scatter", types, 2,
                         VALUES(as(e->ints, value), pointers, number(4), all));
    return intrinsic("llvm.masked.gather", types, 2,
                     VALUES(pointers, number(4), all, llvm.GetUndef(e->ints)));
}

static V emit_load(const body *b, const gn_instr *instr, V index)
{
    if (!gn_slot_is_wide(instr->to))
        return same_in_all(get(e->floats, element(b, instr->imm, index)));
    if (!gn_slot_is_wide(instr->from[0]))
        return get_lanes(element(b, instr->imm, index));
    V result = {0};
    EACH_PART (p)
        result.part[p] = access_each(b, instr->imm, index, p, NULL);
    return result;
}

static void emit_store(const body *b, const gn_instr *instr, V index, V value)
{
    V active = mask_of(b->active);
    if (!gn_slot_is_wide(instr->from[0])) {
        LLVMValueRef place = element(b, instr->imm, index);
        put_lanes(place, pick(active, value, get_lanes(place)));
        return;
    }
    // Idle lanes write past the packed array, into padding.
    index = pick(active, index, bits(b->program->arrays[instr->imm].count));
    EACH_PART (p)
        access_each(b, instr->imm, index, p, value.part[p]);
}

// What the code calls

static void clear_array(uint32_t *words, uint32_t count, uint32_t lanes, uint32_t active)
{
    uint32_t kept[32];
    for (uint32_t lane = 0; lane < lanes; lane++)
        kept[lane] = (active >> lane & 1) - 1;
    for (; count--; words += lanes)
        for (uint32_t lane = 0; lane < lanes; lane++)
            words[lane] &= kept[lane];
}

static void sample(gn_interpreter *in, const gn_instr *instr, const uint32_t *at, uint32_t *texel,
                   uint32_t lanes, uint32_t active)
{
    gn_sample_group(in, instr, active, (const uint32_t *[]){at, at + lanes, at + 2 * lanes}, texel,
                    lanes);
}

static void require(gn_interpreter *in, const gn_instr *instr)
{
    gn_require_sampler(&in->machine, in->environment.samplers, instr);
}

static void fail_loop(gn_interpreter *in, const gn_instr *repeat, uint32_t rounds)
{
    gn_vm_fail_loop(&in->machine, repeat, rounds > GN_MAX_ROUNDS);
}

static void emit_effect(const body *b, const gn_instr *instr, const V x[3])
{
    switch (instr->op) {
    case GN_OP_STORE: emit_store(b, instr, x[0], x[1]); break;
    case GN_OP_CLEAR:
        call_c(clear_array,
               VALUES(array_start(b, instr->imm), number(b->program->arrays[instr->imm].count),
                      number(lane_count()), b->active));
        break;
    case GN_OP_REQUIRE: call_c(require, VALUES(b->interpreter, address(instr))); break;
    default:
        for (unsigned i = 0; i < 3; i++)
            put_lanes(scratch(i), x[i]);
        call_c(sample, VALUES(b->interpreter, address(instr), scratch(0), array_start(b, GN_TEXEL),
                              number(lane_count()), instr->once ? number(1) : b->active));
    }
}

static void emit_instruction(body *b, const gn_instr *instr)
{
    V x[3] = {0}, result;
    for (int i = 0; i < gn_ops[instr->op].operands; i++)
        x[i] = operand(b, instr->from[i]);
    if (gn_op_has_kernel(instr->op)) {
        result = emit_operation(b, instr, x);
    } else if (instr->op == GN_OP_RAW_BITS) {
        result = x[0];
    } else if (instr->op == GN_OP_LOAD) {
        result = emit_load(b, instr, x[0]);
    } else if (instr->op == GN_OP_VARYING) {
        result = get_lanes(offset(b->varyings, number(instr->imm * GN_LANES)));
    } else {
        emit_effect(b, instr, x);
        return;
    }
    *value_at(b, instr->to) = gn_slot_is_wide(instr->to) ? result : same_in_all(result.part[0]);
}

// Control

static construct *open_construct(body *b, const gn_instr *instr)
{
    construct *outer = b->top++;
    *b->top = (construct){outer->landing, .first = instr - b->program->code,
                          .loop_depth = outer->loop_depth + (instr->op == GN_OP_LOOP),
                          .variables = g_new0(V, instr->move_count + 1)};
    for (uint32_t i = 0; i < instr->move_count; i++)
        b->top->variables[i] = new_variable();
    return b->top;
}

static void go_to(LLVMBasicBlockRef block)
{
    llvm.BuildBr(e->code, block);
    enter(new_block()); // Nothing leads here, and what follows needs no special case.
}

static void go_on_with(body *b, S lanes, uint32_t odds)
{
    b->active = lanes;
    go_on_if(is(LLVMIntNE, lanes, number(0)), odds, b->top->landing);
}

static void emit_moves(const body *b, const construct *c, const gn_instr *instr, bool blend)
{
    const gn_move *moves = b->program->moves + instr->moves;
    const gn_move *all = b->program->moves + b->program->code[c->first].moves;
    V active = blend && instr->move_count ? mask_of(b->active) : (V){0};
    for (uint32_t i = 0, place = 0; i < instr->move_count; i++) {
        while (all[place].to != moves[i].to) // A REPEAT leaves out those that change nothing.
            place++;
        V value = operand(b, moves[i].from), variable = c->variables[place];
        assign(variable, blend ? pick(active, value, read_variable(variable, false)) : value);
    }
}

static void read_moved(const body *b, const construct *c, const gn_instr *instr)
{
    g_assert(c->variables); // The body as a whole has none, and no END either.
    for (uint32_t i = 0; i < instr->move_count; i++) {
        gn_slot slot = b->program->moves[instr->moves + i].to;
        *value_at(b, slot) = read_variable(c->variables[i], !gn_slot_is_wide(slot));
    }
}

static void emit_block(body *b, const gn_instr *instr)
{
    construct *c = open_construct(b, instr);
    c->landing = new_block();
    c->waiting = b->active;
    put(c->lanes = local(e->i32), number(0));
    for (uint32_t i = 0; i < instr->move_count; i++)
        assign(c->variables[i], bits(0));
}

static void emit_exit(body *b, const gn_instr *instr)
{
    construct *c = instr->op == GN_OP_EXIT ? &b->open[instr->depth + 1] : b->open;
    for (construct *passed = c + 1; passed <= b->top; passed++)
        passed->leaks = true;
    bool together = instr->op == GN_OP_EXIT && b->program->code[c->first].imm;
    if (instr->op == GN_OP_EXIT) {
        emit_moves(b, c, instr, !together && (c->exited || c->loop_depth < b->top->loop_depth));
        put(c->lanes, together ? b->active : combine(LLVMOr, get(e->i32, c->lanes), b->active));
        c->exited = true;
    }
    go_to(together ? c->landing : b->top->landing);
}

static void emit_end(body *b, const gn_instr *instr)
{
    const construct *c = b->top--;
    llvm.BuildBr(e->code, c->landing);
    enter(c->landing);
    b->active = c->waiting;
    if (c->leaks)
        go_on_with(b, get(e->i32, c->lanes), LIKELY);
    read_moved(b, c, instr);
}

// A way out of a loop is taken less often than not, and any other branch about as often.
static uint32_t odds_of_entering(const body *b, const gn_instr *instr)
{
    const gn_instr *last = b->program->code + instr[1].next;
    last = gn_op_is_control(instr[1].op) ? instr + 1 : last;
    bool leaves = last->op == GN_OP_EXIT &&
                  b->open[last->depth + 1].loop_depth < b->top->loop_depth &&
                  last[1].op == GN_OP_ENDIF;
    return leaves ? EVEN / 8 : EVEN;
}

static void emit_if(body *b, const gn_instr *instr)
{
    V condition = operand(b, instr->from[0]);
    construct *c = open_construct(b, instr);
    uint32_t odds = odds_of_entering(b, instr);
    if (!gn_slot_is_wide(instr->from[0])) {
        c->waiting = b->active;
        go_on_if(is(LLVMIntNE, first_lane(condition), number(0)), odds, c->next = new_block());
        return;
    }
    S entering = combine(LLVMAnd, set_of(condition), b->active);
    c->waiting = combine(LLVMXor, b->active, entering);
    c->landing = new_block();
    go_on_with(b, entering, odds);
}

static void emit_endif(body *b)
{
    const construct *c = b->top--;
    llvm.BuildBr(e->code, c->landing);
    enter(c->next ? c->next : c->landing);
    b->active = c->waiting;
    if (!c->next)
        go_on_with(b, c->waiting, 4 * EVEN);
}

static void emit_loop(body *b, const gn_instr *instr)
{
    construct *c = open_construct(b, instr);
    emit_moves(b, c, instr, false);
    put(c->lanes = local(e->i32), b->active);
    put(c->rounds = local(e->i32), number(0));
    llvm.BuildBr(e->code, c->next = new_block());
    enter(c->next);
    b->active = get(e->i32, c->lanes);
    read_moved(b, c, instr);
}

static LLVMValueRef count_up(LLVMValueRef counter, uint32_t step)
{
    LLVMValueRef sum = combine(LLVMAdd, get(e->i32, counter), number(step));
    put(counter, sum);
    return sum;
}

static void emit_repeat(body *b, const gn_instr *instr)
{
    const construct *c = b->top--;
    emit_moves(b, c, instr, false);
    put(c->lanes, b->active);
    LLVMValueRef rounds = count_up(c->rounds, 1);
    LLVMValueRef work = count_up(b->work, MIN(b->program->code[c->first].imm, GN_MAX_WORK + 1));
    LLVMBasicBlockRef failure = new_block();
    go_on_if(is(LLVMIntULE, rounds, number(GN_MAX_ROUNDS)), SURE, failure);
    go_on_if(is(LLVMIntULE, work, number(GN_MAX_WORK)), SURE, failure);
    llvm.BuildBr(e->code, c->next);
    enter(failure);
    call_c(fail_loop, VALUES(b->interpreter, address(instr), rounds));
    go_to(b->open->landing);
}

static void emit_control(body *b, const gn_instr *instr)
{
    const construct *before = b->top;
    switch (instr->op) {
    case GN_OP_BLOCK: emit_block(b, instr); break;
    case GN_OP_END: emit_end(b, instr); break;
    case GN_OP_IF: emit_if(b, instr); break;
    case GN_OP_ENDIF: emit_endif(b); break;
    case GN_OP_LOOP: emit_loop(b, instr); break;
    case GN_OP_REPEAT: emit_repeat(b, instr); break;
    default: emit_exit(b, instr); break;
    }
    if (b->top < before)
        g_free(before->variables);
}

static void emit_outputs(const body *b)
{
    for (uint32_t i = 0; i < b->program->output_count; i++) {
        gn_slot slot = b->program->outputs[i];
        V value = *value_at(b, slot);
        LLVMValueRef place = offset(b->plane, number(slot & ~1u));
        if (value.part[0] && gn_slot_is_wide(slot))
            put_lanes(offset(place, b->first_lane), value);
        for (unsigned lane = 0; value.part[0] && !gn_slot_is_wide(slot) && lane < GN_GROUP;
             lane += e->shape.width)
            put(offset(place, number(lane)), value.part[0]);
    }
}

static void emit_body(body *b)
{
    const gn_program *program = b->program;
    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->pointer, e->i32, e->i32};
    LLVMBasicBlockRef start = begin_function(GN_ENTRY_NAME, e->i32, parameters, 5);
    b->interpreter = llvm.GetParam(e->function, 0);
    b->plane = llvm.GetParam(e->function, 1);
    b->first_lane = llvm.GetParam(e->function, 3);
    b->varyings = offset(llvm.GetParam(e->function, 2), b->first_lane);
    b->active = llvm.GetParam(e->function, 4);
    b->top->landing = new_block();
    put(b->work = local(e->i32), number(0));
    for (const gn_instr *instr = program->code; instr < program->code + program->length; instr++) {
        if (instr >= program->code + program->body)
            (gn_op_is_control(instr->op) ? emit_control : emit_instruction)(b, instr);
        else if (gn_op_has_result(instr->op))
            b->constants[instr->to / GN_GROUP] = instr->op == GN_OP_CONST ? instr : NULL;
    }
    emit_outputs(b);
    llvm.BuildRet(e->code, b->active);
    enter(b->top->landing);
    llvm.BuildRet(e->code, number(0));
    end_function(start);
}

void gn_emit(LLVMContextRef context, LLVMModuleRef module, const gn_program *program,
             gn_shape shape)
{
    emitter state = {shape, context, module, llvm.IntTypeInContext(context, 32),
                     llvm.IntTypeInContext(context, 64)};
    state.pointer = llvm.PointerType(state.i32, 0);
    state.floats = llvm.VectorType(llvm.FloatTypeInContext(context), shape.width);
    state.ints = llvm.VectorType(state.i32, shape.width);
    g_autofree V *values = g_new0(V, program->plane_size / GN_GROUP);
    g_autofree const gn_instr **constants =
        g_new0(const gn_instr *, program->plane_size / GN_GROUP);
    g_autofree construct *open = g_new0(construct, program->depth + 1);
    e = &state;
    emit_body(&(body){program, .values = values, .constants = constants, .open = open, .top = open,
                      .inline_depth = find_inline_depth(program)});
    e = NULL;
}

double gn_emitted_size(const gn_program *program, gn_shape shape)
{
    unsigned inline_depth = find_inline_depth(program), depth = 0;
    double size = 0;
    for (const gn_instr *i = program->code + program->body; i < program->code + program->length;
         i++) {
        depth += (i->op == GN_OP_LOOP) - (i->op == GN_OP_REPEAT);
        size += is_long(i->op) && depth >= inline_depth
                    ? gn_ops[i->op].cost
                    : MIN(gn_ops[i->op].cost, 4) + i->move_count;
    }
    return size * shape.parts;
}
