#include "shader/check/findings.h"

typedef bool likeness(const gn_site *a, const gn_site *b);

static bool same_operation(const gn_site *a, const gn_site *b)
{
    const gn_shader_finding *p = &a->finding, *q = &b->finding;
    return p->line == q->line && g_str_equal(p->file, q->file) &&
           g_strcmp0(p->operation, q->operation) == 0;
}

static bool same_variable(const gn_site *a, const gn_site *b)
{
    return a->variable && a->variable == b->variable;
}

bool gn_same_site(const gn_site *a, const gn_site *b)
{
    return same_operation(a, b) && a->finding.kind == b->finding.kind &&
           g_str_equal(a->finding.reason, b->finding.reason);
}

void gn_findings_add(GArray *found, const gn_site *site)
{
    for (guint i = 0; i < found->len; i++)
        if (gn_same_site(&g_array_index(found, gn_site, i), site))
            return;
    g_array_append_vals(found, site, 1);
}

// Which of the findings with one cause speaks for them: the lowest. An operation that is undefined
// explains the infinity that it gives.
static int rank_of(const gn_site *site)
{
    const gn_shader_finding *f = &site->finding;
    const int standing = site->fails ? 0 : f->kind == GN_SHADER_NOTE ? 3 : f->accepted ? 2 : 1;
    return 2 * standing + (f->kind == GN_SHADER_INFINITY);
}

static void keep_one(GArray *found, likeness *alike)
{
    gn_site *sites = (gn_site *)found->data;
    guint kept = 0;
    for (guint i = 0; i < found->len; i++) {
        guint first = 0;
        while (first < kept && !alike(&sites[first], &sites[i]))
            first++;
        if (first == kept || rank_of(&sites[i]) < rank_of(&sites[first]))
            sites[first] = sites[i];
        kept += first == kept;
    }
    found->len = kept;
}

static int by_line(const void *a, const void *b)
{
    const gn_shader_finding *p = a, *q = b;
    int by_file = strcmp(p->file, q->file);
    return by_file ? by_file : p->line - q->line;
}

// A variable is blamed where the program first reads it, which is the order of `found`.
void gn_findings_report(GArray *found, gn_shader_report *report)
{
    keep_one(found, same_variable);
    keep_one(found, same_operation);
    g_array_sort(found, by_line);
    report->count = found->len;
    report->findings = g_new(gn_shader_finding, found->len);
    for (guint i = 0; i < found->len; i++)
        report->findings[i] = g_array_index(found, gn_site, i).finding;
}

void gn_shader_report_free(gn_shader_report *report)
{
    g_free(report->findings);
    gn_image_free(&report->map);
    *report = (gn_shader_report){0};
}
