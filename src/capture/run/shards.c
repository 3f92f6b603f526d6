#include "capture/run/shards.h"

#include <stdio.h>

enum { MAX_SHARDS = 100000, MAX_NAMED = 20 };

static bool read_shard(const char *text, gn_shard *shard)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 0);
    gint64 index, count;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_signed(parts[1], 10, 1, MAX_SHARDS, &count, NULL) ||
        !g_ascii_string_to_signed(parts[0], 10, 1, count, &index, NULL))
        return false;
    *shard = (gn_shard){(int)index - 1, (int)count};
    return true;
}

bool gn_shard_parse(gn_run *run, gn_error *err)
{
    if (!gn_options_given(run->given, "shard"))
        return true;
    const char *text = gn_options_text(run->given, "shard");
    if (!read_shard(text, &run->shard))
        return gn_fail(err, GN_ERROR_ARGUMENT, "--shard takes K/N, with K from 1 to N, not '%s'",
                       text);
    for (const char *const *name = (const char *[]){"forget", "drop", "restore", NULL}; *name;
         name++)
        if (gn_options_given(run->given, *name))
            return gn_fail(err, GN_ERROR_ARGUMENT, "--%s needs the whole project, so not --shard",
                           *name);
    return true;
}

bool gn_shard_mark(gn_run *run, bool finished, gn_error *err)
{
    gn_record *record = run->project->record;
    g_autofree char *key = g_strdup_printf("%d/%d", run->shard.index + 1, run->shard.count);
    if (run->shard.count)
        return gn_record_set(record, "shards", key, json_boolean(finished), err);
    g_autoptr(GPtrArray) keys = gn_record_keys(record, "shards", "");
    for (unsigned i = 0; finished && run->stages[GN_STAGE_EXTRACT] && i < keys->len; i++)
        if (!gn_record_set(record, "shards", keys->pdata[i], NULL, err))
            return false;
    return true;
}

static GString *missing_of(gn_record *record, int count)
{
    GString *missing = g_string_new(NULL);
    for (int i = 1, named = 0; i <= count && named <= MAX_NAMED; i++) {
        g_autofree char *key = g_strdup_printf("%d/%d", i, count);
        g_autoptr(json_t) finished = gn_record_get(record, "shards", key);
        if (!json_is_true(finished))
            g_string_append_printf(missing, " %s", named++ < MAX_NAMED ? key : "...");
    }
    return missing;
}

// The work may have been split more than one way, and one whole set will do.
bool gn_shards_check(gn_run *run, bool *pending, gn_error *err)
{
    g_autoptr(GPtrArray) keys = gn_record_keys(run->project->record, "shards", "");
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    *pending = keys->len > 0;
    for (unsigned i = 0; i < keys->len; i++) {
        gn_shard shard;
        if (!read_shard(keys->pdata[i], &shard) ||
            !g_hash_table_add(counts, GINT_TO_POINTER(shard.count)))
            continue;
        g_autoptr(GString) missing = missing_of(run->project->record, shard.count);
        if (!missing->len)
            return true;
        gn_error_set(err, GN_ERROR_ARGUMENT, "%s: these shards have not finished:%s",
                     run->project->folder, missing->str);
    }
    return !g_hash_table_size(counts);
}
