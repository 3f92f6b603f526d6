#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static bool map_descriptor(int fd, const char *path, gn_mapped *file, gn_error *err)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return gn_fail_errno(err, "%s", path);
    if (!S_ISREG(info.st_mode))
        return gn_fail(err, GN_ERROR_IO, "%s: not a regular file", path);
    const void *data = info.st_size ? mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    if (data == MAP_FAILED)
        return gn_fail_errno(err, "%s", path);
    *file = (gn_mapped){data, info.st_size};
    return true;
}

bool gn_file_map(const char *path, gn_mapped *file, gn_error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A pipe must not block us.
    if (fd < 0)
        return gn_fail_errno(err, "%s", path);
    const bool ok = map_descriptor(fd, path, file, err);
    close(fd);
    return ok;
}

void gn_file_unmap(gn_mapped *file)
{
    if (file->size)
        munmap((void *)file->data, file->size);
    *file = (gn_mapped){0};
}

char *gn_file_read_text(const char *path, size_t max_size, gn_error *err)
{
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, err))
        return NULL;
    if (file.size > max_size) {
        gn_error_set(err, GN_ERROR_LIMIT, "%s: over the limit of %zu bytes", path, max_size);
        return NULL;
    }
    if (memchr(file.data, 0, file.size)) {
        gn_error_set(err, GN_ERROR_FORMAT, "%s: not UTF-8 text", path);
        return NULL;
    }
    const size_t mark = file.size >= 3 && memcmp(file.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return g_strndup((const char *)file.data + mark, file.size - mark);
}

#ifdef O_TMPFILE
// linkat() cannot replace a file, so link to a hidden name and rename that.
static bool give_name(int fd, const char *folder, const char *path)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fd);
    if (linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return true;
    g_autofree char *hidden = g_strdup_printf("%s/.gnomon-%08x", folder, g_random_int());
    if (fsync(fd) != 0 || linkat(AT_FDCWD, self, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) != 0)
        return false;
    if (rename(hidden, path) == 0)
        return true;
    unlink(hidden);
    return false;
}

// A file that has no name until it is whole leaves nothing behind if we are killed. Not every file
// system has such files.
static bool write_unnamed(const char *path, const void *data, size_t size, mode_t mode)
{
    g_autofree char *folder = g_path_get_dirname(path);
    const int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    const bool ok = write(fd, data, size) == (ssize_t)size && give_name(fd, folder, path);
    close(fd);
    return ok;
}
#endif

static bool replace(const char *path, const void *data, size_t size, mode_t mode, GError **cause)
{
#ifdef O_TMPFILE
    if (write_unnamed(path, data, size, mode))
        return true;
#endif
    const GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    return g_file_set_contents_full(path, data, (gssize)size, flags, (int)mode, cause);
}

bool gn_file_write(const char *path, const void *data, size_t size, gn_error *err)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return gn_fail(err, GN_ERROR_IO, "%s: cannot write: not a regular file", path);
    g_autofree char *target = exists ? realpath(path, NULL) : NULL;
    const mode_t mode = exists ? old.st_mode & 0777 : 0666;
    g_autoptr(GError) cause = NULL;
    if (!replace(target ? target : path, data, size, mode, &cause)) {
        // GLib's message names its temporary file, and ends with the system's reason.
        const char *reason = strrchr(cause->message, ':');
        return gn_fail(err, GN_ERROR_IO, "%s: cannot write%s", path, reason ? reason : "");
    }
    if (exists)
        chmod(path, mode); // The umask may have narrowed it. Not every file system has modes.
    return true;
}

bool gn_folder_make(const char *path, gn_error *err)
{
    return g_mkdir_with_parents(path, 0777) == 0 ||
           gn_fail_errno(err, "%s: cannot make the folder", path);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *info,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void gn_folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int gn_natural_compare(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    const char *p = a, *q = b;
    while (*p && *q) {
        size_t m = 1, n = 1;
        if (g_ascii_isdigit(*p) && g_ascii_isdigit(*q)) {
            p += strspn(p, "0");
            q += strspn(q, "0");
            m = strspn(p, digits);
            n = strspn(q, digits);
        }
        const int order = m != n ? (m < n ? -1 : 1) : g_ascii_strncasecmp(p, q, n);
        if (order)
            return order;
        p += m;
        q += n;
    }
    return *p || *q ? (*p ? 1 : -1) : strcmp(a, b);
}

static int compare_names(const void *a, const void *b)
{
    return gn_natural_compare(*(char *const *)a, *(char *const *)b);
}

void gn_natural_sort(GPtrArray *names)
{
    g_ptr_array_sort(names, compare_names);
}

static bool is_folder(DIR *parent, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(parent), entry->d_name, &info, 0) == 0 && S_ISDIR(info.st_mode);
}

static GPtrArray *list(const char *path, bool folders_too, gn_error *err)
{
    DIR *folder = opendir(path);
    if (!folder) {
        gn_error_set_errno(err, "%s", path);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && (folders_too || !is_folder(folder, entry)))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    closedir(folder);
    gn_natural_sort(names);
    return names;
}

GPtrArray *gn_folder_list(const char *path, gn_error *err)
{
    return list(path, true, err);
}

GPtrArray *gn_folder_files(const char *path, gn_error *err)
{
    return list(path, false, err);
}
