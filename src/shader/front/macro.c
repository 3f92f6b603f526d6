// Macro expansion.
#include "shader/front/preprocess.h"

enum { MAX_WORK = 8 * GN_MAX_TOKENS, MAX_ARGUMENT_DEPTH = 200 };

// Tokens yet to be read, the next one last. A GN_TOKEN_END closes the macro that it names.
typedef struct expansion {
    gn_preprocessor *pp;
    GArray *stack;
    const gn_token *rest, *end; // Read once the stack is empty.
    uint32_t line;              // Of the last token that was read from there.
} expansion;

bool gn_pp_spend(gn_preprocessor *pp, const gn_token *at, size_t tokens)
{
    pp->work += (int64_t)tokens;
    if (pp->work > MAX_WORK || pp->output->len > GN_MAX_TOKENS)
        return gn_fail_at(pp->err, GN_ERROR_LIMIT, pp->sources, at->place,
                          "macros and includes expand to more than %d tokens", GN_MAX_TOKENS);
    return true;
}

gn_token gn_pp_integer(gn_preprocessor *pp, gn_place place, int value)
{
    char text[16];
    g_snprintf(text, sizeof text, "%d", value);
    return (gn_token){gn_intern(pp->sources, text), place, place, .kind = GN_TOKEN_INTEGER};
}

bool gn_pp_is_defined(const gn_preprocessor *pp, const gn_token *name)
{
    return g_hash_table_contains(pp->macros, name->text) ||
           gn_token_among(name, "__LINE__ __FILE__");
}

static const gn_token *peek(expansion *e)
{
    for (; e->stack->len; e->stack->len--) {
        const gn_token *top = gn_token_at(e->stack, e->stack->len - 1);
        if (top->kind != GN_TOKEN_END)
            return top;
        ((gn_macro *)g_hash_table_lookup(e->pp->macros, top->text))->expanding = false;
    }
    return e->rest < e->end ? e->rest : NULL;
}

static bool take(expansion *e, gn_token *token)
{
    const gn_token *next = peek(e);
    if (!next)
        return false;
    *token = *next;
    if (e->stack->len)
        e->stack->len--;
    else
        e->line = e->rest++->place.line;
    return true;
}

static bool take_if(expansion *e, const char *text)
{
    gn_token token;
    const gn_token *next = peek(e);
    return next && gn_token_is(next, text) && take(e, &token);
}

// Reads from after the opening parenthesis to the closing one.
static bool take_arguments(expansion *e, const gn_token *name, const gn_macro *macro,
                           GPtrArray *arguments)
{
    GArray *argument = gn_tokens_new();
    g_ptr_array_add(arguments, argument);
    gn_token token;
    for (int depth = 0;;) {
        if (!take(e, &token))
            return gn_pp_fail(e->pp, name, "the arguments of '%s' never end", name->text);
        if (!gn_pp_spend(e->pp, name, 4))
            return false;
        depth += gn_token_is(&token, "(") - gn_token_is(&token, ")");
        if (depth < 0)
            break;
        if (depth > 0 || !gn_token_is(&token, ","))
            g_array_append_val(argument, token);
        else if (arguments->len >= macro->parameters->len)
            return gn_pp_fail(e->pp, name, "macro '%s' has too many arguments", name->text);
        else
            g_ptr_array_add(arguments, argument = gn_tokens_new());
    }
    guint given = macro->parameters->len == 0 && argument->len == 0 ? 0 : arguments->len;
    if (given != macro->parameters->len)
        return gn_pp_fail(e->pp, name, "macro '%s' takes %u arguments, not %u", name->text,
                          macro->parameters->len, given);
    return true;
}

static bool paste(gn_preprocessor *pp, gn_token *left, const gn_token *right)
{
    g_autofree char *text = g_strconcat(left->text, right->text, NULL);
    if (!gn_pp_spend(pp, left, strlen(text)))
        return false;
    g_autoptr(GArray) tokens = gn_tokenise(pp->sources, left->place.file, text, NULL);
    if (!tokens || tokens->len != 2)
        return gn_pp_fail(pp, left, "## makes '%.80s', which is not one token", text);
    *left = (gn_token){gn_token_at(tokens, 0)->text, left->place, left->place,
                       .kind = gn_token_at(tokens, 0)->kind};
    return true;
}

static bool expand_argument(gn_preprocessor *pp, const gn_token *name, const GArray *argument,
                            GArray *output)
{
    if (pp->argument_depth >= MAX_ARGUMENT_DEPTH)
        return gn_fail_at(pp->err, GN_ERROR_LIMIT, pp->sources, name->place,
                          "macros are nested more than %d deep", MAX_ARGUMENT_DEPTH);
    pp->argument_depth++;
    bool ok =
        !argument->len || gn_pp_expand(pp, gn_token_at(argument, 0), argument->len, false, output);
    pp->argument_depth--;
    return ok;
}

static bool is_paste(const GArray *body, size_t index)
{
    return index < body->len && gn_token_is(gn_token_at(body, index), "##");
}

static bool substitute(gn_preprocessor *pp, const gn_token *name, const gn_macro *macro,
                       const GPtrArray *arguments, GArray *output)
{
    size_t operand = 0; // Where the left operand of a paste begins.
    for (size_t i = 0; i < macro->body->len; i++) {
        if (is_paste(macro->body, i))
            continue;
        gn_token token = *gn_token_at(macro->body, i);
        token.place = name->place;
        bool pasted = i > 0 && is_paste(macro->body, i - 1);
        guint start = output->len, parameter;
        if (!macro->parameters || !g_ptr_array_find(macro->parameters, token.text, &parameter)) {
            g_array_append_val(output, token);
        } else {
            const GArray *argument = arguments->pdata[parameter];
            if (pasted || is_paste(macro->body, i + 1))
                g_array_append_vals(output, argument->data, argument->len);
            else if (!expand_argument(pp, name, argument, output))
                return false;
        }
        if (!gn_pp_spend(pp, name, 2 * (output->len - start) + 1))
            return false;
        if (!pasted) {
            operand = start;
        } else if (operand < start && start < output->len) {
            if (!paste(pp, gn_token_at(output, start - 1), gn_token_at(output, start)))
                return false;
            g_array_remove_index(output, start);
        }
    }
    return true;
}

static bool open_macro(expansion *e, const gn_token *name, gn_macro *macro)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) body = gn_tokens_new();
    if ((macro->parameters && !take_arguments(e, name, macro, arguments)) ||
        !substitute(e->pp, name, macro, arguments, body))
        return false;
    gn_token closer = {.text = name->text, .kind = GN_TOKEN_END};
    g_array_append_val(e->stack, closer);
    for (size_t i = body->len; i--;)
        g_array_append_vals(e->stack, gn_token_at(body, i), 1);
    macro->expanding = true;
    return gn_pp_spend(e->pp, name, 1);
}

static bool take_defined(expansion *e, gn_token *token)
{
    bool bracketed = take_if(e, "(");
    gn_token name;
    if (!take(e, &name) || name.kind != GN_TOKEN_NAME || (bracketed && !take_if(e, ")")))
        return gn_pp_fail(e->pp, token, "'defined' needs a name");
    *token = gn_pp_integer(e->pp, token->place, gn_pp_is_defined(e->pp, &name));
    return true;
}

bool gn_pp_expand(gn_preprocessor *pp, const gn_token *tokens, size_t count, bool condition,
                  GArray *output)
{
    g_autoptr(GArray) stack = gn_tokens_new();
    expansion e = {pp, stack, tokens, tokens + count};
    for (gn_token token; take(&e, &token);) {
        gn_macro *macro = token.kind == GN_TOKEN_NAME && !token.final
                              ? g_hash_table_lookup(pp->macros, token.text)
                              : NULL;
        if (condition && gn_token_is(&token, "defined")) {
            if (!take_defined(&e, &token))
                return false;
        } else if (macro && macro->expanding) {
            token.final = true;
        } else if (macro && (!macro->parameters || take_if(&e, "("))) {
            if (!open_macro(&e, &token, macro))
                return false;
            continue;
        } else if (gn_token_is(&token, "__LINE__")) {
            token = gn_pp_integer(pp, token.place, (int)(e.line + pp->line_shift));
        } else if (gn_token_is(&token, "__FILE__")) {
            token = gn_pp_integer(pp, token.place, pp->file_number);
        }
        g_array_append_val(output, token);
    }
    return true;
}
