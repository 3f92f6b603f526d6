#include "stats_print.h"

#include <math.h>
#include <string.h>

enum { CHART_ROWS = 6, CHANNEL_CHART_ROWS = 3, LISTED_SERIES = 8 };

const char stats_csv_header[] = "file,plane,channel,type,shape,count,nonfinite,min,max,window_low,"
                                "window_high,limit_low,limit_high,mean,std,saturated\n";

static char *shape_text(const int64_t *shape, int axes, const char *times)
{
    GString *text = g_string_new(axes ? "" : "1");
    for (int i = 0; i < axes; i++)
        g_string_append_printf(text, "%s%lld", i ? times : "", (long long)shape[i]);
    return g_string_free(text, false);
}

static json_t *json_sample(const stats_result *r, double value)
{
    return r->info->whole && value == floor(value) ? json_integer((json_int_t)value)
                                                   : json_real(value);
}

static json_t *json_summary(const stats_result *r, const gn_summary *s)
{
    json_t *object = json_pack(
        "{so ss so sI sI so so so s[ff] s[oo]}", "file", cli_json_text(r->path), "type",
        r->info->type_name, "shape",
        cli_json_counts((const uint64_t *)r->info->shape, r->info->axes), "count",
        (json_int_t)s->count, "nonfinite", (json_int_t)s->nonfinite, "min",
        json_sample(r, s->axis.range.low), "max", json_sample(r, s->axis.range.high), "histogram",
        cli_json_counts(s->bins, GN_BINS), "window", s->window.low, s->window.high, "limits",
        json_sample(r, s->limits.low), json_sample(r, s->limits.high));
    json_object_update_new(object,
                           json_pack("{so so sI ss}", "mean", cli_json_real(s->mean), "std",
                                     cli_json_real(s->std), "saturated", (json_int_t)s->saturated,
                                     "axes", r->info->axis_names));
    if (r->plane != GN_ALL_PLANES)
        json_object_set_new(object, "plane", json_integer(r->plane));
    return object;
}

static json_t *json_series(const stats_result *r)
{
    json_t *list = json_array();
    for (int i = 0; i < r->info->series; i++) {
        const gn_stack_series *s = gn_stack_get_series(r->stack, i);
        json_array_append_new(
            list, json_pack("{si so ss so ss sb}", r->info->has_hdus ? "hdu" : "number", s->number,
                            "name", cli_json_text(s->name), "type", s->type_name, "shape",
                            cli_json_counts((const uint64_t *)s->shape, s->axes), "axes",
                            s->axis_names, "measured", s->chosen));
    }
    return list;
}

static void print_json(GString *text, const stats_result *r)
{
    json_t *object = json_summary(r, &r->summary->all);
    json_object_set_new(object, "planes", json_integer(r->info->planes));
    if (r->info->inverted)
        json_object_set_new(object, "inverted", json_true());
    if (r->info->series > 1 && r->plane <= 0)
        json_object_set_new(object, "series", json_series(r));
    if (r->info->channels > 1) {
        json_t *channels = json_array();
        for (int c = 0; c < r->info->channels; c++) {
            json_t *channel = json_summary(r, &r->summary->channels[c]);
            json_object_set_new(channel, "name", cli_json_text(r->info->channel_names[c]));
            json_array_append_new(channels, channel);
        }
        json_object_set_new(object, "channels", channels);
    }
    const gn_display_totals *d = r->summary->display;
    if (d)
        json_object_set_new(
            object, "display",
            json_pack("{so so so so sI sI}", "red", cli_json_counts(d->red, GN_BINS), "green",
                      cli_json_counts(d->green, GN_BINS), "blue", cli_json_counts(d->blue, GN_BINS),
                      "luma", cli_json_counts(d->luma, GN_BINS), "clipped", (json_int_t)d->clipped,
                      "black", (json_int_t)d->black));
    cli_add_json(text, object);
}

static void print_row(GString *text, const stats_result *r, const char *channel,
                      const gn_summary *s)
{
    g_autofree char *shape = shape_text(r->info->shape, r->info->axes, "x");
    cli_add_csv_text(text, r->path);
    cli_add_csv_numbers(text, (double[]){r->plane == GN_ALL_PLANES ? NAN : (double)r->plane}, 1);
    cli_add_csv_text(text, channel);
    cli_add_csv_text(text, r->info->type_name);
    cli_add_csv_text(text, shape);
    const double numbers[] = {(double)s->count,
                              (double)s->nonfinite,
                              s->axis.range.low,
                              s->axis.range.high,
                              s->window.low,
                              s->window.high,
                              s->limits.low,
                              s->limits.high,
                              s->mean,
                              s->std,
                              (double)s->saturated};
    cli_add_csv_numbers(text, numbers, G_N_ELEMENTS(numbers));
    cli_end_csv(text);
}

static int digits_of(const gn_stack_info *info)
{
    return info->whole ? 16 : info->type == GN_F16 ? 5 : info->type == GN_F32 ? 7 : 12;
}

static void print_figures(GString *text, const char *name, const stats_result *r,
                          const gn_summary *s)
{
    const int digits = digits_of(r->info);
    char left_out[48] = "";
    if (s->nonfinite)
        g_snprintf(left_out, sizeof left_out, ", %llu without a value",
                   (unsigned long long)s->nonfinite);
    g_autofree char *method = r->zscale ? g_strdup("zscale")
                                        : g_strdup_printf("%g%% to %g%%", 100 * r->fractions.low,
                                                          100 * r->fractions.high);
    const int limit_digits = r->zscale ? MIN(digits, 10) : digits;
    cli_add_line(text, "  %s%s%llu samples%s; range %.*g to %.*g; limits %.*g to %.*g (%s)", name,
                 *name ? ": " : "", (unsigned long long)s->count, left_out, digits,
                 s->axis.range.low, digits, s->axis.range.high, limit_digits, s->limits.low,
                 limit_digits, s->limits.high, method);
    if (!s->count)
        return;
    g_autofree char *saturated =
        g_strdup_printf("; %llu at the type's maximum (%.3g%%)", (unsigned long long)s->saturated,
                        100 * (double)s->saturated / (double)s->count);
    cli_add_line(text, "  %smean %.7g; std %.7g%s", *name ? "  " : "", s->mean, s->std,
                 s->saturated ? saturated : "");
}

// Under the bars is the axis, on which the part between the limits is heavy.
static void print_chart(GString *text, const stats_result *r, const gn_summary *s, int rows)
{
    if (!s->count)
        return;
    cli_add_bars(text, "  ", s->bins, rows, cli_tallest_bar(s->bins));
    const gn_interval lit = gn_limits_to_window(&s->axis, s->limits);
    g_autoptr(GString) axis = g_string_new(NULL);
    for (int i = 0; i < CLI_CHART_COLUMNS; i++)
        g_string_append(
            axis,
            i + 1 > lit.low * CLI_CHART_COLUMNS && i <= lit.high * CLI_CHART_COLUMNS ? "━" : "╌");
    cli_add_line(text, "  %s", axis->str);
    const int digits = digits_of(r->info);
    cli_add_line(text, "  %-28.*g  %-6s%28.*g", digits, s->axis.range.low,
                 s->axis.scale ? gn_scale_name(s->axis.scale) : "", digits, s->axis.range.high);
}

static void print_series(GString *text, const stats_result *r)
{
    const bool hdus = r->info->has_hdus;
    int chosen = 0;
    for (int i = 0; i < r->info->series; i++) {
        const gn_stack_series *s = gn_stack_get_series(r->stack, i);
        if (!s->chosen || chosen++ >= LISTED_SERIES)
            continue;
        g_autofree char *shape = shape_text(s->shape, s->axes, " × ");
        cli_add_line(text, "  %s %d%s%s: %s, %s", hdus ? "HDU" : "series", s->number,
                     *s->name ? " " : "", s->name, s->type_name, shape);
    }
    if (chosen > 1)
        cli_add_line(text, "  %d %s are pooled; %s chooses one", chosen, hdus ? "HDUs" : "series",
                     hdus ? "--hdu" : "--series");
}

static void print_heading(GString *text, const stats_result *r)
{
    const gn_stack_info *info = r->info;
    g_autofree char *shape = shape_text(info->shape, info->axes, " × ");
    g_autoptr(GString) more = g_string_new(NULL);
    if (strspn(info->axis_names, "IQYXS") < (size_t)info->axes)
        g_string_append_printf(more, " (%s)", info->axis_names);
    if (info->planes > 1)
        g_string_append_printf(more, ", %lld planes%s", (long long)info->planes,
                               info->uneven ? " of different sizes" : "");
    if (info->channels > 1)
        g_string_append_printf(more, ", %d channels", info->channels);
    if (info->has_alpha)
        g_string_append(more, ", alpha left out");
    if (info->inverted)
        g_string_append(more, ", white is lowest");
    cli_add_line(text, "%s: %s, %s, %s%s", r->path, info->format, info->type_name, shape,
                 more->str);
    if (info->series > 1)
        print_series(text, r);
}

static void print_text(GString *text, const stats_result *r)
{
    const gn_stack_info *info = r->info;
    const bool pooled = r->plane == GN_ALL_PLANES, charted = pooled || info->planes == 1;
    if (r->plane <= 0)
        print_heading(text, r);
    for (int c = 0; c < info->channels; c++) {
        g_autoptr(GString) name = g_string_new(NULL);
        if (!pooled)
            g_string_printf(name, "plane %lld%s", (long long)r->plane,
                            info->channels > 1 ? ", " : "");
        if (info->channels > 1)
            g_string_append(name, info->channel_names[c]);
        print_figures(text, name->str, r, &r->summary->channels[c]);
        if (charted)
            print_chart(text, r, &r->summary->channels[c],
                        info->channels > 1 ? CHANNEL_CHART_ROWS : CHART_ROWS);
    }
    const gn_display_totals *display = r->summary->display;
    uint64_t pixels = 0;
    for (int i = 0; display && i < GN_BINS; i++)
        pixels += display->luma[i];
    const double percent = 100.0 / (double)MAX(pixels, 1);
    if (display && charted)
        cli_add_line(text, "  %.2f%% of the pixels have a channel at 255, and %.2f%% one at 0",
                     (double)display->clipped * percent, (double)display->black * percent);
}

void stats_print(GString *text, cli_form form, const stats_result *result)
{
    if (form == CLI_JSON) {
        print_json(text, result);
    } else if (form == CLI_TEXT) {
        print_text(text, result);
    } else {
        print_row(text, result, "", &result->summary->all);
        for (int c = 0; result->info->channels > 1 && c < result->info->channels; c++)
            print_row(text, result, result->info->channel_names[c], &result->summary->channels[c]);
    }
}
