#include "capture/media/scoring/scorer.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/pixels/job.h"

// One track of one frame on its way through the scorer.
typedef struct part {
    gn_image luma;
    gn_levels levels;
    gn_range resident; // The luma, if it is on the GPU already.
    gn_planes grey;    // The luma of an RGB picture.
    gn_luma_sums sums;
    uint8_t *miniature;
    gn_range source, scaled, small, totals; // In a job.
} part;

void gn_scorer_clear(gn_scorer *scorer)
{
    gn_shrinker_clear(&scorer->shrinker);
    gn_shrinker_clear(&scorer->miniaturiser);
    scorer->width = 0;
}

static bool fits(const gn_scorer *scorer, const gn_image *luma)
{
    return luma->width == scorer->width && luma->height == scorer->height;
}

static bool fit_to(gn_scorer *scorer, const gn_image *luma, int tracks, bool transposed,
                   gn_error *err)
{
    if (fits(scorer, luma) && tracks == scorer->tracks)
        return true;
    gn_scorer_clear(scorer);
    const int shown_width = (transposed ? luma->height : luma->width) * tracks;
    const double factor = scorer->scale ? fmin((double)scorer->scale / shown_width, 1) : 1;
    const int width = gn_scaled(luma->width, factor), height = gn_scaled(luma->height, factor);
    const int across = GN_MINIATURE_WIDTH / tracks, down = GN_MINIATURE_HEIGHT;
    if (!gn_shrinker_init(&scorer->shrinker, luma->width, luma->height, width, height, err) ||
        !gn_shrinker_init(&scorer->miniaturiser, width, height, transposed ? down : across,
                          transposed ? across : down, err))
        return false;
    scorer->width = luma->width;
    scorer->height = luma->height;
    scorer->tracks = tracks;
    return true;
}

static bool find_luma(const gn_machine *machine, const gn_picture *picture, part *p, gn_error *err)
{
    if (picture->matrix == GN_MATRIX_RGB) {
        const bool ok = gn_planes_from_picture(machine, picture, GN_SPACE_GREY, &p->grey, err);
        p->luma = p->grey.planes[0];
        p->levels = gn_levels_of(8, true);
        return ok;
    }
    const gn_image *luma = &picture->planes[0];
    p->luma = *luma;
    p->levels = gn_levels_of(picture->depth, picture->full_range);
    p->levels.scale >>= picture->padding;
    if (picture->buffer)
        p->resident = (gn_range){{picture->buffer, (uintptr_t)luma->data - picture->origin},
                                 luma->stride * (luma->height - 1) +
                                     luma->width * gn_sample_size(luma->type)};
    return true;
}

bool gn_shrink_luma(const gn_machine *machine, const gn_picture *picture, double factor,
                    gn_image *luma, gn_error *err)
{
    part p = {0};
    gn_shrinker shrinker = {0};
    const bool ok =
        find_luma(machine, picture, &p, err) &&
        gn_shrinker_init(&shrinker, p.luma.width, p.luma.height, gn_scaled(p.luma.width, factor),
                         gn_scaled(p.luma.height, factor), err);
    if (ok)
        gn_shrink(&shrinker, machine->isa, &p.luma, p.levels);
    *luma = shrinker.result;
    shrinker.result = (gn_image){0};
    gn_shrinker_clear(&shrinker);
    gn_planes_clear(&p.grey);
    return ok;
}

static void measure_on_cpu(gn_scorer *scorer, part *p)
{
    const gn_isa isa = scorer->machine->isa;
    const gn_image *scaled = &scorer->shrinker.result, *small = &scorer->miniaturiser.result;
    gn_shrink(&scorer->shrinker, isa, &p->luma, p->levels);
    gn_luma_add(&p->sums, isa, scaled);
    gn_shrink(&scorer->miniaturiser, isa, scaled, gn_levels_of(8, true));
    memcpy(p->miniature, small->data, small->stride * small->height);
}

// A shrinker whose axes are in a job.
typedef struct shrinking {
    gn_job *job;
    const gn_shrinker *shrinker;
    gn_range across, down;
} shrinking;

static shrinking send_shrinker(gn_job *job, const gn_shrinker *shrinker)
{
    const gn_area_axis *across = &shrinker->across, *down = &shrinker->down;
    shrinking s = {job, shrinker};
    s.across = gn_job_send_words(job, across->first, (size_t)across->size * (across->taps + 1));
    s.down = gn_job_send_words(job, down->first, (size_t)down->size * (down->taps + 1));
    return s;
}

static gn_range record_shrink(const shrinking *s, gn_range from, uint32_t stride,
                              gn_sample_type type, gn_levels levels)
{
    static const gn_kernel kernel = {.shader = &gn_shrink_shader};
    const gn_image *result = &s->shrinker->result;
    gn_shrink_params params = {
        levels.scale,
        levels.black,
        levels.span,
        levels.gain,
        stride,
        result->width,
        result->height,
        s->shrinker->across.taps,
        s->shrinker->down.taps,
        1,
    };
    while (params.team < 64 && params.team * 8 <= params.taps_down)
        params.team *= 2;
    const gn_range room = gn_job_room(s->job, result);
    const gn_launch launch = {&kernel, (uint32_t)gn_sample_size(type),
                              .bindings = {from, s->across, s->down, room}, .independent = true};
    gn_job_launch(s->job, launch, room.size, 256 / params.team, &params, sizeof params);
    return room;
}

static void record_sums(gn_job *job, const gn_image *scaled, const part *p)
{
    static const gn_kernel kernel = {.shader = &gn_sums_shader};
    const gn_sums_params params = {scaled->width, scaled->height, gn_job_stride(scaled)};
    const gn_launch launch = {&kernel, .bindings = {p->scaled, p->totals}, .independent = true};
    gn_job_launch(job, launch, (size_t)scaled->width * scaled->height, GN_SUM_RUN, &params,
                  sizeof params);
}

// Each step is one dispatch for all the parts.
static bool measure_on_gpu(gn_scorer *scorer, part *parts, part *end, gn_error *err)
{
    const gn_image *scaled = &scorer->shrinker.result;
    gn_job *job = gn_job_begin(scorer->machine->gpu);
    const shrinking scale = send_shrinker(job, &scorer->shrinker);
    const shrinking thumb = send_shrinker(job, &scorer->miniaturiser);
    for (part *p = parts; p < end; p++) {
        p->totals = gn_job_zeros(job, 4 * sizeof(int64_t));
        p->source = p->resident.size ? p->resident : gn_job_send(job, &p->luma);
    }
    for (part *p = parts; p < end; p++)
        p->scaled =
            record_shrink(&scale, p->source,
                          p->resident.size ? (uint32_t)p->luma.stride : gn_job_stride(&p->luma),
                          p->luma.type, p->levels);
    for (part *p = parts; p < end; p++)
        record_sums(job, scaled, p);
    for (part *p = parts; p < end; p++)
        p->small =
            record_shrink(&thumb, p->scaled, gn_job_stride(scaled), GN_U8, gn_levels_of(8, true));
    for (part *p = parts; p < end; p++) {
        gn_image small = scorer->miniaturiser.result;
        small.data = p->miniature;
        gn_job_fetch(job, p->small, &small);
        gn_job_fetch(job, p->totals, &(gn_image){8, 1, 1, GN_U32, .data = &p->sums.luma});
    }
    if (!gn_job_finish(job, err))
        return false;
    for (part *p = parts; p < end; p++) {
        p->sums.count = (int64_t)scaled->width * scaled->height;
        p->sums.laplacian -= p->sums.count * GN_MAX_LAPLACIAN;
    }
    return true;
}

// In runs of one size, since a stream may change its own.
static bool measure_parts(gn_scorer *scorer, part *parts, size_t count, int tracks, bool transposed,
                          gn_error *err)
{
    for (part *p = parts, *next; p < parts + count; p = next) {
        if (!fit_to(scorer, &p->luma, tracks, transposed, err))
            return false;
        next = p + 1;
        if (gn_gpu_is_on(scorer->machine->gpu)) {
            while (next < parts + count && fits(scorer, &next->luma))
                next++;
            if (measure_on_gpu(scorer, p, next, err))
                continue;
            if (gn_gpu_is_on(scorer->machine->gpu))
                return false;
            next = p + 1;
        }
        if (p->resident.size)
            return gn_fail(err, GN_ERROR_DEVICE, "a frame is on a GPU that has failed");
        measure_on_cpu(scorer, p);
    }
    return true;
}

static double rounded(double value)
{
    return round(value * 1e6) / 1e6;
}

static void conclude(const gn_scoring *frame, const part *parts, int tracks)
{
    gn_luma_sums sums = {0};
    for (const part *p = parts; p < parts + tracks; p++) {
        sums.count += p->sums.count;
        sums.luma += p->sums.luma;
        sums.luma_squared += p->sums.luma_squared;
        sums.laplacian += p->sums.laplacian;
        sums.laplacian_squared += p->sums.laplacian_squared;
    }
    frame->score->sharpness = rounded(gn_sharpness(&sums));
    frame->score->exposure = rounded((double)sums.luma / (double)sums.count);
    frame->score->contrast = rounded(sqrt(gn_variance(sums.count, sums.luma, sums.luma_squared)));
}

bool gn_scorer_measure(gn_scorer *scorer, const gn_footage *footage, const gn_scoring *frames,
                       size_t count, int tracks, gn_error *err)
{
    const size_t total = count * tracks;
    g_autofree part *parts = g_new0(part, total);
    bool ok = true;
    for (size_t i = 0; ok && i < total; i++) {
        const gn_scoring *frame = &frames[i / tracks];
        const gn_picture picture = gn_footage_crop(footage, &frame->pictures[i % tracks]);
        parts[i].miniature = frame->miniature->luma + i % tracks * (sizeof(gn_miniature) / tracks);
        ok = find_luma(scorer->machine, &picture, &parts[i], err);
    }
    ok = ok && measure_parts(scorer, parts, total, tracks, footage->orientation.transposed, err);
    for (size_t i = 0; ok && i < count; i++)
        conclude(&frames[i], &parts[i * tracks], tracks);
    for (size_t i = 0; i < total; i++)
        gn_planes_clear(&parts[i].grey);
    return ok;
}

double gn_motion(const gn_miniature *before, const gn_miniature *after)
{
    int sum = 0;
    for (size_t i = 0; i < sizeof before->luma; i++)
        sum += abs(after->luma[i] - before->luma[i]);
    return rounded((double)sum / sizeof before->luma);
}
