#include "capture/store/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

bool gn_write_all(int file, const void *data, size_t size)
{
    for (ssize_t written = 0; size; size -= written, data = (const char *)data + written)
        if ((written = write(file, data, size)) < 0)
            return false;
    return true;
}

bool gn_write_new_file(const char *path, const void *data, size_t size, long stamp, gn_error *err)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = file >= 0 && gn_write_all(file, data, size);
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

bool gn_copy_file(const char *from, const char *to, bool durable, gn_error *err)
{
    g_autofree char *target = g_file_read_link(from, NULL);
    unlink(to);
    if (target)
        return symlink(target, to) == 0 || gn_fail_errno(err, "cannot make a link");
    g_auto(gn_mapped) file = {0};
    struct stat info;
    return (stat(from, &info) == 0 || gn_fail_errno(err, "%s", from)) &&
           gn_file_map(from, &file, err) &&
           gn_write_new_file(to, file.data, file.size, durable ? GN_DURABLE : info.st_mtim.tv_nsec,
                             err);
}
