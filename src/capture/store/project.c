#include "capture/store/project.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "capture/store/disk.h"

#define MEMO_FILE GN_WORK_FOLDER "/digests"
#define SEAL      "<!-- seal "

enum { SEAL_DIGITS = 16, WORTH_REMEMBERING = 64 << 10 };

static bool seems_unmounted(const gn_project *project, const char *folder)
{
    g_autofree char *path = gn_project_path(project, folder),
                    *prefix = g_strconcat(folder, "/", NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    if (!listing || g_dir_read_name(listing))
        return false;
    g_autoptr(GPtrArray) recorded = gn_record_keys(project->record, "files", prefix);
    return recorded->len;
}

// Otherwise all that is on a disk that is unplugged would seem to have been deleted.
static bool check_links(const gn_project *project, gn_error *err)
{
    static const char *const folders[] = {GN_FRAMES_FOLDER, GN_MASKS_FOLDER,      GN_CUBEMAP_FOLDER,
                                          GN_FACES_FOLDER,  GN_FACE_MASKS_FOLDER, GN_RIG_FOLDER,
                                          GN_DATASET_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = gn_project_path(project, folders[i]);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (target && !g_file_test(path, G_FILE_TEST_IS_DIR))
            return gn_fail(err, GN_ERROR_IO, "%s is a link to %s, where there is no folder", path,
                           target);
        if (target && seems_unmounted(project, folders[i]))
            return gn_fail(err, GN_ERROR_IO,
                           "%s is a link to %s, which is empty; mount its disk or, if you emptied "
                           "it yourself, put any file there",
                           path, target);
    }
    return true;
}

gn_project *gn_project_open(const char *folder, gn_shard shard, gn_error *err)
{
    g_autoptr(gn_project) project = g_new0(gn_project, 1);
    project->folder = g_strdup(folder);
    if (!(project->record = gn_record_open(folder, shard, err)) || !check_links(project, err))
        return NULL;
    g_autofree char *memo = gn_project_path(project, MEMO_FILE);
    project->memo = gn_memo_load(memo);
    return g_steal_pointer(&project);
}

bool gn_project_save(gn_project *project, gn_error *err)
{
    g_autofree char *name = gn_record_stage(project->record);
    g_autofree char *staged = gn_project_path(project, name);
    g_autofree char *memo = gn_project_path(project, MEMO_FILE);
    gn_memo_save(project->memo, staged, memo);
    return gn_record_save(project->record, err);
}

void gn_project_close(gn_project *project)
{
    if (!project)
        return;
    gn_memo_free(project->memo);
    gn_record_close(project->record);
    g_free(project->folder);
    g_free(project);
}

char *gn_project_path(const gn_project *project, const char *path)
{
    return g_build_filename(project->folder, path, NULL);
}

char *gn_recorded_path(const gn_project *project, const json_t *entry, const char *key)
{
    g_autofree char *folder = g_canonicalize_filename(project->folder, NULL);
    g_autofree char *path = g_uri_unescape_string(gn_json_text(entry, key), NULL);
    return g_canonicalize_filename(path ? path : "", folder);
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
    return gn_project_has(project, folder) ? gn_folder_files(full, err) : g_ptr_array_new();
}

// We set the nanoseconds of a file's time from its hash, and any edit sets them anew. So one
// stat() shows that a file is as we wrote it, and the record holds nothing that varies by run.
static long stamp_of(gn_hash content)
{
    return (long)(content % 1000000000);
}

static bool compute_hash(G_GNUC_UNUSED void *unused, const char *path, gn_hash *hash, gn_error *err)
{
    return gn_hash_file(path, hash, err);
}

static bool compute_fingerprint(G_GNUC_UNUSED void *unused, const char *path, gn_hash *hash,
                                gn_error *err)
{
    return gn_fingerprint_file(path, hash, err);
}

bool gn_project_fingerprint(const gn_project *project, const char *file, gn_hash *hash,
                            gn_error *err)
{
    return gn_memo_digest(project->memo, &(gn_digest){"fingerprint", compute_fingerprint}, file,
                          hash, err);
}

static bool hash_content(gn_memo *memo, const char *path, const struct stat *info, bool our_link,
                         gn_hash *hash, gn_error *err)
{
    g_autofree char *target =
        our_link && S_ISLNK(info->st_mode) ? g_file_read_link(path, NULL) : NULL;
    if (!target)
        return gn_memo_digest(info->st_size >= WORTH_REMEMBERING ? memo : NULL,
                              &(gn_digest){"hash", compute_hash}, path, hash, err);
    *hash = gn_hash_bytes(target, strlen(target));
    return true;
}

// Writes into a page's seal the hash of the page with zeros there. False if it has no seal.
static bool seal(GString *page)
{
    char *mark = strstr(page->str, SEAL), digits[SEAL_DIGITS + 1];
    if (!mark || strlen(mark) < strlen(SEAL) + SEAL_DIGITS)
        return false;
    memset(mark + strlen(SEAL), '0', SEAL_DIGITS);
    g_snprintf(digits, sizeof digits, GN_HASH_FORMAT, gn_hash_bytes(page->str, page->len));
    memcpy(mark + strlen(SEAL), digits, SEAL_DIGITS);
    return true;
}

static bool has_unbroken_seal(const char *path)
{
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, NULL))
        return false;
    g_autoptr(GString) page = g_string_new_len((const char *)file.data, (gssize)file.size);
    return seal(page) && memcmp(page->str, file.data, file.size) == 0;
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
    else if (!hash_content(trust_stamp ? project->memo : NULL, full, &info,
                           json_object_get(entry, "symlink"), &state->content, err))
        return false;
    const bool unchanged =
        json_object_get(entry, "sealed") ? has_unbroken_seal(full) : state->content == written;
    state->owner = !entry ? GN_FOREIGN : unchanged ? GN_OURS : GN_EDITED;
    return true;
}

bool gn_project_inspect(gn_project *project, const char *path, gn_file_state *state, gn_error *err)
{
    return inspect(project, path, true, state, err);
}

bool gn_project_content(gn_project *project, const char *path, gn_hash *content, gn_error *err)
{
    g_autofree char *full = gn_project_path(project, path);
    gn_file_state state;
    if (g_file_test(full, G_FILE_TEST_IS_SYMLINK))
        return gn_memo_digest(project->memo, &(gn_digest){"hash", compute_hash}, full, content,
                              err);
    const bool ok = gn_project_inspect(project, path, &state, err);
    *content = state.content;
    return ok;
}

static void count_change(gn_project *project, const char *path, atomic_int *counter)
{
    (*counter)++;
    if (g_str_has_prefix(path, GN_RIG_FOLDER))
        project->rig_changed = true;
}

static bool is_present(void *project, const char *path)
{
    return gn_project_has(project, path);
}

char *gn_project_kept_path(gn_project *project, const char *path)
{
    const char *dot = strrchr(path, '.'), *extension = dot ? dot : path + strlen(path);
    g_autofree char *stem = g_strdup_printf(GN_KEPT_FOLDER "/%.*s", (int)(extension - path), path);
    return gn_free_name(stem, extension, is_present, project);
}

static bool set_aside(gn_project *project, const char *path, gn_error *err)
{
    g_autofree char *place = gn_project_kept_path(project, path);
    count_change(project, path, &project->set_aside);
    return gn_record_withdraw(project->record, path, place, err);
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

// Takes the entry.
static bool publish(gn_project *project, const gn_output *output, const char *staged, json_t *entry,
                    gn_error *err)
{
    g_autoptr(json_t) owned = entry;
    gn_file_state state;
    if (!clear_way(project, output->path, &state, err) ||
        !gn_record_publish(project->record, staged, output->path, owned, err))
        return false;
    count_change(project, output->path, &project->written);
    return true;
}

// Takes the entry.
static bool write_file(gn_project *project, const gn_output *output, const void *data, size_t size,
                       json_t *entry, gn_error *err)
{
    g_autofree char *staged = gn_record_stage(project->record);
    g_autofree char *full = gn_project_path(project, staged);
    if (gn_write_new_file(full, data, size, stamp_of(gn_json_hash(entry, "hash")), err))
        return publish(project, output, staged, entry, err);
    json_decref(entry);
    return gn_fail_in(err, "%s/%s", project->folder, output->path);
}

bool gn_project_write(gn_project *project, const gn_output *output, const void *data, size_t size,
                      gn_error *err)
{
    return write_file(project, output, data, size,
                      make_entry(output, gn_hash_bytes(data, size), size), err);
}

bool gn_project_write_for_user(gn_project *project, const char *path, const json_t *entry,
                               const void *data, size_t size, gn_error *err)
{
    g_autofree char *staged = gn_record_stage(project->record);
    g_autofree char *full = gn_project_path(project, staged);
    const gn_output output = {path, 0, gn_json_text(entry, "frame")};
    return (gn_write_new_file(full, data, size, GN_DURABLE, err) ||
            gn_fail_in(err, "%s/%s", project->folder, path)) &&
           publish(project, &output, staged, entry ? make_entry(&output, 0, 0) : NULL, err);
}

bool gn_project_update(gn_project *project, const gn_output *output, const void *data, size_t size,
                       gn_error *err)
{
    gn_output named = *output;
    named.recipe = gn_hash_bytes(data, size);
    gn_file_state state;
    return gn_project_inspect(project, named.path, &state, err) &&
           ((state.owner != GN_MISSING && state.recipe == named.recipe) ||
            gn_project_write(project, &named, data, size, err));
}

bool gn_project_write_page(gn_project *project, const gn_output *output, GString *page,
                           gn_error *err)
{
    g_autofree char *line = g_strdup_printf("\n" SEAL "%0*d -->", SEAL_DIGITS, 0);
    seal(g_string_insert(page, (gssize)strcspn(page->str, "\n"), line));
    json_t *entry = json_pack("{s:o, s:b}", "recipe", gn_hash_json(output->recipe), "sealed", true);
    return write_file(project, output, page->str, page->len, entry, err);
}

// Relative, so that the project can move, unless the link lies in a folder that is elsewhere.
static GString *link_target(const gn_project *project, const char *path, const char *source)
{
    g_autofree char *root = realpath(project->folder, NULL);
    GString *target = g_string_new(source);
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *folder =
            g_strdup_printf("%s/%.*s", project->folder, (int)(slash - path), path);
        if (root && g_file_test(folder, G_FILE_TEST_IS_SYMLINK)) {
            g_string_printf(target, "%s/%s", root, source);
            break;
        }
        g_string_prepend(target, "../");
    }
    return target;
}

static bool link_symbolically(gn_project *project, const gn_output *output, const char *source,
                              gn_error *err)
{
    g_autofree char *staged = gn_record_stage(project->record);
    g_autofree char *full = gn_project_path(project, staged);
    g_autoptr(GString) target = link_target(project, output->path, source);
    if (symlink(target->str, full) != 0)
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
    g_autofree char *full = gn_project_path(project, staged);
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
    if (kind == GN_LINK_HARD && linkat(AT_FDCWD, from, AT_FDCWD, full, AT_SYMLINK_FOLLOW) == 0)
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

void gn_project_remove_empty_folders(const gn_project *project, const char *path)
{
    g_autofree char *full = gn_project_path(project, path);
    const char *root_end = full + strlen(full) - strlen(path);
    for (char *slash; (slash = strrchr(root_end, '/'));) {
        *slash = '\0';
        if (rmdir(full) != 0)
            break;
    }
}

bool gn_project_bring_back(gn_project *project, const char *place, const char *path, json_t *entry,
                           gn_error *err)
{
    if (!gn_record_publish(project->record, place, path, entry, err))
        return false;
    count_change(project, path, &project->written);
    gn_project_remove_empty_folders(project, place);
    return true;
}

bool gn_project_discard_all(gn_project *project, GPtrArray *paths, gn_error *err)
{
    gn_natural_sort(paths);
    for (unsigned i = paths->len; i-- > 0;) {
        if (!gn_project_discard(project, paths->pdata[i], err))
            return false;
        gn_project_remove_empty_folders(project, paths->pdata[i]);
    }
    return true;
}

bool gn_project_sweep(gn_project *project, const char *prefix, GHashTable *wanted, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_record_keys(project->record, "files", prefix);
    for (unsigned i = paths->len; wanted && i-- > 0;)
        if (g_hash_table_contains(wanted, paths->pdata[i]))
            g_ptr_array_remove_index_fast(paths, i);
    return gn_project_discard_all(project, paths, err);
}
