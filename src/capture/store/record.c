#include "capture/store/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"
#include "capture/store/names.h"

enum { LOCK_RANGE = 1 << 30 };

static const char *const sections[] = {"options", "inputs", "dropped",   "shelved",
                                       "shards",  "masked", "forgotten", "dataset",
                                       "kept",    "files",  NULL};

struct gn_record {
    gn_mutex strings_lock;
    GStringChunk *strings;
    const char *folder, *work;
    char run_name[32]; // Sorts by time, and is unique among machines.
    gn_shard shard;
    bool made_folder;
    int lock_file, journal_file;
    atomic_uint staged_count;

    gn_mutex lock;
    json_t *root;
    GPtrArray *replaced; // Former values, which callers may still hold.
    GHashTable *index;   // Once needed: for each "FIELD TEXT", the paths whose entries have had it.
    bool unsaved;
};

const char *gn_record_intern(gn_record *record, const char *text)
{
    GN_LOCKED(&record->strings_lock);
    return g_string_chunk_insert_const(record->strings, text);
}

const char *gn_record_path(gn_record *record, const char *name)
{
    g_autofree char *path = g_build_filename(record->folder, name, NULL);
    return gn_record_intern(record, path);
}

static bool exists(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat info;
    return lstat(path, &info) == 0;
}

// Sets errno if it fails.
static bool write_all(int file, const void *data, size_t size)
{
    for (ssize_t written = 0; size; size -= written, data = (const char *)data + written)
        if ((written = write(file, data, size)) < 0)
            return false;
    return true;
}

// The error gives the cause without the path, which is a temporary one.
static bool write_new_file(const char *path, const void *data, size_t size, long stamp,
                           gn_error *err)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = file >= 0 && write_all(file, data, size);
    if (ok && stamp != GN_DURABLE)
        futimens(file, (struct timespec[]){{0, UTIME_OMIT}, {time(NULL), stamp}});
    else if (ok)
        ok = fsync(file) == 0;
    if (file >= 0 && close(file) != 0)
        ok = false;
    if (!ok) {
        gn_error_set_errno(err, "cannot write");
        unlink(path);
    }
    return ok;
}

// A shard locks its fraction of a range of bytes, so that any two runs whose shares overlap meet.
static bool take_lock(gn_record *record, gn_error *err)
{
    g_autofree char *path = g_build_filename(record->work, "lock", NULL);
    record->made_folder = !g_file_test(record->folder, G_FILE_TEST_EXISTS);
    if (g_mkdir_with_parents(record->work, 0777) != 0 ||
        (record->lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0 ||
        access(record->folder, W_OK) != 0)
        return gn_fail_errno(err, "%s: cannot write to the project folder", record->folder);
    const int64_t index = record->shard.index, count = MAX(record->shard.count, 1);
    struct flock range = {.l_type = F_WRLCK, .l_start = LOCK_RANGE * index / count};
    range.l_len = LOCK_RANGE * (index + 1) / count - range.l_start;
    if (fcntl(record->lock_file, F_OFD_SETLK, &range) == 0)
        return true;
    record->made_folder = false;
    if (errno == EAGAIN || errno == EACCES)
        return gn_fail(err, GN_ERROR_BUSY, "%s: another run is working in this project folder",
                       record->folder);
    return gn_fail_errno(err, "%s: cannot lock the project folder", record->folder);
}

static bool stays_inside(const char *path)
{
    g_autofree char *framed = g_strconcat("/", path, "/", NULL);
    return !strstr(framed, "//") && !strstr(framed, "/../");
}

static bool load(gn_record *record, gn_error *err)
{
    const char *path = gn_record_path(record, GN_RECORD_FILE);
    g_autofree char *text = exists(record->folder, GN_RECORD_FILE)
                                ? gn_file_read_text(path, INT_MAX, err)
                                : g_strdup_printf("{\"format\": %d}", GN_RECORD_FORMAT);
    json_error_t cause;
    if (!text)
        return false;
    if (!(record->root = json_loads(text, 0, &cause)))
        return gn_fail(err, GN_ERROR_FORMAT, "%s:%d: %s", path, cause.line, cause.text);
    const json_int_t format = json_integer_value(json_object_get(record->root, "format"));
    if (format > GN_RECORD_FORMAT)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s: format version %lld needs a newer Gnomon",
                       path, format);
    if (format < 1)
        return gn_fail(err, GN_ERROR_FORMAT,
                       "%s: not a Gnomon project: \"format\" is missing or no whole number", path);
    for (const char *const *name = sections; *name; name++)
        if (!json_is_object(json_object_get(record->root, *name)))
            json_object_set_new(record->root, *name, json_object());
    return true;
}

static void index_file(GHashTable *index, const char *path, const json_t *entry)
{
    for (const char *const *field = (const char *[]){"frame", "input", NULL}; *field; field++) {
        g_autofree char *key = g_strconcat(*field, " ", gn_json_text(entry, *field), NULL);
        if (json_object_get(entry, *field))
            gn_string_lists_add(index, key, path);
    }
}

static void apply(gn_record *record, const json_t *change)
{
    json_t *section = json_object_get(record->root, gn_json_text(change, "section"));
    json_t *value = json_object_get(change, "value");
    const char *key = gn_json_text(change, "key");
    g_ptr_array_add(record->replaced, json_incref(json_object_get(section, key)));
    if (value)
        json_object_set(section, key, value);
    else
        json_object_del(section, key);
    if (value && record->index && section == json_object_get(record->root, "files"))
        index_file(record->index, key, value);
    record->unsaved = true;
}

// A change that moves a file names it as "unless": if that is still there, the move never came.
static bool replay(gn_record *record, const char *name, gn_error *err)
{
    g_autofree char *path = g_build_filename(record->work, name, NULL);
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, err))
        return false;
    const char *const end = (const char *)file.data + file.size;
    for (const char *line = (const char *)file.data, *next; line < end; line = next + 1) {
        next = memchr(line, '\n', end - line);
        next = next ? next : end;
        g_autoptr(json_t) change = json_loadb(line, next - line, 0, NULL); // The last may be cut.
        const char *unless = gn_json_text(change, "unless");
        if (change && !(*unless && exists(record->folder, unless)))
            apply(record, change);
    }
    return true;
}

static bool check_paths(const gn_record *record, const char *section, gn_error *err)
{
    const char *path;
    json_t *value;
    json_object_foreach (json_object_get(record->root, section), path, value) {
        const char *place = json_string_value(json_object_get(value, "place"));
        const char *suspect = place && stays_inside(path) ? place : path;
        if (!stays_inside(suspect))
            return gn_fail(err, GN_ERROR_FORMAT,
                           "%s/" GN_RECORD_FILE ": '%s' is outside the project", record->folder,
                           suspect);
    }
    return true;
}

// Reads the file and the journals. An older format is migrated in memory, and saved with the next
// change.
static bool read_record(gn_record *record, gn_error *err)
{
    g_autoptr(GPtrArray) names = NULL;
    if (!load(record, err) ||
        (exists(record->folder, GN_WORK_FOLDER) && !(names = gn_folder_list(record->work, err))))
        return false;
    GN_EACH (const char, name, names)
        if (g_str_has_suffix(name, ".journal") && !replay(record, name, err))
            return false;
    gn_migrate(record->root);
    return check_paths(record, "files", err) && check_paths(record, "shelved", err);
}

static gn_record *create(const char *folder, gn_shard shard)
{
    gn_record *record = g_new(gn_record, 1);
    *record = (gn_record){
        .strings_lock = GN_MUTEX_INIT,
        .strings = g_string_chunk_new(4096),
        .shard = shard,
        .lock_file = -1,
        .journal_file = -1,
        .lock = GN_MUTEX_INIT,
        .replaced = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref),
    };
    record->folder = gn_record_intern(record, folder);
    record->work = gn_record_path(record, GN_WORK_FOLDER);
    g_snprintf(record->run_name, sizeof record->run_name, "%" PRId64 "-%08x", g_get_real_time(),
               g_random_int());
    return record;
}

// A run that ends meanwhile folds its journal into the file, so a second look finds all there.
gn_record *gn_record_peek(const char *folder, gn_error *err)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        gn_record *record = create(folder, (gn_shard){0});
        if (read_record(record, err))
            return record;
        gn_record_close(record);
    }
    return NULL;
}

// A folder that is not ours to work in does not get so much as a lock file.
static bool may_lock(gn_record *record, gn_error *err)
{
    const bool ok = exists(record->work, "lock") || load(record, err);
    g_clear_pointer(&record->root, json_decref);
    return ok;
}

gn_record *gn_record_open(const char *folder, gn_shard shard, gn_error *err)
{
    gn_record *record = create(folder, shard);
    if (!may_lock(record, err) || !take_lock(record, err) || !read_record(record, err) ||
        !gn_record_save(record, err))
        g_clear_pointer(&record, gn_record_close);
    return record;
}

static void remove_work_files(const gn_record *record, const char *suffix)
{
    GN_EACH_NEW (const char, name, gn_folder_list(record->work, NULL)) {
        g_autofree char *path = g_build_filename(record->work, name, NULL);
        if (g_str_has_suffix(path, suffix))
            unlink(path);
    }
}

static bool write_root(gn_record *record, gn_error *err)
{
    g_autofree char *text =
        json_dumps(record->root, JSON_INDENT(1) | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    return text ? gn_record_replace(record, GN_RECORD_FILE, text, strlen(text), GN_DURABLE, err)
                : gn_fail(err, GN_ERROR_MEMORY, "%s/" GN_RECORD_FILE ": out of memory",
                          record->folder);
}

bool gn_record_save(gn_record *record, gn_error *err)
{
    GN_LOCKED(&record->lock);
    if (record->shard.count)
        return true;
    if (record->unsaved && !write_root(record, err))
        return false;
    record->unsaved = false;
    if (record->journal_file >= 0)
        close(record->journal_file);
    record->journal_file = -1;
    remove_work_files(record, ".journal"); // First, since they refer to the staged files.
    remove_work_files(record, ".part");
    return true;
}

void gn_record_close(gn_record *record)
{
    if (!record)
        return;
    // A run that was refused before it began leaves no folder behind.
    if (record->made_folder && !record->shard.count && !record->unsaved &&
        !exists(record->folder, GN_RECORD_FILE)) {
        remove_work_files(record, "lock");
        rmdir(record->work);
        rmdir(record->folder);
    }
    if (record->journal_file >= 0)
        close(record->journal_file);
    if (record->lock_file >= 0)
        close(record->lock_file);
    g_clear_pointer(&record->index, g_hash_table_unref);
    json_decref(record->root);
    g_ptr_array_unref(record->replaced);
    g_string_chunk_free(record->strings);
    g_free(record);
}

const json_t *gn_record_get(gn_record *record, const char *section, const char *key)
{
    GN_LOCKED(&record->lock);
    return json_object_get(json_object_get(record->root, section), key);
}

GPtrArray *gn_record_keys(gn_record *record, const char *section, const char *prefix)
{
    GN_LOCKED(&record->lock);
    GPtrArray *keys = g_ptr_array_new();
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(record->root, section), key, value)
        if (g_str_has_prefix(key, prefix))
            g_ptr_array_add(keys, (char *)gn_record_intern(record, key));
    gn_natural_sort(keys);
    return keys;
}

GPtrArray *gn_record_find(gn_record *record, const char *field, const char *text)
{
    GN_LOCKED(&record->lock);
    json_t *files = json_object_get(record->root, "files");
    if (!record->index) {
        record->index = gn_string_lists();
        const char *path;
        json_t *entry;
        json_object_foreach (files, path, entry)
            index_file(record->index, path, entry);
    }
    g_autofree char *key = g_strconcat(field, " ", text, NULL);
    const GPtrArray *candidates = g_hash_table_lookup(record->index, key);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *paths = g_ptr_array_new();
    GN_EACH (char, path, candidates) {
        const json_t *entry = json_object_get(files, path);
        if (entry && g_str_equal(gn_json_text(entry, field), text) && g_hash_table_add(seen, path))
            g_ptr_array_add(paths, (char *)gn_record_intern(record, path));
    }
    gn_natural_sort(paths);
    return paths;
}

static bool journal(gn_record *record, const json_t *change, gn_error *err)
{
    if (record->journal_file < 0) {
        g_autofree char *path = g_strdup_printf("%s/%s.journal", record->work, record->run_name);
        record->journal_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    }
    g_autofree char *text = json_dumps(change, JSON_COMPACT);
    if (!text)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: cannot record text that is not UTF-8",
                       record->folder);
    g_autofree char *line = g_strconcat("\n", text, NULL); // Apart from a line that was cut.
    return (record->journal_file >= 0 && write_all(record->journal_file, line, strlen(line))) ||
           gn_fail_errno(err, "%s: cannot write to the project folder", record->folder);
}

static json_t *make_change(const char *section, const char *key, json_t *value, const char *unless)
{
    return json_pack("{s:s, s:s, s:o*, s:s*}", "section", section, "key", key, "value", value,
                     "unless", unless);
}

bool gn_record_set(gn_record *record, const char *section, const char *key, json_t *value,
                   gn_error *err)
{
    GN_LOCKED(&record->lock);
    g_autoptr(json_t) change = make_change(section, key, value, NULL);
    const json_t *old = json_object_get(json_object_get(record->root, section), key);
    if (change && (old == value || json_equal(old, value)))
        return true;
    if (!journal(record, change, err))
        return false;
    apply(record, change);
    return true;
}

const char *gn_record_stage(gn_record *record)
{
    g_autofree char *path =
        g_strdup_printf(GN_WORK_FOLDER "/%s-%u.part", record->run_name, record->staged_count++);
    return gn_record_intern(record, path);
}

const char *gn_record_stage_file(gn_record *record, const char *key, const void *data, size_t size,
                                 long stamp, gn_error *err)
{
    const char *staged = gn_record_stage(record);
    if (write_new_file(gn_record_path(record, staged), data, size, stamp, err))
        return staged;
    gn_error_prefix(err, "%s/%s", record->folder, key);
    return NULL;
}

bool gn_record_replace(gn_record *record, const char *key, const void *data, size_t size,
                       long stamp, gn_error *err)
{
    const char *staged = gn_record_stage_file(record, key, data, size, stamp, err);
    const char *path = gn_record_path(record, key);
    return staged && (rename(gn_record_path(record, staged), path) == 0 ||
                      gn_fail_errno(err, "%s: cannot write", path));
}

typedef enum outcome { FAILED, DONE, OTHER_DISK } outcome;

// Journals the entry of a file, and makes that true by renaming `from` to `to`, or by deleting it.
static outcome commit(gn_record *record, const char *key, json_t *value, const char *from,
                      const char *to, gn_error *err)
{
    g_autoptr(json_t) change = make_change("files", key, json_incref(value), from);
    const char *source = gn_record_path(record, from),
               *place = to ? gn_record_path(record, to) : NULL;
    g_autofree char *folder = to ? g_path_get_dirname(place) : NULL;
    GN_LOCKED(&record->lock);
    // A name that is not UTF-8 is a file of the user's, which has no entry to change.
    const bool recordable = value || g_utf8_validate(key, -1, NULL);
    if ((to && !gn_folder_make(folder, err)) || (recordable && !journal(record, change, err)))
        return FAILED;
    if (to ? rename(source, place) == 0 : unlink(source) == 0 || errno == ENOENT) {
        if (recordable)
            apply(record, change);
        return DONE;
    }
    if (errno == EXDEV && to)
        return OTHER_DISK;
    gn_error_set_errno(err, to ? "%s: cannot write" : "%s: cannot remove", to ? place : source);
    return FAILED;
}

// Copies a symbolic link or a file over what is at `to`: durably, or else with its stamp.
static bool copy_file(const char *from, const char *to, bool durable, gn_error *err)
{
    g_autofree char *target = g_file_read_link(from, NULL);
    unlink(to);
    if (target)
        return symlink(target, to) == 0 || gn_fail_errno(err, "cannot make a link");
    g_auto(gn_mapped) file = {0};
    struct stat info;
    return (stat(from, &info) == 0 || gn_fail_errno(err, "%s", from)) &&
           gn_file_map(from, &file, err) &&
           write_new_file(to, file.data, file.size, durable ? GN_DURABLE : info.st_mtim.tv_nsec,
                          err);
}

// A file goes to another disk as a hidden copy beside its place, which is then renamed. The name is
// the same each time, so that doing the job again uses up what a kill left.
static char *copy_beside(gn_record *record, const char *from, const char *to, gn_error *err)
{
    g_autofree char *folder = g_path_get_dirname(to);
    g_autofree char *copy =
        g_strdup_printf("%s/." GN_HASH_FORMAT ".part", folder, gn_hash_of("%s", to));
    const char *source = gn_record_path(record, from), *place = gn_record_path(record, copy);
    if (copy_file(source, place, !g_str_has_prefix(from, GN_WORK_FOLDER), err))
        return g_steal_pointer(&copy);
    gn_error_prefix(err, "%s/%s", record->folder, to);
    return NULL;
}

bool gn_record_publish(gn_record *record, const char *from, const char *key, json_t *value,
                       gn_error *err)
{
    const outcome first = commit(record, key, value, from, key, err);
    if (first != OTHER_DISK)
        return first == DONE;
    g_autofree char *copy = copy_beside(record, from, key, err);
    const char *source = gn_record_path(record, from);
    return copy && commit(record, key, value, copy, key, err) == DONE &&
           (unlink(source) == 0 || gn_fail_errno(err, "%s: cannot remove", source));
}

bool gn_record_withdraw(gn_record *record, const char *key, const char *to, gn_error *err)
{
    const outcome first = commit(record, key, NULL, key, to, err);
    if (first != OTHER_DISK)
        return first == DONE;
    g_autofree char *copy = copy_beside(record, key, to, err);
    return copy && commit(record, to, NULL, copy, to, err) == DONE &&
           commit(record, key, NULL, key, NULL, err) == DONE;
}
