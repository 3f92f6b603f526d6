#include "capture/project/project.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

gn_project *gn_project_open(const char *folder, gn_shard shard, gn_error *err)
{
    g_autoptr(gn_project) project = g_new0(gn_project, 1);
    project->folder = g_strdup(folder);
    project->record = gn_record_open(folder, shard, err);
    return project->record ? g_steal_pointer(&project) : NULL;
}

void gn_project_close(gn_project *project)
{
    if (!project)
        return;
    gn_record_close(project->record);
    g_free(project->folder);
    g_free(project);
}

char *gn_project_path(const gn_project *project, const char *path)
{
    return g_build_filename(project->folder, path, NULL);
}

bool gn_project_has(const gn_project *project, const char *path)
{
    g_autofree char *full = gn_project_path(project, path);
    struct stat info;
    return lstat(full, &info) == 0;
}

GPtrArray *gn_project_list(const gn_project *project, const char *folder, gn_error *err)
{
    g_autofree char *full = gn_project_path(project, folder);
    return gn_project_has(project, folder) ? gn_folder_list(full, err) : g_ptr_array_new();
}

// We set the nanoseconds of a file's time from its hash, and any edit sets them anew. So one
// stat() shows that a file is as we wrote it, and the record holds nothing that varies by run.
static long stamp_of(gn_hash content)
{
    return (long)(content % 1000000000);
}

static bool hash_content(const char *path, const struct stat *info, bool our_link, gn_hash *hash,
                         gn_error *err)
{
    g_autofree char *target =
        our_link && S_ISLNK(info->st_mode) ? g_file_read_link(path, NULL) : NULL;
    if (!target)
        return gn_hash_file(path, hash, err);
    *hash = gn_hash_bytes(target, strlen(target));
    return true;
}

static bool inspect(gn_project *project, const char *path, bool trust_stamp, gn_file_state *state,
                    gn_error *err)
{
    g_autofree char *full = gn_project_path(project, path);
    g_autoptr(json_t) entry = gn_record_get(project->record, "files", path);
    *state = (gn_file_state){GN_MISSING, .recipe = gn_json_hash(entry, "recipe")};
    struct stat info;
    if (lstat(full, &info) != 0)
        return errno == ENOENT || gn_fail_errno(err, "%s", full);
    if (entry && info.st_size == 0) { // What a power cut leaves of a new file.
        *state = (gn_file_state){GN_OURS};
        return true;
    }
    const gn_hash written = gn_json_hash(entry, "hash");
    if (trust_stamp && info.st_mtim.tv_nsec == stamp_of(written) &&
        info.st_size == json_integer_value(json_object_get(entry, "size")))
        state->content = written;
    else if (!hash_content(full, &info, json_object_get(entry, "symlink"), &state->content, err))
        return false;
    state->owner = !entry ? GN_FOREIGN : state->content == written ? GN_OURS : GN_EDITED;
    return true;
}

bool gn_project_inspect(gn_project *project, const char *path, gn_file_state *state, gn_error *err)
{
    return inspect(project, path, true, state, err);
}

static void count_change(gn_project *project, const char *path, atomic_int *counter)
{
    (*counter)++;
    if (g_str_has_prefix(path, GN_RIG_FOLDER))
        project->rig_changed = true;
}

static bool set_aside(gn_project *project, const char *path, gn_error *err)
{
    const char *extension = strrchr(path, '.');
    const int length = extension ? (int)(extension - path) : (int)strlen(path);
    g_autofree char *place = g_build_filename(GN_KEPT_FOLDER, path, NULL);
    for (int n = 2; gn_project_has(project, place); n++) {
        g_free(place);
        place = g_strdup_printf(GN_KEPT_FOLDER "/%.*s.%d%s", length, path, n, path + length);
    }
    g_autofree char *destination = gn_project_path(project, place);
    count_change(project, path, &project->set_aside);
    return gn_record_withdraw(project->record, path, destination, err);
}

// An edit made through a hard link may have been meant for either name. The link is ours to remove
// only while its twin keeps the content.
static bool is_last_copy(gn_project *project, const char *path, gn_hash content)
{
    g_autoptr(json_t) entry = gn_record_get(project->record, "files", path);
    const char *twin = gn_json_text(entry, "twin");
    gn_file_state state;
    return *twin && !(inspect(project, twin, false, &state, NULL) && gn_is_users(&state) &&
                      state.content == content);
}

// Before anything is destroyed its content is read, whatever its time says.
static bool clear_way(gn_project *project, const char *path, gn_file_state *state, gn_error *err)
{
    if (!inspect(project, path, false, state, err))
        return false;
    if (state->owner == GN_OURS && is_last_copy(project, path, state->content))
        state->owner = GN_EDITED;
    return !gn_is_users(state) || set_aside(project, path, err);
}

static json_t *make_entry(const gn_output *output, gn_hash content, size_t size)
{
    return json_pack("{s:o, s:o, s:I, s:s*, s:s*}", "recipe", gn_hash_json(output->recipe), "hash",
                     gn_hash_json(content), "size", (json_int_t)size, "frame", output->frame,
                     "origin", output->origin);
}

static bool publish(gn_project *project, const gn_output *output, const char *staged, json_t *entry,
                    gn_error *err)
{
    g_autoptr(json_t) owned = entry;
    gn_file_state state;
    if (!clear_way(project, output->path, &state, err) ||
        !gn_record_publish(project->record, staged, output->path, json_incref(owned), err))
        return false;
    count_change(project, output->path, &project->written);
    return true;
}

bool gn_project_write(gn_project *project, const gn_output *output, const void *data, size_t size,
                      gn_error *err)
{
    g_autofree char *staged = gn_record_stage(project->record);
    const gn_hash content = gn_hash_bytes(data, size);
    if (!gn_write_new_file(staged, data, size, stamp_of(content), err))
        return gn_fail_in(err, "%s/%s", project->folder, output->path);
    return publish(project, output, staged, make_entry(output, content, size), err);
}

static bool link_symbolically(gn_project *project, const gn_output *output, const char *source,
                              gn_error *err)
{
    g_autofree char *staged = gn_record_stage(project->record);
    g_autoptr(GString) target = g_string_new(source); // Relative, so that the folder can move.
    for (const char *p = output->path; (p = strchr(p, '/')); p++)
        g_string_prepend(target, "../");
    if (symlink(target->str, staged) != 0)
        return gn_fail_errno(err, "%s/%s: cannot make a link", project->folder, output->path);
    json_t *entry = make_entry(output, gn_hash_bytes(target->str, target->len), target->len);
    json_object_set_new(entry, "symlink", json_true());
    return publish(project, output, staged, entry, err);
}

bool gn_project_link(gn_project *project, const gn_output *output, const char *source,
                     gn_hash content, gn_link kind, gn_error *err)
{
    if (kind == GN_LINK_SYMBOLIC)
        return link_symbolically(project, output, source, err);
    g_autofree char *from = gn_project_path(project, source);
    g_autofree char *to = gn_project_path(project, output->path);
    g_autofree char *staged = gn_record_stage(project->record);
    struct stat original, present;
    if (stat(from, &original) != 0)
        return gn_fail_errno(err, "%s", from);
    if (kind == GN_LINK_HARD && lstat(to, &present) == 0 && present.st_dev == original.st_dev &&
        present.st_ino == original.st_ino) { // Edited in place, under both names.
        count_change(project, output->path, &project->written);
        json_t *entry = make_entry(output, content, original.st_size);
        g_autoptr(json_t) made = gn_record_get(project->record, "files", source);
        if (gn_json_hash(made, "hash") != content)
            json_object_set_new(entry, "twin", json_string(source));
        return gn_record_set(project->record, "files", output->path, entry, err);
    }
    if (kind == GN_LINK_HARD && linkat(AT_FDCWD, from, AT_FDCWD, staged, AT_SYMLINK_FOLLOW) == 0)
        return publish(project, output, staged, make_entry(output, content, original.st_size), err);
    g_auto(gn_mapped) file = {0};
    return gn_file_map(from, &file, err) &&
           gn_project_write(project, output, file.data, file.size, err);
}

bool gn_project_adopt(gn_project *project, const gn_output *output, gn_error *err)
{
    return gn_record_set(project->record, "files", output->path, make_entry(output, 0, 0), err);
}

bool gn_project_discard(gn_project *project, const char *path, gn_error *err)
{
    gn_file_state state;
    if (!clear_way(project, path, &state, err))
        return false;
    if (state.owner == GN_MISSING)
        return gn_record_set(project->record, "files", path, NULL, err);
    if (state.owner != GN_OURS)
        return true;
    count_change(project, path, &project->removed);
    return gn_record_withdraw(project->record, path, NULL, err);
}

static void remove_empty_folders(const gn_project *project, const char *path)
{
    g_autofree char *full = gn_project_path(project, path);
    const char *root_end = full + strlen(full) - strlen(path);
    for (char *slash; (slash = strrchr(root_end, '/'));) {
        *slash = '\0';
        if (rmdir(full) != 0)
            break;
    }
}

bool gn_project_sweep(gn_project *project, const char *prefix, gn_file_filter *doomed,
                      void *context, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_record_keys(project->record, "files", prefix);
    for (unsigned i = paths->len; i-- > 0;) {
        const char *path = paths->pdata[i];
        g_autoptr(json_t) entry = gn_record_get(project->record, "files", path);
        if (!doomed(context, path, entry))
            continue;
        if (!gn_project_discard(project, path, err))
            return false;
        remove_empty_folders(project, path);
    }
    return true;
}

bool gn_is_unlisted(void *path_set, const char *path, G_GNUC_UNUSED const json_t *entry)
{
    return !g_hash_table_contains(path_set, path);
}

GHashTable *gn_string_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}
