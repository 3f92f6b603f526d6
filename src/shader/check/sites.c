#include "shader/check/sites.h"

typedef struct finder {
    gn_sites *sites;
    const gn_shader_state *state;
    GHashTable *known;   // The first site of each line, operation and reason.
    GHashTable *allowed; // A bit for each kind, by line_key().
} finder;

const char *gn_shader_fault_name(gn_shader_fault kind)
{
    static const char *const names[] = {"nan",       "infinity", "uninitialized",
                                        "undefined", "index",    "note"};
    return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : "?";
}

// Comments that accept findings

static char *line_key(const char *file, int line)
{
    return g_strdup_printf("%d %s", line, file);
}

// The kinds that a text begins with, between commas or spaces.
static unsigned read_kinds(const char *text)
{
    g_auto(GStrv) words = g_regex_split_simple("[, \t]+|(?=[^a-z, \t])", text, G_REGEX_RAW, 0);
    unsigned kinds = 0;
    for (char **word = words; *word; word++) {
        gn_shader_fault kind = 0;
        while (kind <= GN_SHADER_NOTE && !g_str_equal(*word, gn_shader_fault_name(kind)))
            kind++;
        if (kind > GN_SHADER_NOTE)
            break;
        kinds |= 1u << kind;
    }
    return kinds;
}

// A comment on a line of its own speaks of the next.
static bool read_comments(const finder *f, const gn_source_file *file, gn_error *err)
{
    if (!strstr(file->text, "gnomon:"))
        return true;
    g_autoptr(GRegex) comment =
        g_regex_new("(\\A\\s*)?/[/*]\\s*gnomon:\\s*allow\\b\\s*(.{0,200})", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", file->text, G_REGEX_RAW, 0);
    unsigned carried = 0;
    for (int i = 0; lines[i]; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        unsigned kinds = 0;
        int alone = -1;
        if (g_regex_match(comment, lines[i], 0, &match)) {
            g_autofree char *words = g_match_info_fetch(match, 2);
            g_match_info_fetch_pos(match, 1, &alone, NULL);
            if (!(kinds = read_kinds(words)))
                return gn_fail(err, GN_ERROR_FORMAT,
                               "%s:%d: 'gnomon: allow' takes nan, infinity, uninitialized, "
                               "undefined, index or note",
                               file->name, i + 1);
        }
        if (kinds | carried)
            g_hash_table_insert(f->allowed, line_key(file->name, i + 1),
                                GUINT_TO_POINTER(kinds | carried));
        carried = alone < 0 ? 0 : kinds | carried;
    }
    return true;
}

// All the reads of one variable are one finding, so a comment on any accepts them all.
static void accept_sites(const finder *f, unsigned tolerated)
{
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    for (guint i = GN_CAUSES; g_hash_table_size(f->allowed) && i < f->sites->all->len; i++) {
        gn_site *site = gn_site_at(f->sites, i);
        g_autofree char *key = line_key(site->finding.file, site->finding.line);
        site->finding.accepted =
            GPOINTER_TO_UINT(g_hash_table_lookup(f->allowed, key)) >> site->finding.kind & 1;
        if (site->finding.accepted && site->variable)
            g_hash_table_add(variables, (void *)site->variable);
    }
    for (guint i = GN_CAUSES; i < f->sites->all->len; i++) {
        gn_site *site = gn_site_at(f->sites, i);
        site->finding.accepted |= g_hash_table_contains(variables, site->variable);
        site->fails = !site->finding.accepted &&
                      !((tolerated | 1u << GN_SHADER_NOTE) >> site->finding.kind & 1);
    }
}

// Sites

// Gives the sites their origin, unless it has them already. Returns the first.
static uint32_t add_sites(const finder *f, const gn_origin *origin, gn_site *sites, size_t count)
{
    const gn_module *m = f->state->module;
    char *key = g_strdup_printf("%u:%u %s %s", origin->place.file, origin->place.line,
                                origin->operation ? origin->operation : "", sites->finding.reason);
    const uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(f->known, key));
    const uint32_t first = known ? known : f->sites->all->len;
    g_hash_table_insert(f->known, key, GUINT_TO_POINTER(first));
    for (gn_site *site = sites; !known && site < sites + count; site++) {
        site->finding.file = gn_sources_file(&m->source.sources, origin->place.file)->name;
        site->finding.line = (int)origin->place.line;
        site->finding.operation = origin->operation;
        g_array_append_vals(f->sites->all, site, 1);
    }
    return first;
}

static uint32_t add_arithmetic(const finder *f, const gn_origin *origin)
{
    gn_site sites[GN_ARITHMETIC_SITES] = {
        {{GN_SHADER_NAN, .reason = "the result is not a number"}},
        {{GN_SHADER_INFINITY, .reason = "the result is infinite"}, .can_be_absorbed = true},
        {{GN_SHADER_NOTE, .reason = "the result is infinite, which a later operation absorbs"}},
    };
    return add_sites(f, origin, sites, GN_ARITHMETIC_SITES);
}

static uint32_t add_uniform(const finder *f, uint32_t input)
{
    gn_origin origin = {0};
    g_autofree char *name = gn_unset_uniform(f->state, input, &origin.place);
    if (!name)
        return 0;
    g_autofree char *text = g_strdup_printf("`%s` was not set, and is 0", name);
    const char *reason = g_string_chunk_insert_const(f->sites->program->strings, text);
    origin.operation = g_string_chunk_insert_const(f->sites->program->strings, name);
    gn_site sites[GN_UNIFORM_SITES] = {
        {{GN_SHADER_NOTE, .reason = reason}},
        {{GN_SHADER_UNINITIALIZED, .reason = reason}, .can_be_absorbed = true},
    };
    return add_sites(f, &origin, sites, GN_UNIFORM_SITES);
}

static uint32_t add_instruction(const finder *f, const gn_instr *instr)
{
    const gn_origin *origin = &f->sites->program->origins[instr->origin];
    gn_site site = {{origin->fault, .reason = origin->reason}};
    switch (instr->op) {
    case GN_OP_INPUT: return add_uniform(f, instr->imm);
    case GN_OP_FLAG: return add_sites(f, origin, &site, 1);
    case GN_OP_READ:
        site = (gn_site){{GN_SHADER_UNINITIALIZED, .reason = "it is read before it has a value"},
                         instr->imm ? &f->state->module->ids[instr->imm] : NULL};
        return add_sites(f, origin, &site, 1);
    default: return instr->op < GN_OP_LESS && !origin->quiet ? add_arithmetic(f, origin) : 0;
    }
}

bool gn_sites_find(gn_sites *sites, gn_shader_state *state, gn_lowering how, unsigned tolerated,
                   gn_error *err)
{
    how.checking = true;
    const gn_variant *variant = gn_state_pixel_variant(state, how, err);
    *sites = (gn_sites){0};
    if (!variant)
        return false;
    const gn_program *program = variant->program;
    *sites =
        (gn_sites){program, g_array_set_size(g_array_new(false, true, sizeof(gn_site)), GN_CAUSES),
                   g_new0(uint32_t, program->length)};
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) allowed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const finder f = {sites, state, known, allowed};
    for (uint32_t file = 0; file < program->sources->files->len; file++)
        if (!read_comments(&f, gn_sources_file(program->sources, file), err))
            return false;
    for (uint32_t at = 0; at < program->length; at++)
        sites->first[at] = add_instruction(&f, &program->code[at]);
    sites->output = add_arithmetic(&f, &program->origins[program->output_origin]);
    accept_sites(&f, tolerated);
    return true;
}

void gn_sites_clear(gn_sites *sites)
{
    g_clear_pointer(&sites->all, g_array_unref);
    g_clear_pointer(&sites->first, g_free);
}
