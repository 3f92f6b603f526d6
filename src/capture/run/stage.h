// What a stage is, and what it gets to work with. The stages are listed in stages/meson.build.
#pragma once

#include "base/background.h"
#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/store/frames.h"
#include "capture/store/recipes.h"

struct gn_input;

// What a run has done so far.
typedef struct gn_run_outcome {
    gn_capture_summary summary; // Without its lines and notes, which are these:
    GPtrArray *lines, *notes;
    unsigned asked, stages; // A bit for each gn_stage that the caller asked for, and that runs.
    bool emptied;           // Nothing is left to work on, so the later stages do not run.
} gn_run_outcome;

enum { GN_WHOLE_JOB = (2 << GN_STAGE_RIG) - 1 }; // A bit for each of its stages.

// Something to make frames from, in parts that do not depend on each other.
typedef struct gn_work {
    const char *name, *path;
    bool has_changed; // `begin` has files of it to remove.
    int64_t parts;
    int64_t first, end; // The driver sets these to the parts that this run is to do.
} gn_work;

static inline bool gn_work_is_whole(const gn_work *work)
{
    return work->end - work->first == work->parts;
}

// One stage's view of a run.
typedef struct gn_context {
    gn_project *project;
    gn_machine machine;
    const gn_monitor *monitor;
    const gn_options *given;     // The caller's options.
    const gn_run_params *params; // Parsed from those.
    gn_options *options;         // Those, over the recorded ones. `prepare` may add to them.
    const gn_face_params *faces; // Parsed from those.
    gn_run_outcome *outcome;

    void *state;      // The stage's own.
    bool whole_job;   // The run is the whole job, or finishes one that shards began.
    bool after_needs; // A stage that this one needs, and that is not implied, runs first.
    bool toggles_gps; // "no-gps" is not as it was on record.
    bool feeds_faces; // Frames are going to be cut into faces, so they must be panoramas.

    // The stage sets these.
    bool idle;         // It has nothing to do after all, and so nothing is swept.
    bool reads_frames; // By `prepare`: a project without files in 01_frames is an error.
    GPtrArray *works;  // By `prepare`: it adds each gn_work, which stays its own.

    GArray *frames;     // To work on, from `survey` to `finish`. As from gn_list_frames().
    GHashTable *wanted; // What gn_want() has been told.
    struct gn_run *run; // The driver's.
} gn_context;

typedef bool gn_step(gn_context *ctx, gn_error *err);

// All but `name`, `stage` and `run` may be left out. Lists end with NULL.
typedef struct gn_stage_type {
    const char *name;
    gn_stage stage; // By which callers ask for it, and under which it is timed.

    // When it runs, besides when it is asked for.
    const struct gn_stage_type *needs[4]; // The earlier stages whose files it reads.
    bool implied;         // It cannot be asked for, and runs with every stage that needs it.
    bool takes_whole_job; // Asking for it asks for the whole job too.
    bool (*is_stale)(const gn_context *ctx); // If so, it runs with every stage that needs it.
    // If so, it runs after any of its needs, or after any stage if it has none.
    bool (*follows)(const gn_context *ctx);

    // How the driver may divide `run` among shards.
    enum {
        GN_NEEDS_ALL, // Not at all: they leave it out.
        GN_BY_WORKS,  // Later stages then get the frames whose stems it wants.
        GN_BY_FRAMES, // Only such a stage gets `frames`.
        GN_IN_EACH,   // Each does all of it.
    } sharding;
    bool gathers; // The run that finishes the project does it again, for all.

    size_t state_size;                 // It starts zeroed, but for
    const gn_option_group *params;     // the struct at its start, which this group fills.
    const gn_option_group *options[8]; // The groups that its command takes, records and may reset.
    const char *const *defaults;       // Names and values, to NULL, for a project that it starts.

    // The driver prepares and checks every stage, then begins each, runs each, and tidies after
    // each. Steps that are marked "whole" need the whole project, so a shard leaves them out.
    gn_step *prepare;        // Fails early if it can, and changes no file.
    gn_step *check;          // Whole. Likewise.
    gn_step *begin;          // Whole. Removes what no longer fits, before any stage writes.
    const char *outdates[4]; // Whole. Recorded files here go then too, if the stage `is_stale`.
    gn_step *survey;         // Whole. Learns from all frames together, just before `run`.
    gn_step *run;
    const char *folders[4]; // Whole. Recorded files here are discarded, unless `run` wants them.
    gn_step *finish;        // Whole. Straight after that.
    gn_step *tidy; // Whole. Last, even after a failure or if the stage did not run. Has no state.
    gn_step *skip; // For a run that starts later: fails if it asks for this stage's work. No state.
    gn_step *prefetch; // What shards do on `frames`, ahead of a `run` that needs all.
    void (*clear)(void *state);

    // Adds gn_frame_hooks to the pass that scores a video. They see only what is decoded anyway.
    void (*add_hooks)(gn_context *ctx, const struct gn_input *input, GArray *hooks);

    // Pictures that earlier stages have in memory, on any thread: a frame that is being written,
    // and a face or its mask.
    bool (*on_frame)(gn_context *ctx, const gn_frame_record *frame, const gn_planes *panorama,
                     gn_error *err);
    void (*on_face)(gn_context *ctx, const gn_output *file, const gn_planes *planes);

    // A video's frame whose file is whole, in the background while others are being decoded. It is
    // a head start: `run` must do whatever this fails in, or is not called for.
    void (*on_written)(gn_context *ctx, const gn_frame_record *frame);
} gn_stage_type;

// Calls those hooks, of the stages that run.
GArray *gn_collect_hooks(gn_context *ctx, const struct gn_input *input);
bool gn_offer_frame(gn_context *ctx, const gn_frame_record *frame, const gn_planes *panorama,
                    gn_error *err);
void gn_offer_written(gn_context *ctx, const gn_frame_record *frame, gn_background *background);
void gn_offer_face(gn_context *ctx, const gn_output *file, const gn_planes *planes);

// The state of an earlier stage, or NULL if it does not run.
void *gn_state_of(const gn_context *ctx, const gn_stage_type *type);

// These may be called from any thread.
void gn_want(gn_context *ctx, const char *path);
void gn_tell(gn_context *ctx, bool is_note, const char *format, ...) GN_PRINTF(3, 4);
#define gn_say(ctx, ...)   gn_tell(ctx, false, __VA_ARGS__) // A line of the summary.
#define gn_note(ctx, ...)  gn_tell(ctx, true, __VA_ARGS__)
#define gn_debug(ctx, ...) gn_log((ctx)->monitor, GN_LOG_DEBUG, __VA_ARGS__)

// Runs a task for each index on the run's workers, heeding a cancel. Shows progress if `task_name`
// is not NULL.
bool gn_each(gn_context *ctx, const char *task_name, const char *unit, size_t count, gn_task *task,
             void *context, gn_error *err);

// The same for tasks that each hold a panorama of up to `pixels`: no more run at a time than fit
// into memory. The other workers help with their inner loops.
bool gn_each_panorama(gn_context *ctx, const char *task_name, const char *unit, size_t count,
                      int64_t pixels, gn_task *task, void *context, gn_error *err);

// The same for each of a list of frames. `pixels` may be 0.
typedef bool gn_frame_task(gn_context *ctx, gn_frame_record *frame, size_t index, gn_error *err);
bool gn_each_frame(gn_context *ctx, const char *task_name, GArray *frames, int64_t pixels,
                   gn_frame_task *task, gn_error *err);

// "" or "s".
static inline const char *gn_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
