#include "capture/stages/report/map.h"

#include <gnomon/plot.h>
#include <math.h>

#include "capture/media/pixels/planes.h"
#include "image/page.h"

enum { WIDTH = 1200, MAX_HEIGHT = 700, MIN_HEIGHT = 240, MARGIN = 30 };
enum { MAX_DOTS = 80000, MAX_MARKS = 1000, MAX_HIGHLIGHTS = 60000, SAMPLES = 4096, BARS = 1024 };

static const char style[] =
    "<style>body>.map{height:auto;max-width:1600px;margin:10px 0}.map text{fill:#e8eaed}"
    ".map path{fill:none;stroke-linecap:round;stroke-linejoin:round}.map g{outline:0}"
    ".map g path{display:none;stroke:#ffc94d;stroke-width:4;pointer-events:none}"
    ".map g:hover path,.map g:focus path{display:inline}"
    ".map g:hover circle,.map g:focus circle{fill:#ffc94d}"
    ".verdict{font-size:18px;margin:14px 0;padding:10px 14px;background:#22252b;"
    "border-left:6px solid var(--tone)}</style>\n";

// From the scene's x and z to pixels.
typedef struct map {
    const gn_overview_scene *solved;
    double across[2]; // The direction that runs to the right.
    double centre[2], scale;
    int height;
} map;

typedef struct spot {
    int x, y;
} spot;

static bool is_posed(const gn_overview_scene *solved, size_t frame)
{
    return solved->scene.poses[frame].loss == GN_POSED;
}

// Along the map's width, or else down its height.
static double coordinate(const map *m, const double position[3], int axis)
{
    const double x = position[0], z = position[2];
    return axis ? m->across[1] * x - m->across[0] * z : m->across[0] * x + m->across[1] * z;
}

static spot spot_of(const map *m, const double position[3])
{
    const double x = WIDTH / 2.0 + m->scale * (coordinate(m, position, 0) - m->centre[0]);
    const double y = m->height / 2.0 + m->scale * (coordinate(m, position, 1) - m->centre[1]);
    return (spot){(int)fmax(-9, fmin(x, WIDTH + 9)), (int)fmax(-9, fmin(y, m->height + 9))};
}

// Unless north is known, the path's longest extent runs across.
static void orient(map *m)
{
    const gn_scene *scene = &m->solved->scene;
    double n = 0, x = 0, z = 0, xx = 0, xz = 0, zz = 0;
    for (size_t i = 0; i < scene->frame_count; i++) {
        const double *p = scene->poses[i].position;
        if (!is_posed(m->solved, i))
            continue;
        n++;
        x += p[0], z += p[2];
        xx += p[0] * p[0], xz += p[0] * p[2], zz += p[2] * p[2];
    }
    const double spread = atan2(2 * (xz - x * z / n), xx - x * x / n - zz + z * z / n) / 2;
    const double angle = m->solved->points_north ? 0 : spread;
    const double sign = !m->solved->points_north && cos(angle) * x + sin(angle) * z < 0 ? -1 : 1;
    m->across[0] = sign * cos(angle);
    m->across[1] = sign * sin(angle);
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Of every camera, and of all but the farthest points.
static double find_extent(map *m, int axis)
{
    const gn_scene *scene = &m->solved->scene;
    g_autofree double *values = g_new0(double, SAMPLES);
    const size_t count = MIN(scene->point_count, SAMPLES);
    for (size_t i = 0; i < count; i++)
        values[i] = coordinate(m, scene->points[i * scene->point_count / count].position, axis);
    qsort(values, count, sizeof *values, by_size);
    double low = values[count / 40], high = values[count * 39 / 40];
    for (size_t i = 0; i < scene->frame_count; i++) {
        if (!is_posed(m->solved, i))
            continue;
        low = fmin(low, coordinate(m, scene->poses[i].position, axis));
        high = fmax(high, coordinate(m, scene->poses[i].position, axis));
    }
    m->centre[axis] = (low + high) / 2;
    return fmax(high - low, 1e-30);
}

static map map_of(const gn_overview_scene *solved)
{
    map m = {solved};
    orient(&m);
    const double width = find_extent(&m, 0), height = find_extent(&m, 1);
    m.scale = fmin((WIDTH - 2 * MARGIN) / width, (MAX_HEIGHT - 2 * MARGIN) / height);
    m.height = (int)fmax(MIN_HEIGHT, m.scale * height + 2 * MARGIN);
    return m;
}

// Dark points are lifted, so that they show on the dark ground.
static void paint_points(const map *m, const gn_image *picture)
{
    const gn_scene *scene = &m->solved->scene;
    const size_t count = MIN(scene->point_count, MAX_DOTS);
    const int side = count < MAX_DOTS / 2 ? 2 : 1;
    memset(picture->data, 0x0f, picture->stride * picture->height);
    for (size_t i = 0; i < count; i++) {
        const gn_point *point = &scene->points[i * scene->point_count / count];
        const spot at = spot_of(m, point->position);
        if (at.x < 0 || at.y < 0 || at.x + side > WIDTH || at.y + side > m->height)
            continue;
        for (int y = 0; y < side; y++)
            for (int k = 0; k < 3 * side; k++)
                ((uint8_t *)gn_image_row(picture, at.y + y))[3 * at.x + k] =
                    (uint8_t)((64 + point->colour[k % 3] * 3 / 4) & 0xF8);
    }
}

static bool add_points(GString *page, const map *m, gn_error *err)
{
    g_auto(gn_image) picture = {WIDTH, m->height, 3};
    g_auto(gn_bytes) png = {0};
    if (!gn_image_alloc(&picture, err))
        return false;
    paint_points(m, &picture);
    if (!gn_image_encode(&picture, &(gn_image_write_params){GN_FORMAT_PNG}, &png, err))
        return false;
    g_autofree char *text = g_base64_encode(png.data, png.size);
    g_string_append_printf(page, "<image width=%d height=%d href=\"data:image/png;base64,%s\"/>\n",
                           WIDTH, m->height, text);
    return true;
}

// The nearest posed frame of the same walk in a direction, or -1.
static ptrdiff_t posed_neighbour(const gn_overview_scene *solved, size_t frame, int step)
{
    for (size_t i = frame + step; i < solved->scene.frame_count; i += step) {
        if (solved->frames[i].moment.walk != solved->frames[frame].moment.walk)
            break;
        if (is_posed(solved, i))
            return (ptrdiff_t)i;
    }
    return -1;
}

static spot camera_spot(const map *m, size_t frame)
{
    return spot_of(m, m->solved->scene.poses[frame].position);
}

// The steps between posed frames that follow each other, or else those across lost ones.
static void add_path(GString *page, const map *m, bool gaps, const char *stroke)
{
    const size_t count = m->solved->scene.frame_count, step = gaps ? 1 : 1 + count / 20000;
    g_string_append_printf(page, "<path stroke-width=2 %s d=\"", stroke);
    for (size_t i = 0; i < count; i += step) {
        const ptrdiff_t next = is_posed(m->solved, i) ? posed_neighbour(m->solved, i, 1) : -1;
        if (next < 0 || (next > (ptrdiff_t)i + 1) != gaps)
            continue;
        const spot from = camera_spot(m, i), to = camera_spot(m, next);
        g_string_append_printf(page, "M%d %dL%d %d", from.x, from.y, to.x, to.y);
    }
    g_string_append(page, "\"/>\n");
}

// A lost frame is shown between its posed neighbours, or on the only one.
static void add_lost(GString *page, const map *m, size_t frame)
{
    ptrdiff_t before = posed_neighbour(m->solved, frame, -1);
    ptrdiff_t after = posed_neighbour(m->solved, frame, 1);
    if (before < 0 && after < 0)
        return;
    const spot a = camera_spot(m, before < 0 ? after : before);
    const spot b = camera_spot(m, after < 0 ? before : after);
    const double share = (double)((ptrdiff_t)frame - before) / (double)(after - before);
    gn_page_add(page,
                "<circle cx=%.0f cy=%.0f r=7 fill=none pointer-events=all stroke=#ff5147 "
                "stroke-width=3><title>%.60s: %s</title></circle>\n",
                a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), m->solved->frames[frame].stem,
                m->solved->frames[frame].solved ? gn_loss_cause(m->solved->scene.poses[frame].loss)
                                                : "not solved yet");
}

// For every `step`th frame, the path of an even sample of the points that it sees.
static GString **trace_sights(const map *m, size_t step)
{
    const gn_scene *scene = &m->solved->scene;
    GString **sights = g_new0(GString *, scene->frame_count);
    g_autofree size_t *counts = g_new0(size_t, scene->frame_count);
    const size_t most = MAX_HIGHLIGHTS / (1 + scene->frame_count / step);
    for (size_t i = 0; i < scene->frame_count; i += step)
        sights[i] = g_string_new(NULL);
    for (const gn_point *p = scene->points; p < scene->points + scene->point_count; p++) {
        for (uint32_t k = 0; k < p->count; k++) {
            const int frame = scene->observations[p->first + k].frame;
            if (!sights[frame] || counts[frame]++ % (1 + m->solved->frames[frame].points / most))
                continue;
            const spot at = spot_of(m, p->position);
            g_string_append_printf(sights[frame], "M%d %dh0", at.x, at.y);
        }
    }
    return sights;
}

static void add_frames(GString *page, const map *m)
{
    const size_t count = m->solved->scene.frame_count, step = 1 + count / MAX_MARKS;
    g_autofree GString **sights = trace_sights(m, step);
    for (size_t i = 0; i < count; i += step)
        if (!is_posed(m->solved, i))
            add_lost(page, m, i);
    for (size_t i = 0; i < count; i += step) {
        g_autoptr(GString) sight = sights[i];
        const gn_overview_pose *frame = &m->solved->frames[i];
        const spot at = camera_spot(m, i);
        if (!is_posed(m->solved, i))
            continue;
        const bool starts = posed_neighbour(m->solved, i, -1) < 0;
        gn_page_add(page,
                    "<g tabindex=-1><title>%.60s: %zu points</title><path d=\"%s\"/>"
                    "<circle cx=%d cy=%d r=%d fill=%s /></g>\n",
                    frame->stem, frame->points, sight->str, at.x, at.y, starts ? 6 : 4,
                    starts ? "#fff" : "#4d8dff");
    }
}

static void add_ruler(GString *page, const map *m)
{
    const double room = WIDTH / 6.0 / m->scale, power = pow(10, floor(log10(room)));
    const double metres = power * (room >= 5 * power ? 5 : room >= 2 * power ? 2 : 1);
    if (m->solved->scale_source != GN_SCALE_NONE)
        gn_page_add(page,
                    "<path stroke=#e8eaed stroke-width=2 d=\"M14 %dv6h%.0fv-6\"/>"
                    "<text x=22 y=%d>%g m</text>\n",
                    m->height - 16, metres * m->scale, m->height - 17, metres);
    if (m->solved->points_north)
        gn_page_add(page, "<text x=14 y=24>↑ North</text>\n");
}

// A column that stands for several frames shows the weakest.
static void add_counts(GString *page, const gn_overview_scene *solved)
{
    const size_t count = solved->scene.frame_count;
    double heights[BARS], lost[BARS];
    size_t most = 1;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, solved->frames[i].points);
    for (size_t x = 0; x < BARS; x++) {
        size_t least = most;
        for (size_t i = x * count / BARS; i == x * count / BARS || i < (x + 1) * count / BARS; i++)
            least = MIN(least, solved->frames[i].points);
        heights[x] = 0.92 * (double)least / (double)most;
        lost[x] = least ? NAN : 0.03;
    }
    gn_page_add(page,
                "<p class=note>The <b class=cold>points</b> that each frame sees, from 0 to %zu, "
                "in the order in which they were taken.</p>\n",
                most);
    const gn_page_curve curves[] = {{heights, BARS, GN_PLOT_BLUE, .filled = true},
                                    {lost, BARS, GN_PLOT_RED, .dot = 6}};
    gn_page_add_chart(page, curves, G_N_ELEMENTS(curves), 10);
}

static void add_verdict(GString *page, const gn_overview_scene *solved)
{
    static const char *const tones[] = {"bad", "warn", "good"};
    static const char *const words[] = {"Failed", "Partial", "Good"};
    const gn_assessment *a = &solved->assessment;
    const size_t count = solved->scene.frame_count - solved->unsolved;
    const bool is_stale = solved->unsolved && (!count || a->verdict != GN_VERDICT_FAILED);
    g_string_append(page, style);
    gn_page_add(page, "<p class=\"verdict %s\"><b>%s.</b> ", is_stale ? "warn" : tones[a->verdict],
                is_stale ? "Out of date" : words[a->verdict]);
    if (a->verdict != GN_VERDICT_FAILED)
        gn_page_add(page, "%zu of %zu frames are posed, with a median error of %.3f°.", a->posed,
                    count, a->error_degrees);
    else if (count)
        gn_page_add(page, "No usable part is left, so there is no dataset.");
    if (solved->unsolved)
        gn_page_add(page, " Frames that are not solved yet: %zu.", solved->unsolved);
    gn_page_add(page, "</p>\n");
    for (char **loss = solved->losses; *loss; loss++)
        gn_page_add(page, "<p class=alert>%s</p>\n", *loss);
}

bool gn_add_map(GString *page, const gn_overview_scene *solved, gn_error *err)
{
    if (!solved->scene.frame_count)
        return true;
    add_verdict(page, solved);
    if (solved->assessment.verdict == GN_VERDICT_FAILED)
        return true;
    const map m = map_of(solved);
    gn_page_add(page, "<svg class=map viewBox=\"0 0 %d %d\">\n", WIDTH, m.height);
    if (!add_points(page, &m, err))
        return false;
    add_path(page, &m, false, "stroke=#4d8dff");
    add_path(page, &m, true, "stroke=#ff5147 stroke-dasharray=5");
    add_frames(page, &m);
    add_ruler(page, &m);
    gn_page_add(page, "</svg>\n<p class=note>The <b class=cold>path</b> from above, from its white "
                      "start, with <b class=bad>lost</b> frames beside their neighbours in time. "
                      "Point at a frame for <b class=warn>what it sees</b>.</p>\n");
    add_counts(page, solved);
    return true;
}
