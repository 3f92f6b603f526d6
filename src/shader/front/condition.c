// The integer expressions of #if and #line.
#include "shader/front/preprocess.h"

enum { MAX_DEPTH = 256 };

typedef struct parser {
    gn_preprocessor *pp;
    const gn_token *next; // The last is a GN_TOKEN_END.
    int depth;
    int unused; // Inside an operand that && or || skips.
} parser;

static int precedence(const gn_token *token)
{
    static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                         "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        if (gn_token_among(token, levels[i]))
            return (int)i + 1;
    return 0;
}

static int64_t apply(const char *op, int64_t a, int64_t b)
{
    switch (op[0]) {
    case '|': return op[1] ? a || b : a | b;
    case '&': return op[1] ? a && b : a & b;
    case '^': return a ^ b;
    case '=': return a == b;
    case '!': return a != b;
    case '<': return op[1] == '<' ? a * ((int64_t)1 << (b & 31)) : op[1] ? a <= b : a < b;
    case '>': return op[1] == '>' ? a >> (b & 31) : op[1] ? a >= b : a > b;
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b ? a / b : 0;
    default: return b ? a % b : 0;
    }
}

static bool parse(parser *p, int level, int32_t *value);

static bool parse_integer(parser *p, const gn_token *token, int32_t *value)
{
    char *suffix;
    *value = (int32_t)g_ascii_strtoull(token->text, &suffix, 0);
    if (*suffix && g_ascii_strcasecmp(suffix, "u") != 0)
        return gn_pp_fail(p->pp, token, "'%s' is not a number", token->text);
    return true;
}

static bool parse_operand(parser *p, int32_t *value)
{
    const gn_token *token = p->next;
    if (token->kind == GN_TOKEN_END)
        return gn_pp_fail(p->pp, token, "the expression ends too early");
    p->next++;
    *value = 0;
    if (token->kind == GN_TOKEN_NAME)
        return true;
    if (token->kind == GN_TOKEN_INTEGER)
        return parse_integer(p, token, value);
    if (gn_token_is(token, "(")) {
        if (!parse(p, 0, value))
            return false;
        return gn_token_is(p->next++, ")") || gn_pp_fail(p->pp, token, "a ')' is missing");
    }
    if (!gn_token_among(token, "+ - ~ !"))
        return gn_pp_fail(p->pp, token, "'%s' has no place in a directive's integer expression",
                          token->text);
    if (!parse(p, INT_MAX, value))
        return false;
    switch (token->text[0]) {
    case '-': *value = (int32_t)(0 - (uint32_t)*value); break;
    case '~': *value = ~*value; break;
    case '!': *value = !*value; break;
    }
    return true;
}

// Reads operators that bind more tightly than `level`.
static bool parse(parser *p, int level, int32_t *value)
{
    if (++p->depth > MAX_DEPTH)
        return gn_pp_fail(p->pp, p->next, "the expression is nested more than %d deep", MAX_DEPTH);
    if (!parse_operand(p, value))
        return false;
    while (precedence(p->next) > level) {
        const gn_token *op = p->next++;
        bool skipped = gn_token_is(op, *value ? "||" : "&&");
        int32_t right;
        p->unused += skipped;
        if (!parse(p, precedence(op), &right))
            return false;
        p->unused -= skipped;
        if (!right && !p->unused && gn_token_among(op, "/ %"))
            return gn_pp_fail(p->pp, op, "division by zero");
        *value = (int32_t)apply(op->text, *value, right);
    }
    p->depth--;
    return true;
}

bool gn_pp_evaluate(gn_preprocessor *pp, const gn_token *name, size_t count, int32_t *values,
                    int capacity)
{
    g_autoptr(GArray) tokens = gn_tokens_new();
    if (!gn_pp_expand(pp, name + 1, count, true, tokens))
        return false;
    gn_token end = {"", name->place, .kind = GN_TOKEN_END};
    g_array_append_val(tokens, end);
    parser p = {pp, gn_token_at(tokens, 0)};
    for (int i = 0; i < capacity; i++) {
        if (!parse(&p, 0, &values[i]))
            return false;
        if (p.next->kind == GN_TOKEN_END)
            return true;
    }
    return gn_pp_fail(pp, name, "unexpected '%s' in #%s", p.next->text, name->text);
}
