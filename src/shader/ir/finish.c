// From nodes to instructions: the prologue first, and few slots, so that they stay in the cache.
#include "shader/ir/analysis.h"

#define MAX_PLANE_SIZE ((size_t)1 << 25)
#define FOREVER        UINT32_MAX

typedef struct lifetime {
    uint32_t birth, death; // Instructions.
    gn_slot slot;
    gn_ref next_born, next_dying; // Lists by instruction, of one more than the node.
} lifetime;

typedef struct layout {
    gn_builder *b;
    gn_analysis analysis;
    gn_program *program;
    gn_ref *order;   // The node of each instruction.
    lifetime *lives; // By node. A construct lives from its opening instruction to its closing one.
} layout;

static void clear_layout(layout *l)
{
    gn_analysis_clear(&l->analysis);
    gn_program_free(l->program);
    g_free(l->order);
    g_free(l->lives);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(layout, clear_layout)

static bool closes(gn_op op)
{
    return op == GN_OP_END || op == GN_OP_ENDIF || op == GN_OP_REPEAT;
}

static bool opens(gn_op op)
{
    return op == GN_OP_BLOCK || op == GN_OP_IF || op == GN_OP_LOOP;
}

static void order_nodes(layout *l, bool hoisted)
{
    for (gn_ref ref = 0; ref < l->b->nodes->len; ref++) {
        const gn_node *node = gn_node_at(l->b, ref);
        if (!l->analysis.live[ref] || node->hoisted != hoisted)
            continue;
        uint32_t at = l->program->length;
        if (node->op == GN_OP_PHI) {
            l->lives[ref].birth = l->lives[node->imm].birth;
            continue;
        }
        l->lives[ref].birth = l->lives[ref].death = at;
        if (closes(node->op))
            l->lives[node->imm].death = at;
        l->order[l->program->length++] = ref;
    }
}

// `loops` are those around the use, outermost first.
static void use(layout *l, gn_ref ref, uint32_t at, const GArray *loops)
{
    lifetime *life = &l->lives[ref];
    if (life->birth < l->program->body && at >= l->program->body)
        at = FOREVER;
    for (uint32_t i = loops->len; at != FOREVER && i--;) {
        const lifetime *loop = &l->lives[g_array_index(loops, gn_ref, i)];
        if (loop->birth <= life->birth)
            break;
        at = loop->death;
    }
    life->death = MAX(life->death, at);
}

static void find_deaths(layout *l, const gn_ref *outputs, uint32_t count)
{
    g_autoptr(GArray) loops = g_array_new(false, false, sizeof(gn_ref));
    for (uint32_t at = 0; at < l->program->length; at++) {
        const gn_node *node = gn_node_at(l->b, l->order[at]);
        for (int i = 0; i < gn_ops[node->op].operands; i++)
            use(l, node->from[i], at, loops);
        for (uint32_t i = 0; i < node->edge_count; i++) {
            gn_incoming edge = *gn_edge_at(l->b, node->edges + i);
            if (!l->analysis.live[edge.to])
                continue;
            use(l, edge.from, at, loops);
            lifetime *phi = &l->lives[edge.to];
            phi->death = MAX(phi->death, l->lives[gn_node_at(l->b, edge.to)->imm].death);
        }
        if (node->op == GN_OP_LOOP)
            g_array_append_val(loops, l->order[at]);
        loops->len -= node->op == GN_OP_REPEAT;
    }
    for (uint32_t i = 0; i < count; i++)
        l->lives[outputs[i]].death = FOREVER;
    l->lives[0].death = FOREVER; // So that an operand that is not used, slot 0, can be read.
}

static gn_slot new_slots(gn_program *program, bool wide, size_t count)
{
    gn_slot first = program->plane_size | wide;
    program->plane_size += count * (wide ? GN_LANES : GN_GROUP);
    return first;
}

static void assign_slots(layout *l)
{
    uint32_t length = l->program->length;
    g_autofree gn_ref *born = g_new0(gn_ref, length);
    g_autofree gn_ref *dying = g_new0(gn_ref, length);
    for (gn_ref ref = l->b->nodes->len; ref--;) {
        lifetime *life = &l->lives[ref];
        if (!l->analysis.live[ref] || !gn_op_has_result(gn_node_at(l->b, ref)->op))
            continue;
        life->next_born = born[life->birth];
        born[life->birth] = ref + 1;
        if (life->death != FOREVER) {
            life->next_dying = dying[life->death];
            dying[life->death] = ref + 1;
        }
    }
    g_autoptr(GArray) narrow = g_array_new(false, false, sizeof(gn_slot));
    g_autoptr(GArray) wide = g_array_new(false, false, sizeof(gn_slot));
    for (uint32_t at = 0; at < length; at++) {
        for (gn_ref next = born[at]; next; next = l->lives[next - 1].next_born) {
            lifetime *life = &l->lives[next - 1];
            GArray *spare = l->analysis.varying[next - 1] ? wide : narrow;
            life->slot = spare->len ? g_array_index(spare, gn_slot, --spare->len)
                                    : new_slots(l->program, spare == wide, 1);
        }
        for (gn_ref next = dying[at]; next; next = l->lives[next - 1].next_dying)
            g_array_append_val(l->analysis.varying[next - 1] ? wide : narrow,
                               l->lives[next - 1].slot);
    }
}

static void place_arrays(layout *l)
{
    for (uint32_t i = 0; i < l->b->arrays->len; i++) {
        gn_ir_array *array = &g_array_index(l->b->arrays, gn_ir_array, i);
        bool wide = gn_slot_is_wide(array->first) || l->b->params.all_wide;
        array->first = new_slots(l->program, wide, l->analysis.array_live[i] ? array->count : 0);
    }
}

static gn_instr encode(const layout *l, gn_ref ref, GArray *moves)
{
    const gn_node *node = gn_node_at(l->b, ref);
    gn_instr instr = {node->op,         node->type,          .to = l->lives[ref].slot,
                      .imm = node->imm, .moves = moves->len, .origin = node->origin};
    if (node->op == GN_OP_TO_BITS && l->analysis.verbatim[node->from[0]])
        instr.op = GN_OP_RAW_BITS;
    instr.idle = !l->analysis.useful[ref];
    instr.guard = l->analysis.guard[ref];
    instr.once = gn_op_is_lookup(node->op) && !l->analysis.varying[ref];
    for (int i = 0; i < 3; i++)
        instr.from[i] = l->lives[node->from[i]].slot;
    for (uint32_t i = 0; i < node->edge_count; i++) {
        gn_incoming edge = *gn_edge_at(l->b, node->edges + i);
        gn_move move = {l->lives[edge.to].slot, l->lives[edge.from].slot,
                        gn_node_at(l->b, edge.to)->type};
        if (l->analysis.live[edge.to] && edge.to != edge.from)
            g_array_append_val(moves, move);
    }
    instr.move_count = moves->len - instr.moves;
    if (node->op == GN_OP_BLOCK)
        instr.imm = !l->analysis.varying[ref];
    if (closes(node->op) || node->op == GN_OP_EXIT)
        instr.imm = l->lives[node->imm].birth;
    return instr;
}

// Fills in depths, the moves of blocks, and what a round of each loop costs.
static void link_forwards(gn_program *program)
{
    g_autoptr(GArray) loops = g_array_new(false, false, sizeof(uint32_t));
    uint32_t depth = 0;
    for (uint32_t at = program->body; at < program->length; at++) {
        gn_instr *instr = &program->code[at];
        depth -= closes(instr->op);
        instr->depth = depth;
        depth += opens(instr->op);
        program->depth = MAX(program->depth, depth);
        if (instr->op == GN_OP_EXIT || instr->op == GN_OP_END) {
            gn_instr *block = &program->code[instr->imm];
            gn_instr *to = instr->op == GN_OP_EXIT ? block : instr;
            const gn_instr *from = instr->op == GN_OP_EXIT ? instr : block;
            to->moves = from->moves;
            to->move_count = from->move_count;
            instr->depth = block->depth;
        }
        if (instr->op == GN_OP_LOOP)
            g_array_append_val(loops, at);
        if (loops->len)
            program->code[g_array_index(loops, uint32_t, loops->len - 1)].imm +=
                gn_ops[instr->op].cost + instr->move_count +
                (instr->op == GN_OP_CLEAR ? program->arrays[instr->imm].count : 0);
        loops->len -= instr->op == GN_OP_REPEAT;
    }
}

static void link_backwards(gn_program *program)
{
    g_autofree uint32_t *closers = g_new0(uint32_t, program->depth + 1);
    uint32_t depth = 0, control = program->length;
    closers[0] = program->length;
    for (uint32_t at = program->length; at--;) {
        gn_instr *instr = &program->code[at];
        if (at + 1 == program->body)
            control = program->body;
        if (!gn_op_is_control(instr->op)) {
            instr->next = control;
            continue;
        }
        control = at;
        instr->next = closers[depth];
        if (closes(instr->op))
            closers[++depth] = at;
        depth -= opens(instr->op);
    }
}

static void *steal_items(GArray **array)
{
    return g_array_free(g_steal_pointer(array), false);
}

gn_program *gn_builder_finish(gn_builder *b, const gn_ref *results, uint32_t count)
{
    uint32_t output_origin = gn_node_at(b, gn_append(b, (gn_node){GN_OP_NOP}))->origin;
    if (b->failed)
        return NULL;
    g_autofree gn_ref *outputs = g_new0(gn_ref, count + 1);
    for (uint32_t i = 0; i < count; i++)
        outputs[i] = results[i];
    gn_program *program = g_new0(gn_program, 1);
    program->strings = g_steal_pointer(&b->strings);
    g_auto(layout) l = {b, .program = program, .order = g_new(gn_ref, b->nodes->len),
                        .lives = g_new0(lifetime, b->nodes->len)};
    gn_analyse(&l.analysis, b, outputs, count);
    order_nodes(&l, true);
    program->body = program->length;
    order_nodes(&l, false);
    find_deaths(&l, outputs, count);
    assign_slots(&l);
    place_arrays(&l);
    if (program->plane_size > MAX_PLANE_SIZE) {
        gn_builder_fail(b, GN_ERROR_LIMIT, "the shader holds more than %zu numbers at once",
                        MAX_PLANE_SIZE / GN_LANES);
        return NULL;
    }

    GArray *moves = g_array_sized_new(false, false, sizeof(gn_move), 1);
    program->code = g_new(gn_instr, program->length);
    for (uint32_t at = 0; at < program->length; at++)
        program->code[at] = encode(&l, l.order[at], moves);
    program->moves = steal_items(&moves);
    program->arrays = steal_items(&b->arrays);
    program->origins = steal_items(&b->origins);
    program->assignments = steal_items(&b->assignments);
    program->outputs = g_new(gn_slot, count + 1);
    for (uint32_t i = 0; i < count; i++)
        program->outputs[i] = l.lives[outputs[i]].slot;
    for (uint32_t i = 0; i < MIN(count, 4); i++)
        program->raw_outputs |= (uint32_t)l.analysis.verbatim[outputs[i]] << i;
    program->output_count = count;
    program->output_origin = output_origin;
    program->sources = b->params.sources;
    link_forwards(program);
    link_backwards(program);
    return g_steal_pointer(&l.program);
}
