#include "shader/front/outline.h"

#include <string.h>

enum {
    MAX_BRACKETS = 256,
    MAX_CHAIN = 4096,
    MAX_MEMBERS = 65536,
    MAX_GLOBALS = 20000,
    MAX_INTEGERS = 40000,
};

// A name that is declared with `const`. That word goes, unless a pinned expression needs it.
typedef struct constant {
    size_t keyword, first_name, end; // Of the whole declaration.
    bool may_have_twin;
    size_t name, scope_start, scope_end;
    struct constant *namesake; // The one that it hides.
} constant;

typedef struct reader {
    gn_outline *o;
    const gn_sources *sources;
    GHashTable *constants; // The latest of each name.
    GPtrArray *all_constants;
    GPtrArray *pinned_names; // Tokens that are yet to be followed.
    GHashTable *members;     // How many each struct has, those of its members included.
    GHashTable *signatures;  // Whether each has a body.
    gn_error *err;
    constant **meanings; // For each token, the constant that it names, or NULL.
    size_t block_end;    // Around the statement that is being read.
    size_t loop;         // One past the `for` whose header that statement begins, or 0.
} reader;

static bool is(const gn_outline *o, size_t at, const char *text)
{
    return at < o->count && gn_token_is(&o->tokens[at], text);
}

static bool is_name(const gn_outline *o, size_t at)
{
    return at < o->count && o->tokens[at].kind == GN_TOKEN_NAME;
}

static bool is_symbol(const gn_outline *o, size_t at, const char *characters)
{
    return at < o->count && o->tokens[at].kind == GN_TOKEN_SYMBOL &&
           strchr(characters, o->tokens[at].text[0]);
}

size_t gn_outline_skip_sizes(const gn_outline *o, size_t at)
{
    while (is(o, at, "["))
        at = o->partner[at] + 1;
    return at;
}

// The first of `stops`, or the closing bracket, at the depth of `at`.
static size_t find_end(const gn_outline *o, size_t at, const char *stops)
{
    while (at < o->count && !is_symbol(o, at, stops) && !is_symbol(o, at, ")]}"))
        at = is_symbol(o, at, "([{") ? o->partner[at] + 1 : at + 1;
    return at;
}

#define refuse(r, status, at, ...)                                                                 \
    gn_fail_at((r)->err, status, (r)->sources, (r)->o->tokens[at].place, __VA_ARGS__)

// How deep the syntax tree may have become within one pair of brackets.
typedef struct nesting {
    size_t opener;
    int outer, chain;
    bool is_list; // Its commas separate arguments, and are no operators.
} nesting;

static void extend_chain(const gn_outline *o, size_t at, nesting *level)
{
    if (is_symbol(o, at, ";}")) {
        level->chain = is(o, at + 1, "else") ? level->chain + 4 : 0;
    } else if (is(o, at, ",") && level->is_list) {
        level->chain = 0;
    } else if (o->tokens[at].kind == GN_TOKEN_SYMBOL || is(o, at, "do") || is(o, at, "case")) {
        level->chain++;
    }
}

static bool match_brackets(reader *r)
{
    gn_outline *o = r->o;
    nesting levels[MAX_BRACKETS + 1] = {{.is_list = true}}, *top = levels;
    for (size_t at = 0, bytes = 0; at < o->count; at++) {
        const gn_token *token = &o->tokens[at];
        if ((bytes += strlen(token->text)) > GN_MAX_SOURCE_BYTES)
            return refuse(r, GN_ERROR_LIMIT, at,
                          "macros and includes expand to more than %zu bytes", GN_MAX_SOURCE_BYTES);
        if (token->kind == GN_TOKEN_STRAY || token->kind == GN_TOKEN_STRING ||
            is_symbol(o, at, "#"))
            return refuse(r, GN_ERROR_FORMAT, at, "unexpected character '%c' (byte 0x%02x)",
                          g_ascii_isprint(token->text[0]) ? token->text[0] : '?',
                          (uint8_t)token->text[0]);
        if (is_symbol(o, at, "([{")) {
            if (top == levels + MAX_BRACKETS)
                return refuse(r, GN_ERROR_LIMIT, at, "brackets are nested more than %d deep",
                              MAX_BRACKETS);
            bool call = (is_name(o, at - 1) || is(o, at - 1, "]")) &&
                        !gn_token_among(token - 1, "return if while for switch else");
            bool list = is(o, at, "(") ? call : is(o, at, "{") && is(o, at - 1, "=");
            top[1] = (nesting){at, top->outer + top->chain, .is_list = list};
            top++;
            continue;
        }
        if (is_symbol(o, at, ")]}")) {
            if (top == levels ||
                strchr("()[]{}", token->text[0])[-1] != *o->tokens[top->opener].text)
                return refuse(r, GN_ERROR_FORMAT, at, "unexpected '%s'", token->text);
            o->partner[at] = top->opener;
            o->partner[top--->opener] = at;
        }
        extend_chain(o, at, top);
        if (top->outer + top->chain > MAX_CHAIN)
            return refuse(r, GN_ERROR_LIMIT, at,
                          "operators are nested more than %d deep; split "
                          "the statement",
                          MAX_CHAIN);
    }
    return top == levels || refuse(r, GN_ERROR_FORMAT, top->opener, "this '%s' is never closed",
                                   o->tokens[top->opener].text);
}

static void mark(gn_outline *o, size_t from, size_t to, int marks)
{
    for (size_t at = from; at < to; at++)
        o->marks[at] |= marks;
}

// `how` is GN_MARK_PINNED or GN_MARK_TWINNED.
static void keep_constant(reader *r, size_t from, size_t to, int how)
{
    gn_outline *o = r->o;
    for (size_t at = from; at < to; at++) {
        bool measured = is(o, at + 1, ".") && is(o, at + 2, "length");
        if (is_name(o, at) && !measured && !(o->marks[at] & how))
            g_ptr_array_add(r->pinned_names, GSIZE_TO_POINTER(at));
        o->marks[at] |= how;
    }
}

static void pin(reader *r, size_t from, size_t to)
{
    keep_constant(r, from, to, GN_MARK_PINNED);
}

static size_t pin_sizes(reader *r, size_t at)
{
    size_t end = gn_outline_skip_sizes(r->o, at);
    pin(r, at, end);
    return end;
}

static void follow_pins(reader *r)
{
    uint8_t *marks = r->o->marks;
    while (r->pinned_names->len) {
        size_t at =
            GPOINTER_TO_SIZE(g_ptr_array_steal_index(r->pinned_names, r->pinned_names->len - 1));
        const constant *c = r->meanings[at];
        if (c && c->may_have_twin) {
            marks[at] |= GN_MARK_NAMES_TWIN;
            if (marks[c->name] & GN_MARK_TWINNED)
                continue;
            if (!(marks[c->keyword] & GN_MARK_TWINNED))
                mark(r->o, c->keyword, c->first_name, GN_MARK_TWINNED);
            keep_constant(r, c->name, c->scope_start + 1, GN_MARK_TWINNED);
            marks[c->name] |= GN_MARK_NAMES_TWIN;
        } else if (c && (marks[c->keyword] & GN_MARK_DROPPED)) {
            marks[c->keyword] &= ~GN_MARK_DROPPED;
            pin(r, c->keyword, c->end);
        }
    }
}

// The latest constant of this name whose scope has not ended. Tokens must be asked for in order.
static constant *latest_constant(reader *r, size_t at)
{
    void *name = (void *)r->o->tokens[at].text;
    constant *c = g_hash_table_lookup(r->constants, name);
    while (c && c->scope_end < at)
        g_hash_table_insert(r->constants, name, c = c->namesake);
    return c;
}

static void resolve_name(reader *r, size_t at)
{
    constant *c = is(r->o, at - 1, ".") ? NULL : latest_constant(r, at);
    r->meanings[at] = c && at != c->name && at < c->scope_start ? c->namesake : c;
}

typedef enum scope_kind { GLOBAL, LOCAL, MEMBERS } scope_kind;

typedef struct qualifiers {
    size_t constant; // One past the `const`, or 0.
    bool uniform, input, located;
    bool floats; // The type that follows is float, a vector of them or a matrix.
} qualifiers;

static size_t read_layout(reader *r, size_t at, qualifiers *q)
{
    gn_outline *o = r->o;
    size_t end = o->partner[at + 1] + 1;
    pin(r, at, end);
    mark(o, at, end, GN_MARK_LAYOUT | (is(o, at + 2, "constant_id") ? GN_MARK_DROPPED : 0));
    for (size_t i = at; i < end; i++) {
        o->vulkan_layout |= gn_token_among(&o->tokens[i], "push_constant set constant_id");
        q->located |= is(o, i, "location");
    }
    return end;
}

static size_t read_qualifiers(reader *r, size_t at, qualifiers *q)
{
    const gn_outline *o = r->o;
    for (;;) {
        if (is(o, at, "layout") && is(o, at + 1, "(")) {
            at = read_layout(r, at, q);
            continue;
        }
        bool storage = gn_token_among(&o->tokens[at], "buffer readonly writeonly restrict") &&
                       is_name(o, at + 1) && (is_name(o, at + 2) || is(o, at + 2, "{"));
        if (!storage &&
            !gn_token_among(&o->tokens[at], "const uniform in out varying highp mediump lowp flat "
                                            "smooth noperspective centroid invariant precise"))
            return at;
        q->constant = is(o, at, "const") ? at + 1 : q->constant;
        q->uniform |= is(o, at, "uniform");
        q->input |= is(o, at, "in");
        at++;
    }
}

// The last token of the statement that starts at `at`.
static size_t statement_end(const gn_outline *o, size_t at)
{
    if (is(o, at, "{"))
        return o->partner[at];
    if (is(o, at, "do"))
        return find_end(o, MIN(statement_end(o, at + 1) + 1, o->count), ";");
    if (!is(o, at + 1, "(") || !gn_token_among(&o->tokens[at], "if for while switch"))
        return find_end(o, at, ";");
    size_t end = statement_end(o, o->partner[at + 1] + 1);
    return is(o, at, "if") && is(o, end + 1, "else") ? statement_end(o, end + 2) : end;
}

// What the names of a declaration have in common.
static constant describe_constants(const reader *r, size_t first_name, const qualifiers *q)
{
    size_t end = find_end(r->o, first_name, ";");
    return (constant){q->constant - 1, first_name, end,
                      .may_have_twin = q->floats && !r->loop && is(r->o, end, ";"),
                      .scope_end = r->loop ? statement_end(r->o, r->loop - 1) : r->block_end};
}

static void add_constant(reader *r, const constant *common, size_t name)
{
    constant *c = g_memdup2(common, sizeof *c);
    c->name = name;
    c->scope_start = find_end(r->o, name, ",;");
    c->namesake = latest_constant(r, name);
    g_ptr_array_add(r->all_constants, c);
    g_hash_table_insert(r->constants, (void *)r->o->tokens[name].text, c);
    r->o->marks[c->keyword] |= GN_MARK_DROPPED;
}

static void add_global(gn_outline *o, size_t name)
{
    g_hash_table_insert(o->globals, (void *)o->tokens[name].text,
                        g_memdup2(&o->tokens[name].place, sizeof(gn_place)));
}

// Notes a function by its name and its parameters' types, as they are spelled.
static void read_signature(reader *r, size_t name, size_t opener)
{
    const gn_outline *o = r->o;
    GString *text = g_string_new(o->tokens[name].text);
    for (size_t at = opener + 1; at < o->partner[opener]; at++) {
        at = read_qualifiers(r, at, &(qualifiers){0});
        size_t parameter = gn_outline_skip_sizes(o, MIN(at + 1, o->count));
        for (size_t end = find_end(o, at, ","); at < end; at++)
            if (at != parameter)
                g_string_append_printf(text, " %s", o->tokens[at].text);
    }
    bool has_body =
        is(o, o->partner[opener] + 1, "{") || g_hash_table_lookup(r->signatures, text->str);
    g_hash_table_insert(r->signatures, g_string_free(text, false), GINT_TO_POINTER(has_body));
}

static gboolean lacks_body(G_GNUC_UNUSED void *signature, void *has_body, G_GNUC_UNUSED void *data)
{
    return !has_body;
}

static void read_declarators(reader *r, size_t at, const qualifiers *q, scope_kind scope)
{
    gn_outline *o = r->o;
    size_t first_name = at;
    constant common = {0};
    for (bool more = true; more && is_name(o, at); more = is(o, at++, ",")) {
        size_t name = at;
        if (scope == GLOBAL)
            add_global(o, name);
        at = pin_sizes(r, name + 1);
        if (is(o, at, "(")) {
            for (size_t i = at; i < o->partner[at]; i++)
                i = pin_sizes(r, i);
            read_signature(r, name, at);
            return;
        }
        if (q->constant) {
            common = name == first_name ? describe_constants(r, name, q) : common;
            add_constant(r, &common, name);
        }
        if (scope == LOCAL && is_symbol(o, at, ",;") && !is(o, name + 2, "]"))
            o->marks[name] |= GN_MARK_UNSET;
        at = find_end(o, at, ",;");
        if (q->uniform)
            pin(r, name + 1, at);
    }
}

static bool count_members(reader *r, size_t name, size_t opener)
{
    const gn_outline *o = r->o;
    size_t count = 0, each = 0;
    for (size_t at = opener; at < o->partner[opener] && count <= MAX_MEMBERS; at++) {
        size_t inner = GPOINTER_TO_SIZE(g_hash_table_lookup(r->members, o->tokens[at].text));
        each = MAX(each, inner);
        count += is_symbol(o, at, ",;") ? each + 1 + each / 16 : 0; // The last term bounds depth.
        each = is(o, at, ";") ? 0 : each;
    }
    g_hash_table_insert(r->members, (void *)o->tokens[name].text, GSIZE_TO_POINTER(count));
    return count <= MAX_MEMBERS ||
           refuse(r, GN_ERROR_LIMIT, name, "this struct has too many members, or nests too deeply");
}

static bool is_float_type(const gn_token *name)
{
    return gn_token_among(name, "float vec2 vec3 vec4 mat2 mat3 mat4 mat2x2 mat2x3 mat2x4 mat3x2 "
                                "mat3x3 mat3x4 mat4x2 mat4x3 mat4x4");
}

static bool read_statement(reader *r, size_t at, scope_kind scope)
{
    gn_outline *o = r->o;
    qualifiers q = {0};
    at = read_qualifiers(r, at, &q);
    if (!is_name(o, at) || gn_token_among(&o->tokens[at], "return else do case precision"))
        return true;
    size_t type = at + (is(o, at, "struct") && is_name(o, at + 1));
    q.floats = is_float_type(&o->tokens[type]);
    at = type + 1;
    if (is(o, at, "{")) {
        if (scope == GLOBAL)
            add_global(o, type);
        if (!count_members(r, type, at))
            return false;
        at = o->partner[at] + 1;
    } else if (scope == GLOBAL) {
        const char *text = o->tokens[type].text;
        o->loose_uniform |= q.uniform && !strstr(text, "sampler") && !strstr(text, "texture");
        o->located_input |= q.input && q.located;
    }
    if (is_name(o, gn_outline_skip_sizes(o, at)))
        read_declarators(r, pin_sizes(r, at), &q, scope);
    return g_hash_table_size(o->globals) <= MAX_GLOBALS ||
           refuse(r, GN_ERROR_LIMIT, type, "more than %d globals and functions", MAX_GLOBALS);
}

// The first argument that has to be constant, or 0.
static int constant_argument(const gn_token *callee)
{
    if (gn_token_among(callee, "textureOffset textureProjOffset textureGather "
                               "textureGatherOffsets"))
        return 2;
    if (gn_token_among(callee, "texelFetchOffset textureLodOffset textureProjLodOffset "
                               "textureGatherOffset"))
        return 3;
    return gn_token_among(callee, "textureGradOffset textureProjGradOffset") ? 4 : 0;
}

static void read_arguments(reader *r, size_t callee)
{
    gn_outline *o = r->o;
    int pinned = constant_argument(&o->tokens[callee]);
    int last_pinned = pinned + is(o, callee, "textureGatherOffsets");
    bool floats = is_float_type(&o->tokens[callee]);
    size_t at = callee + 2, end = pinned || floats ? o->partner[callee + 1] : 0;
    for (int argument = 0; at < end; argument++) {
        size_t next = find_end(o, at, ","), number = at + (is(o, at, "-") || is(o, at, "+"));
        if (pinned && argument >= pinned && argument <= last_pinned)
            pin(r, at, next);
        if (floats && number + 1 == next && o->tokens[number].kind == GN_TOKEN_INTEGER)
            o->marks[number] |= GN_MARK_COMPONENT;
        at = next + 1;
    }
}

static scope_kind scope_opened(const gn_outline *o, size_t brace, scope_kind outer)
{
    if (is(o, brace - 1, "struct") || is(o, brace - 2, "struct"))
        return MEMBERS;
    return outer == LOCAL || is(o, brace - 1, ")") ? LOCAL : MEMBERS;
}

static bool read_statements(reader *r)
{
    gn_outline *o = r->o;
    scope_kind scopes[MAX_BRACKETS + 1] = {GLOBAL}, *top = scopes;
    size_t ends[MAX_BRACKETS + 1] = {o->count};
    for (size_t at = 0; at < o->count; at++) {
        r->block_end = ends[top - scopes];
        r->loop = is(o, at - 1, "(") && is(o, at - 2, "for") ? at - 1 : 0;
        bool starts = at == 0 || is_symbol(o, at - 1, ";{}:") || r->loop;
        if (starts && !read_statement(r, at, *top))
            return false;
        if (is_name(o, at))
            resolve_name(r, at);
        if (is(o, at, "{")) {
            top[1] = scope_opened(o, at, *top);
            ends[++top - scopes] = o->partner[at];
        } else if (is(o, at, "}")) {
            top--;
        } else if (is(o, at, "case")) {
            pin(r, at, find_end(o, at, ":;"));
        } else if (is_name(o, at) && is(o, at + 1, "(")) {
            read_arguments(r, at);
        } else if (is_name(o, at) && is(o, gn_outline_skip_sizes(o, at + 1), "(")) {
            pin_sizes(r, at + 1); // An array's constructor.
        }
    }
    return true;
}

static bool computes_floats(const gn_token *callee)
{
    return is_float_type(callee) ||
           gn_token_among(callee,
                          "radians degrees sin cos tan asin acos atan sinh cosh tanh asinh "
                          "acosh atanh pow exp log exp2 log2 sqrt inversesqrt floor ceil "
                          "trunc round roundEven fract mod mix step smoothstep clamp fma "
                          "length distance dot cross normalize reflect refract faceforward");
}

// Marks the integers in calls that compute floats, and in divisors and shift counts.
static void defer_integers(gn_outline *o)
{
    for (size_t at = 0, until = 0; at < o->count; at++) {
        const gn_token *token = &o->tokens[at];
        if (token->kind == GN_TOKEN_INTEGER && at <= until) {
            o->marks[at] |= GN_MARK_DEFERRED;
        } else if (is(o, at, "[")) {
            at = o->partner[at];
        } else if (is_name(o, at) ? is(o, at + 1, "(") && computes_floats(token)
                                  : is_symbol(o, at, "/%") || is(o, at, "<<") || is(o, at, ">>")) {
            size_t operand = at + 1 + is_symbol(o, at + 1, "+-");
            size_t end = is(o, operand, "(") ? o->partner[operand] : operand;
            until = MAX(until, end);
        }
    }
}

// glslang searches all the different integers for each one that it meets.
static bool count_integers(const reader *r)
{
    const gn_outline *o = r->o;
    g_autoptr(GHashTable) different = g_hash_table_new(NULL, NULL);
    int64_t steps = 0;
    for (size_t at = 0; at < o->count; at++) {
        if (o->tokens[at].kind != GN_TOKEN_INTEGER || (o->marks[at] & GN_MARK_COMPONENT))
            continue;
        g_hash_table_add(different, (void *)o->tokens[at].text);
        if ((steps += g_hash_table_size(different)) > (int64_t)MAX_INTEGERS * MAX_INTEGERS / 2)
            return refuse(r, GN_ERROR_LIMIT, at,
                          "too many different integers; the limit is about %d. "
                          "Put the data in a texture",
                          MAX_INTEGERS);
    }
    return true;
}

bool gn_outline_read(gn_outline *outline, const gn_sources *sources, GArray *tokens, gn_error *err)
{
    g_array_append_vals(tokens, &(gn_token){"", .kind = GN_TOKEN_END}, 1);
    *outline = (gn_outline){
        .tokens = gn_token_at(tokens, 0),
        .count = tokens->len - 1,
        .partner = g_new0(uint32_t, tokens->len),
        .marks = g_new0(uint8_t, tokens->len),
        .globals = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_autoptr(GHashTable) constants = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) all_constants = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) pinned_names = g_ptr_array_new();
    g_autoptr(GHashTable) signatures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree constant **meanings = g_new0(constant *, tokens->len);
    reader r = {outline, sources,    constants, all_constants,       pinned_names,
                members, signatures, err,       .meanings = meanings};
    if (!match_brackets(&r) || !read_statements(&r) || !count_integers(&r))
        return false;
    follow_pins(&r);
    defer_integers(outline);
    outline->lone_prototype = g_hash_table_foreach_remove(signatures, lacks_body, NULL) > 0;
    return true;
}

void gn_outline_clear(gn_outline *outline)
{
    g_clear_pointer(&outline->partner, g_free);
    g_clear_pointer(&outline->marks, g_free);
    g_clear_pointer(&outline->globals, g_hash_table_unref);
}
