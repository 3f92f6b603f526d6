#include "capture/store/project.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "capture/store/options.h"

#define SEAL "<!-- seal "

enum { SEAL_DIGITS = 16, WORTH_REMEMBERING = 64 << 10 };

static bool seems_unmounted(const gn_project *project, const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(gn_project_path(project, folder), 0, NULL);
    if (!listing || g_dir_read_name(listing))
        return false;
    g_autoptr(GPtrArray) recorded = gn_project_files(project, gn_text(project, "%s/", folder));
    return recorded->len;
}

// Otherwise all that is on a disk that is unplugged would seem to have been deleted.
static bool check_links(const gn_project *project, gn_error *err)
{
    static const char *const folders[] = {GN_FRAMES_FOLDER, GN_MASKS_FOLDER,      GN_CUBEMAP_FOLDER,
                                          GN_FACES_FOLDER,  GN_FACE_MASKS_FOLDER, GN_RIG_FOLDER,
                                          GN_DATASET_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        const char *path = gn_project_path(project, folders[i]);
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

static gn_project *create(const char *folder, gn_record *record)
{
    gn_project *project = record ? g_new0(gn_project, 1) : NULL;
    if (project)
        *project = (gn_project){gn_record_intern(record, folder), record};
    return project;
}

gn_project *gn_project_open(const char *folder, gn_shard shard, gn_error *err)
{
    g_autoptr(gn_project) project = create(folder, gn_record_open(folder, shard, err));
    if (!project || !check_links(project, err))
        return NULL;
    project->memo = gn_memo_load(project->record);
    return g_steal_pointer(&project);
}

gn_project *gn_project_peek(const char *folder, gn_error *err)
{
    g_autoptr(gn_project) project = create(folder, gn_record_peek(folder, err));
    g_autoptr(gn_options) options =
        project ? gn_options_merge(NULL, gn_record_get(project->record, "options", "capture"), err)
                : NULL;
    const gn_face_params params = gn_face_params_from(options);
    return options && gn_cameras_from(&project->cameras, &params.cameras, err)
               ? g_steal_pointer(&project)
               : NULL;
}

bool gn_project_save(gn_project *project, gn_error *err)
{
    gn_memo_save(project->memo, project->record);
    return gn_record_save(project->record, err);
}

void gn_project_close(gn_project *project)
{
    if (!project)
        return;
    gn_memo_free(project->memo);
    gn_record_close(project->record);
    g_free(project);
}

const char *gn_own(const gn_project *project, char *text)
{
    g_autofree char *taken = text;
    return taken ? gn_record_intern(project->record, taken) : NULL;
}

const char *gn_text(const gn_project *project, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return gn_own(project, text);
}

const char *gn_project_path(const gn_project *project, const char *path)
{
    return gn_record_path(project->record, path);
}

bool gn_project_has(const gn_project *project, const char *path)
{
    struct stat info;
    return lstat(gn_project_path(project, path), &info) == 0;
}

GPtrArray *gn_project_paths(const gn_project *project, const char *folder, gn_error *err)
{
    g_autoptr(GPtrArray) names = NULL;
    if (gn_project_has(project, folder) &&
        !(names = gn_folder_files(gn_project_path(project, folder), err)))
        return NULL;
    GPtrArray *paths = g_ptr_array_new();
    GN_EACH (const char, name, names)
        g_ptr_array_add(paths, (char *)gn_own(project, g_build_filename(folder, name, NULL)));
    return paths;
}

bool gn_project_image_size(const gn_project *project, const char *path, gn_image *size,
                           gn_error *err)
{
    return gn_image_read(gn_project_path(project, path),
                         &(gn_image_read_params){.header_only = true}, size, err);
}

bool gn_project_find(const gn_project *project, const char *path, gn_output *entry)
{
    const json_t *json = gn_record_get(project->record, "files", path);
    if (entry) {
        entry->path = path;
        gn_fields_unpack(json, gn_output_fields, entry);
        gn_fields_unpack(json, gn_source_fields, &entry->source);
    }
    return json;
}

static json_t *pack(const gn_output *entry)
{
    json_t *json = gn_fields_pack(json_object(), gn_output_fields, entry);
    return entry->source.input ? gn_fields_pack(json, gn_source_fields, &entry->source) : json;
}

bool gn_project_amend(gn_project *project, const gn_output *entry, gn_error *err)
{
    return gn_record_set(project->record, "files", entry->path, pack(entry), err);
}

GPtrArray *gn_project_files(const gn_project *project, const char *prefix)
{
    return gn_record_keys(project->record, "files", prefix);
}

GArray *gn_project_entries(const gn_project *project, GPtrArray *paths)
{
    GArray *entries = g_array_set_size(GN_LIST_OF(gn_output, NULL), paths->len);
    gn_output *entry = (gn_output *)entries->data;
    GN_EACH_NEW (const char, path, paths)
        gn_project_find(project, path, entry++);
    return entries;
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

bool gn_project_fingerprint(const gn_project *project, const char *file, const char *second,
                            gn_hash *hash, gn_error *err)
{
    const gn_digest digest = {"fingerprint", compute_fingerprint};
    gn_hash other = 0;
    if (!gn_memo_digest(project->memo, &digest, file, hash, err) ||
        (second && !gn_memo_digest(project->memo, &digest, second, &other, err)))
        return false;
    *hash = second ? gn_hash_pair(*hash, other) : *hash;
    return true;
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
    const char *full = gn_project_path(project, path);
    *state = (gn_file_state){GN_MISSING};
    const bool recorded = gn_project_find(project, path, &state->entry);
    const gn_output *entry = &state->entry;
    state->recipe = entry->recipe;
    struct stat info;
    if (lstat(full, &info) != 0)
        return errno == ENOENT || gn_fail_errno(err, "%s", full);
    if (recorded && info.st_size == 0) { // What a power cut leaves of a new file.
        *state = (gn_file_state){GN_OURS, .entry = *entry};
        return true;
    }
    if (trust_stamp && info.st_mtim.tv_nsec == stamp_of(entry->hash) && info.st_size == entry->size)
        state->content = entry->hash;
    else if (!hash_content(trust_stamp ? project->memo : NULL, full, &info, entry->symlink,
                           &state->content, err))
        return false;
    const bool unchanged = entry->sealed ? has_unbroken_seal(full) : state->content == entry->hash;
    state->owner = !recorded ? GN_FOREIGN : unchanged ? GN_OURS : GN_EDITED;
    return true;
}

bool gn_project_inspect(gn_project *project, const char *path, gn_file_state *state, gn_error *err)
{
    return inspect(project, path, true, state, err);
}

bool gn_project_content(gn_project *project, const char *path, gn_hash *content, gn_error *err)
{
    const char *full = gn_project_path(project, path);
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

const char *gn_project_kept_path(gn_project *project, const char *path)
{
    const char *dot = strrchr(path, '.'), *extension = dot ? dot : path + strlen(path);
    const char *stem = gn_text(project, GN_KEPT_FOLDER "/%.*s", (int)(extension - path), path);
    return gn_own(project, gn_free_name(stem, extension, is_present, project));
}

// An edit made through a hard link may have been meant for either name. The link is ours to remove
// only while its twin keeps the content.
static bool is_last_copy(gn_project *project, const gn_file_state *link)
{
    gn_file_state twin;
    return link->entry.twin && !(inspect(project, link->entry.twin, false, &twin, NULL) &&
                                 gn_is_users(&twin) && twin.content == link->content);
}

// Moves the file to kept/ if it is the user's. This reads its content, whatever its time says.
static bool set_aside(gn_project *project, const char *path, gn_file_state *state, gn_error *err)
{
    if (!inspect(project, path, false, state, err))
        return false;
    if (state->owner == GN_OURS && is_last_copy(project, state))
        state->owner = GN_EDITED;
    if (!gn_is_users(state))
        return true;
    count_change(project, path, &project->set_aside);
    return gn_record_withdraw(project->record, path, gn_project_kept_path(project, path), err);
}

// Moves a file to `path`. Takes the entry.
static bool publish(gn_project *project, const char *from, const char *path, json_t *entry,
                    gn_error *err)
{
    g_autoptr(json_t) owned = entry;
    gn_file_state state;
    if (!set_aside(project, path, &state, err) ||
        !gn_record_publish(project->record, from, path, owned, err))
        return false;
    count_change(project, path, &project->written);
    return true;
}

static bool write_file(gn_project *project, const gn_output *entry, bool recorded, const void *data,
                       size_t size, gn_error *err)
{
    const char *staged =
        gn_record_stage_file(project->record, entry->path, data, size, stamp_of(entry->hash), err);
    return staged && publish(project, staged, entry->path, recorded ? pack(entry) : NULL, err);
}

static gn_output with_content(const gn_output *output, gn_hash hash, size_t size)
{
    gn_output entry = *output;
    entry.hash = hash;
    entry.size = (int64_t)size;
    return entry;
}

bool gn_project_write(gn_project *project, const gn_output *output, const void *data, size_t size,
                      gn_error *err)
{
    const gn_output entry = with_content(output, gn_hash_bytes(data, size), size);
    return write_file(project, &entry, true, data, size, err);
}

bool gn_project_write_image(gn_project *project, const gn_output *output, const gn_image *image,
                            int quality, gn_error *err)
{
    g_auto(gn_bytes) file = {0};
    return gn_image_encode(image,
                           &(gn_image_write_params){gn_image_format_of(output->path), quality},
                           &file, err) &&
           gn_project_write(project, output, file.data, file.size, err);
}

bool gn_project_write_for_user(gn_project *project, const char *path, const char *frame,
                               const gn_image *image, gn_error *err)
{
    g_auto(gn_bytes) file = {0};
    return gn_image_encode(image, &(gn_image_write_params){gn_image_format_of(path)}, &file, err) &&
           write_file(project, &(gn_output){path, .frame = frame}, frame, file.data, file.size,
                      err);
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
    const char *line = gn_text(project, "\n" SEAL "%0*d -->", SEAL_DIGITS, 0);
    seal(g_string_insert(page, (gssize)strcspn(page->str, "\n"), line));
    return write_file(project, &(gn_output){output->path, output->recipe, .sealed = true}, true,
                      page->str, page->len, err);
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
    const char *staged = gn_record_stage(project->record);
    g_autoptr(GString) target = link_target(project, output->path, source);
    if (symlink(target->str, gn_project_path(project, staged)) != 0)
        return gn_fail_errno(err, "%s/%s: cannot make a link", project->folder, output->path);
    gn_output entry = with_content(output, gn_hash_bytes(target->str, target->len), target->len);
    entry.symlink = true;
    return publish(project, staged, output->path, pack(&entry), err);
}

bool gn_project_link(gn_project *project, const gn_output *output, const char *source,
                     gn_hash content, gn_link_kind kind, gn_error *err)
{
    if (kind == GN_LINK_SYMBOLIC)
        return link_symbolically(project, output, source, err);
    const char *from = gn_project_path(project, source), *staged = gn_record_stage(project->record);
    struct stat original, present;
    if (stat(from, &original) != 0)
        return gn_fail_errno(err, "%s", from);
    gn_output entry = with_content(output, content, original.st_size), made;
    if (kind == GN_LINK_HARD && lstat(gn_project_path(project, output->path), &present) == 0 &&
        present.st_dev == original.st_dev &&
        present.st_ino == original.st_ino) { // Edited in place, under both names.
        count_change(project, output->path, &project->written);
        entry.twin =
            gn_project_find(project, source, &made) && made.hash == content ? NULL : source;
        return gn_project_amend(project, &entry, err);
    }
    if (kind == GN_LINK_HARD &&
        linkat(AT_FDCWD, from, AT_FDCWD, gn_project_path(project, staged), AT_SYMLINK_FOLLOW) == 0)
        return publish(project, staged, output->path, pack(&entry), err);
    g_auto(gn_mapped) file = {0};
    return gn_file_map(from, &file, err) &&
           gn_project_write(project, output, file.data, file.size, err);
}

bool gn_project_adopt(gn_project *project, const gn_output *output, gn_error *err)
{
    const gn_output entry = with_content(output, 0, 0);
    return gn_project_amend(project, &entry, err);
}

bool gn_project_discard(gn_project *project, const char *path, gn_error *err)
{
    gn_file_state state;
    if (!set_aside(project, path, &state, err))
        return false;
    if (state.owner == GN_MISSING)
        return gn_record_set(project->record, "files", path, NULL, err);
    if (state.owner != GN_OURS)
        return true;
    count_change(project, path, &project->removed);
    return gn_record_withdraw(project->record, path, NULL, err);
}

bool gn_project_withdraw(gn_project *project, const char *path, gn_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    if (gn_project_find(project, path, NULL))
        g_ptr_array_add(paths, (char *)path);
    return gn_project_discard_all(project, paths, err);
}

void gn_project_remove_empty_folders(const gn_project *project, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (rmdir(gn_project_path(project, folder)) != 0)
            break;
    }
}

static bool note_kept(gn_project *project, gn_hash content, gn_error *err)
{
    return gn_record_set(project->record, "kept", gn_text(project, GN_HASH_FORMAT, content),
                         json_true(), err);
}

bool gn_project_keep(gn_project *project, const gn_output *entry, gn_error *err)
{
    return (!entry->hash || note_kept(project, entry->hash, err)) &&
           gn_project_adopt(project, entry, err);
}

bool gn_project_is_kept(const gn_project *project, gn_hash content)
{
    return gn_record_get(project->record, "kept", gn_text(project, GN_HASH_FORMAT, content));
}

bool gn_project_replace_kept(gn_project *project, const char *place, const gn_bytes *file,
                             gn_error *err)
{
    const char *staged =
        gn_record_stage_file(project->record, place, file->data, file->size, GN_DURABLE, err);
    project->written += staged != NULL;
    return staged && note_kept(project, gn_hash_bytes(file->data, file->size), err) &&
           gn_record_publish(project->record, staged, place, NULL, err);
}

// A file of ours that was replaced in kept/ is still ours, but no longer what its recipe makes.
bool gn_project_bring_back(gn_project *project, const char *place, const char *path,
                           const json_t *entry, gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(project, place, &state, err))
        return false;
    json_t *now = json_deep_copy(entry);
    if (state.content != gn_json_hash(entry, "hash") && gn_project_is_kept(project, state.content))
        gn_fields_pack(now, gn_output_fields,
                       &(gn_output){.recipe = gn_hash_pair(gn_json_hash(entry, "recipe"), 0),
                                    .hash = state.content});
    const bool ok = publish(project, place, path, now, err);
    gn_project_remove_empty_folders(project, place);
    return ok;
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

bool gn_project_discard_folder(gn_project *project, const char *prefix, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_project_files(project, prefix);
    return gn_project_discard_all(project, paths, err);
}
