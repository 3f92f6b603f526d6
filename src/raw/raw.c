#include "raw/raw.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/locale.h"
#include "base/parallel.h"

const gn_option_group gn_raw_rule_options = {
    "Verdicts",
    (const gn_option[]){
        {"highlight-percentile", GN_OPTION_REAL, "PERCENT", "99.99",
         "Headroom is measured at this percentile of the photosites", 0, 100,
         .to = GN_MEMBER(gn_raw_rules, highlight_percentile)},
        {"max-clipped", GN_OPTION_REAL, "PERCENT", "1",
         "Overexposed: more of a channel's photosites clip", 0, 100,
         .to = GN_MEMBER(gn_raw_rules, max_clipped)},
        {"max-headroom", GN_OPTION_REAL, "STOPS", "3", "Underexposed: there is more headroom", 0,
         100, .to = GN_MEMBER(gn_raw_rules, max_headroom)},
        {0},
    },
};

gn_raw_rules gn_raw_rules_of(const gn_options *options)
{
    gn_raw_rules rules;
    gn_options_fill(options, &gn_raw_rule_options, &rules);
    return rules;
}

const char *gn_white_source_name(gn_white_source source)
{
    return (const char *[]){"declared", "plateau", "user", "guess"}[source];
}

const char *gn_verdict_name(gn_verdict verdict)
{
    return (const char *[]){"ok", "overexposed", "underexposed"}[verdict];
}

const gn_option_group gn_raw_level_options = {
    "Levels (one value, or one for each channel)",
    (const gn_option[]){
        {"black", GN_OPTION_TEXT, "LEVEL[,...]", .help = "In place of the file's",
         .numbers = {1, GN_RAW_MAX_CHANNELS}, .to = GN_MEMBER(gn_raw_levels, black)},
        {"white", GN_OPTION_TEXT, "LEVEL[,...]", .help = "In place of the file's, or of a plateau",
         .numbers = {1, GN_RAW_MAX_CHANNELS}, .to = GN_MEMBER(gn_raw_levels, white)},
        {0},
    },
};

static bool choose_levels(const char *option, double *levels, const double **chosen, gn_error *err)
{
    if (isnan(levels[0]))
        return true;
    if (!isnan(levels[1]) && isnan(levels[2]))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("%s") " takes one number, or one for each channel as in 512,510,512",
                       option);
    for (size_t c = 1; c < GN_RAW_MAX_CHANNELS; c++)
        if (isnan(levels[c]))
            levels[c] = levels[c > 1];
    *chosen = levels;
    return true;
}

bool gn_raw_levels_of(const gn_options *options, gn_raw_levels *levels, gn_raw_params *params,
                      gn_error *err)
{
    gn_options_fill(options, &gn_raw_level_options, levels);
    return choose_levels("black", levels->black, &params->black, err) &&
           choose_levels("white", levels->white, &params->white, err);
}

bool gn_raw_is_named(const char *path)
{
    static const char *const extensions[] = {
        "3fr", "ari", "arq", "arw", "bay", "cap", "cr2", "cr3", "crw", "cs1", "dcr",
        "dcs", "dng", "drf", "eip", "erf", "fff", "gpr", "iiq", "k25", "kdc", "mdc",
        "mef", "mos", "mrw", "nef", "nrw", "orf", "ori", "pef", "ptx", "pxn", "raf",
        "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f", NULL,
    };
    const char *dot = strrchr(path, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(extensions, extension);
}

gn_raw *gn_raw_open(const char *path, const gn_raw_params *params, gn_error *err)
{
    static const gn_raw_params defaults;
    params = params ? params : &defaults;
    gn_raw *raw = g_new0(gn_raw, 1);
    raw->path = g_strdup(path);
    raw->workers = gn_workers(params->workers);
    raw->isa = gn_isa_best();
    raw->kernels = GN_ISA_PICK(gn_mosaic, raw->isa);
    if (gn_raw_unpack(raw, err) &&
        (gn_raw_find_levels(raw, params, err) || gn_fail_in(err, "%s", path)))
        return raw;
    gn_raw_close(raw);
    return NULL;
}

void gn_raw_close(gn_raw *raw)
{
    if (!raw)
        return;
    gn_raw_release_unpacker(raw);
    for (int k = 0; k < raw->kind_count; k++)
        free(raw->kinds[k].codes);
    free(raw->mosaic.sites.black);
    g_free(raw->path);
    g_free(raw);
}

bool gn_raw_analyse(const gn_raw *raw, gn_device *device, const gn_raw_rules *rules,
                    gn_raw_report *report, gn_error *err)
{
    const gn_raw_rules chosen = rules ? *rules : gn_raw_rules_of(NULL);
    *report = raw->report;
    gn_raw_judge(raw, &chosen, report);
    return (gn_raw_sharpness(raw, &report->sharpness, err) &&
            (!device || gn_mosaic_count(device, &raw->mosaic.p, raw->mosaic.data, raw->sites,
                                        &report->histogram, err))) ||
           gn_fail_in(err, "%s", raw->path);
}

const char *gn_raw_describe_settings(const gn_raw_report *report, char text[64])
{
    GN_IN_C_LOCALE;
    g_autoptr(GString) parts = g_string_new(NULL);
    if (report->iso > 0)
        g_string_append_printf(parts, ", ISO %.0f", report->iso);
    if (report->shutter > 0.26)
        g_string_append_printf(parts, ", %.4g s", round(report->shutter * 10) / 10);
    else if (report->shutter > 0)
        g_string_append_printf(parts, ", 1/%.0f s", 1 / report->shutter);
    if (report->aperture > 0)
        g_string_append_printf(parts, ", f/%.2g", report->aperture);
    g_strlcpy(text, parts->str + MIN(parts->len, 2), 64);
    return text;
}
