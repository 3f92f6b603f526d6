// What the driver does for a stage while it runs.
#include "base/locale.h"
#include "base/memory.h"
#include "capture/run/run.h"

enum { BYTES_PER_PIXEL = 12 }; // Of a panorama as read, as planes, turned, and as faces.

GArray *gn_collect_hooks(gn_context *ctx, const struct gn_input *input)
{
    GArray *hooks = g_array_new(false, false, sizeof(gn_frame_hook));
    for (gn_slot *slot = ctx->run->slots; slot < ctx->run->slots_end; slot++)
        if (slot->runs && slot->type->add_hooks)
            slot->type->add_hooks(&slot->ctx, input, hooks);
    return hooks;
}

bool gn_offer_frame(gn_context *ctx, const gn_frame_record *frame, const gn_planes *panorama,
                    gn_error *err)
{
    for (gn_slot *slot = ctx->run->slots; slot < ctx->run->slots_end; slot++)
        if (slot->runs && slot->type->on_frame &&
            !slot->type->on_frame(&slot->ctx, frame, panorama, err))
            return false;
    return true;
}

typedef struct written {
    gn_slot *slot;
    gn_frame_record frame;
} written;

static void tell_written(void *data)
{
    const written *w = data;
    w->slot->type->on_written(&w->slot->ctx, &w->frame);
}

void gn_offer_written(gn_context *ctx, const gn_frame_record *frame, gn_background *background)
{
    for (gn_slot *slot = ctx->run->slots; slot < ctx->run->slots_end; slot++)
        if (slot->runs && slot->type->on_written)
            gn_background_add(background, tell_written, &(written){slot, *frame}, sizeof(written));
}

void gn_offer_face(gn_context *ctx, const gn_output *file, const gn_planes *planes)
{
    for (gn_slot *slot = ctx->run->slots; slot < ctx->run->slots_end; slot++)
        if (slot->runs && slot->type->on_face)
            slot->type->on_face(&slot->ctx, file, planes);
}

void *gn_state_of(const gn_context *ctx, const gn_stage_type *type)
{
    const gn_slot *slot = ctx->run->slots;
    while (slot->type != type)
        slot++;
    return slot->runs ? slot->ctx.state : NULL;
}

void gn_want(gn_context *ctx, const char *path)
{
    GN_LOCKED(&ctx->run->lock);
    gn_set_add(ctx->wanted, path);
}

void gn_tell(gn_context *ctx, bool is_note, const char *format, ...)
{
    GN_IN_C_LOCALE;
    GN_LOCKED(&ctx->run->lock);
    va_list args;
    va_start(args, format);
    g_ptr_array_add(is_note ? ctx->outcome->notes : ctx->outcome->lines,
                    g_strdup_vprintf(format, args));
    va_end(args);
}

typedef struct loop {
    const gn_monitor *monitor;
    gn_progress progress;
    gn_task *task;
    void *context;
} loop;

static bool run_task(void *context, size_t index, int worker, gn_error *err)
{
    loop *l = context;
    if (!gn_proceed(l->monitor, err) || !l->task(l->context, index, worker, err))
        return false;
    if (l->progress.task)
        gn_advance(l->monitor, &l->progress, 1);
    return true;
}

bool gn_each_panorama(gn_context *ctx, const char *task_name, const char *unit, size_t count,
                      int64_t pixels, gn_task *task, void *context, gn_error *err)
{
    loop l = {ctx->monitor, {task_name, unit, 0, (int64_t)count}, task, context};
    const int workers = ctx->machine.workers;
    if (task_name && count)
        gn_advance(ctx->monitor, &l.progress, 0);
    return gn_parallel_for(pixels ? gn_workers_within_memory(workers, pixels * BYTES_PER_PIXEL)
                                  : workers,
                           count, run_task, &l, err);
}

bool gn_each(gn_context *ctx, const char *task_name, const char *unit, size_t count, gn_task *task,
             void *context, gn_error *err)
{
    return gn_each_panorama(ctx, task_name, unit, count, 0, task, context, err);
}

typedef struct frame_loop {
    gn_context *ctx;
    GArray *frames;
    gn_frame_task *task;
} frame_loop;

static bool run_frame_task(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const frame_loop *l = context;
    return l->task(l->ctx, gn_frame_at(l->frames, index), index, err);
}

bool gn_each_frame(gn_context *ctx, const char *task_name, GArray *frames, int64_t pixels,
                   gn_frame_task *task, gn_error *err)
{
    return gn_each_panorama(ctx, task_name, "frames", frames->len, pixels, run_frame_task,
                            &(frame_loop){ctx, frames, task}, err);
}
