#include "image/page.h"

#include <math.h>

#include "base/locale.h"

enum { THUMBNAIL_QUALITY = 82, CHART_WIDTH = 1024, CHART_HEIGHT = 200 };

static const char opening[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n<style>html{color-scheme:dark}";

static const char style[] =
    "body{margin:24px;background:#17191d;color:#e8eaed;font:14px/1.45 system-ui,sans-serif}"
    "h1{font-size:22px;margin:0}h2{font-size:17px;margin:28px 0 8px}"
    ".note{color:#9aa0aa;margin:4px 0}"
    ".sheet{display:grid;gap:16px;margin-top:20px;"
    "grid-template-columns:repeat(auto-fill,minmax(300px,1fr))}"
    "figure{margin:0;background:#22252b;border-top:4px solid var(--tone,#2c3038)}"
    "figure img{display:block;width:100%;max-height:260px;object-fit:contain;background:#0e0f12}"
    "figcaption{padding:8px 10px;overflow-wrap:anywhere}"
    "svg{display:block;width:100%;height:72px;background:#0e0f12}body>svg{height:160px}"
    "svg path{vector-effect:non-scaling-stroke}"
    "table{border-collapse:collapse}th,td{padding:3px 18px 3px "
    "0;text-align:left;vertical-align:top}"
    "table{margin:10px 0}th{color:#9aa0aa;font-weight:400}"
    ".alert{margin:8px 0;padding:6px 10px;background:#22252b;border-left:4px solid #ffc94d}"
    "pre{margin:6px 0 12px;padding:10px;background:#0e0f12;overflow-x:auto}"
    "h1,h2,p{overflow-wrap:anywhere}"
    "b{color:var(--tone)}figcaption b{float:right;margin-left:8px}"
    "a{color:inherit}figcaption p{margin:4px 0}mark{padding:1px 6px;background:#e8eaed}"
    "[name=show]{position:absolute;opacity:0}:focus-visible+label{outline:2px solid}"
    "label{display:inline-block;margin:12px 8px 6px 0;padding:5px 12px;cursor:pointer;"
    "border:1px solid #2c3038;color:var(--tone)}"
    ":checked+label{background:#2c3038;border-color:currentColor}"
    "#good:checked~.sheet>:not(.good),#warn:checked~.sheet>:not(.warn),"
    "#bad:checked~.sheet>:not(.bad),#cold:checked~.sheet>:not(.cold),"
    "#best:checked~.sheet>:not(.best){display:none}"
    ".good{--tone:#4cd964}.warn{--tone:#ffc94d}.bad{--tone:#ff5147}.cold{--tone:#4d8dff}";

void gn_page_add(GString *page, const char *format, ...)
{
    GN_IN_C_LOCALE;
    va_list args;
    va_start(args, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_autofree char *valid = g_utf8_make_valid(markup ? markup : "", -1);
    g_string_append(page, valid);
}

static void add_title(GString *page, const char *title)
{
    gn_page_add(page, "</style>\n<title>%s</title>\n</head>\n<body>\n<h1>%s</h1>\n", title, title);
}

GString *gn_page_begin(const char *title)
{
    GString *page = g_string_append(g_string_new(opening), style);
    add_title(page, title);
    return page;
}

bool gn_page_has_title(const void *data, size_t size, const char *title)
{
    g_autoptr(GString) heading = g_string_new(NULL);
    add_title(heading, title);
    return size > strlen(opening) && memcmp(data, opening, strlen(opening)) == 0 &&
           memmem(data, size, heading->str, heading->len);
}

bool gn_page_add_image(GString *page, const gn_image *image, int max_side, const char *alt,
                       gn_error *err)
{
    gn_image small = {0};
    gn_bytes jpeg = {0};
    const gn_image_write_params params = {GN_FORMAT_JPEG, THUMBNAIL_QUALITY};
    const bool fits = MAX(image->width, image->height) <= max_side;
    const bool ok = (fits || gn_image_shrink(image, max_side, &small, err)) &&
                    gn_image_encode(fits ? image : &small, &params, &jpeg, err);
    if (ok) {
        g_autofree char *text = g_base64_encode(jpeg.data, jpeg.size);
        gn_page_add(page, "<img alt=\"%s\"", alt);
        g_string_append_printf(page, " src=\"data:image/jpeg;base64,%s\">\n", text);
    }
    gn_image_free(&small);
    gn_bytes_free(&jpeg);
    return ok;
}

void gn_page_add_filter(GString *page, const char *class, size_t count, const char *label)
{
    const char *id = class ? class : "all";
    gn_page_add(page,
                "<input type=\"radio\" name=\"show\" id=\"%s\"%s>"
                "<label for=\"%s\" class=\"%s\">%zu %s</label>\n",
                id, class ? "" : " checked", id, id, count, label);
}

// Coordinates are integers, which every locale writes alike.
static size_t x_of(const gn_page_curve *curve, size_t i)
{
    return i * CHART_WIDTH / MAX(curve->count - 1, 1);
}

static int y_of(const gn_page_curve *curve, size_t i)
{
    const double height = curve->heights[i] > 0 ? MIN(curve->heights[i], 1) : 0;
    return (int)((1 - height) * CHART_HEIGHT + 0.5);
}

// A round cap stays round where a circle would be stretched with the chart.
static void add_dots(GString *page, const gn_page_curve *curve)
{
    g_string_append_printf(
        page, "<path stroke=\"#%06x\" stroke-width=\"%d\" stroke-linecap=\"round\" d=\"",
        curve->color, curve->dot);
    for (size_t i = 0; i < curve->count; i++)
        if (!isnan(curve->heights[i]))
            g_string_append_printf(page, "M%zu %dh0", x_of(curve, i), y_of(curve, i));
    g_string_append(page, "\"/>");
}

static void add_curve(GString *page, const gn_page_curve *curve)
{
    g_string_append_printf(
        page, "<path stroke=\"#%06x\" fill=\"#%06x\" fill-opacity=\"%s\" d=\"M-9 %d", curve->color,
        curve->color, curve->filled ? ".25" : "0", CHART_HEIGHT + 9);
    for (size_t i = 0; i < curve->count; i++) {
        if (i == 0)
            g_string_append_printf(page, "V%dL", y_of(curve, i));
        g_string_append_printf(page, "%zu %d ", x_of(curve, i), y_of(curve, i));
    }
    g_string_append_printf(page, "H%dV%d\"/>", CHART_WIDTH + 9, CHART_HEIGHT + 9);
}

void gn_page_add_chart(GString *page, const gn_page_curve *curves, size_t count, int columns)
{
    g_string_append_printf(
        page,
        "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\"><path stroke=\"#2c3038\" d=\"",
        CHART_WIDTH, CHART_HEIGHT);
    for (int i = 1; i < columns; i++)
        g_string_append_printf(page, "M%d 0V%d", i * CHART_WIDTH / columns, CHART_HEIGHT);
    g_string_append(page, "\"/>");
    for (size_t i = 0; i < count; i++)
        (curves[i].dot ? add_dots : add_curve)(page, &curves[i]);
    g_string_append(page, "</svg>\n");
}

void gn_page_end(GString *page)
{
    g_string_append(page, "</body>\n</html>\n");
}

bool gn_page_write(GString *page, const char *path, gn_error *err)
{
    gn_page_end(page);
    return gn_file_write(path, page->str, page->len, err);
}
