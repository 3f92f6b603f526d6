// Runs that share a project, and the run that finishes it.
#include "capture/run/run.h"

enum { MAX_SHARDS = 100000, MAX_NAMED = 20 };

static bool parse(const char *text, gn_shard *shard, gn_error *err)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 0);
    gint64 index, count;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_signed(parts[1], 10, 1, MAX_SHARDS, &count, NULL) ||
        !g_ascii_string_to_signed(parts[0], 10, 1, count, &index, NULL))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("shard") " takes K/N, with K from 1 to N, not '%s'", text);
    *shard = (gn_shard){(int)index - 1, (int)count};
    return true;
}

bool gn_shard_choose(gn_run *run, gn_error *err)
{
    const gn_run_params *p = &run->params;
    const char *edit = *p->forget ? "forget" : *p->drop ? "drop" : *p->restore ? "restore" : NULL;
    if (run->params.shard && edit)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("%s") " needs the whole project, so not " GN_OPT("shard"), edit);
    return !run->params.shard || parse(run->params.shard, &run->shard, err);
}

bool gn_shard_mark(gn_run *run, bool finished, gn_error *err)
{
    gn_project *project = run->shared.project;
    const char *key = gn_text(project, "%d/%d", run->shard.index + 1, run->shard.count);
    return !run->shard.count ||
           gn_record_set(project->record, "shards", key, json_boolean(finished), err);
}

bool gn_shards_clear(gn_project *project, gn_error *err)
{
    GN_EACH_NEW (const char, key, gn_record_keys(project->record, "shards", ""))
        if (!gn_record_set(project->record, "shards", key, NULL, err))
            return false;
    return true;
}

static GString *missing_of(gn_record *record, int count)
{
    GString *missing = g_string_new(NULL);
    for (int i = 1, named = 0; i <= count && named <= MAX_NAMED; i++) {
        g_autofree char *key = g_strdup_printf("%d/%d", i, count);
        if (!json_is_true(gn_record_get(record, "shards", key)))
            g_string_append_printf(missing, " %s", named++ < MAX_NAMED ? key : "...");
    }
    return missing;
}

// The work may have been split more than one way, and one whole set will do.
bool gn_shards_check(const gn_project *project, bool *pending, gn_error *err)
{
    g_autoptr(GPtrArray) keys = gn_record_keys(project->record, "shards", "");
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    *pending = keys->len > 0;
    GN_EACH (const char, key, keys) {
        gn_shard shard;
        if (!parse(key, &shard, NULL) || !g_hash_table_add(counts, GINT_TO_POINTER(shard.count)))
            continue;
        g_autoptr(GString) missing = missing_of(project->record, shard.count);
        if (!missing->len)
            return true;
        gn_error_set(err, GN_ERROR_ARGUMENT, "%s: these shards have not finished:%s",
                     project->folder, missing->str);
    }
    return !g_hash_table_size(counts);
}

// Works of one part go round, and the others are cut into runs of parts.
bool gn_shard_divide(const gn_run *run, GPtrArray *works, gn_error *err)
{
    const int index = run->shard.index, count = MAX(run->shard.count, 1);
    for (unsigned i = 0; i < works->len; i++) {
        gn_work *work = works->pdata[i];
        if (run->shard.count && work->has_changed)
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s has changed; run `gnomon extract --forget %s` before the shards",
                           work->path, work->name);
        work->first = work->parts * index / count;
        work->end =
            work->parts == 1 ? (int)(i % count) == index : work->parts * (index + 1) / count;
    }
    return true;
}

// A shard goes on with the frames that it has made or, if it makes none, takes every Nth.
bool gn_shard_keep_frames(const gn_run *run, GArray *frames)
{
    if (!run->shard.count)
        return false;
    GHashTable *made = NULL;
    for (const gn_slot *slot = run->slots; slot < run->slots_end; slot++)
        made = slot->runs && slot->type->sharding == GN_BY_WORKS ? slot->ctx.wanted : made;
    unsigned count = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        const gn_frame_record frame = *gn_frame_at(frames, i);
        if (made ? g_hash_table_contains(made, frame.stem)
                 : (int)(i % run->shard.count) == run->shard.index) {
            *gn_frame_at(frames, i) = *gn_frame_at(frames, count); // The others end up last.
            *gn_frame_at(frames, count++) = frame;
        }
    }
    g_array_set_size(frames, count);
    return made;
}
