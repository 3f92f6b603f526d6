// What every part of Gnomon shares: errors, logging, progress and cancelling.
#ifndef GNOMON_BASE_H
#define GNOMON_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GN_API extern "C" __attribute__((visibility("default")))
#else
#define GN_API extern __attribute__((visibility("default")))
#endif

// The library's version, such as "1.2.0".
GN_API const char *gn_version(void);

typedef enum gn_status {
    GN_OK,
    GN_ERROR_ARGUMENT,    // The call or an option is wrong.
    GN_ERROR_IO,          // The system refused a read or a write.
    GN_ERROR_FORMAT,      // An input is damaged, or is not what it claims to be.
    GN_ERROR_UNSUPPORTED, // An input is valid, but this build cannot handle it.
    GN_ERROR_LIMIT,       // An input is past a documented limit.
    GN_ERROR_MEMORY,
    GN_ERROR_DEVICE,
    GN_ERROR_BUSY, // Another process is working on the same files.
    GN_ERROR_CANCELLED,
} gn_status;

// A function that can fail returns false or NULL and fills its last argument, unless that is NULL.
typedef struct gn_error {
    gn_status status;
    char message[1024]; // Names the input and the cause, and the remedy where there is one.
} gn_error;

typedef enum gn_log_level {
    GN_LOG_INFO,
    GN_LOG_WARNING,
    GN_LOG_DEBUG, // What was decided and why. Only for a monitor that is `verbose`.
} gn_log_level;

typedef struct gn_progress {
    const char *task; // Such as "extract walk.mp4".
    const char *unit; // What is counted, in the plural.
    int64_t done;
    int64_t total; // 0 if unknown.
} gn_progress;

// How a caller watches and stops long work. The monitor and each of its members may be NULL.
// The callbacks come from any thread; `log` and `progress` never overlap.
typedef struct gn_monitor {
    void (*log)(void *user, gn_log_level level, const char *message);
    void (*progress)(void *user, const gn_progress *progress);
    bool (*cancelled)(void *user); // Polled often, from many threads at once.
    void *user;
    bool verbose;
} gn_monitor;

// Memory that the library allocated and the caller owns.
typedef struct gn_bytes {
    uint8_t *data;
    size_t size;
} gn_bytes;

// Frees the data and zeroes `bytes`.
GN_API void gn_bytes_free(gn_bytes *bytes);

// Creates or replaces a file, which appears whole or not at all. A link stays one, a replaced file
// keeps its permissions, and a device or pipe is refused.
GN_API bool gn_file_write(const char *path, const void *data, size_t size, gn_error *err);

// Many jobs that run side by side and are finished in order, such as the files of a folder.
typedef struct gn_batch {
    size_t count;
    void (*work)(void *user, size_t index); // On any thread.
    void (*finish)(void *user,
                   size_t index); // In order, and never during another or a progress call.
    void *user;
    int workers; // Also for the files that the jobs read and write. 0: every core.
    const gn_monitor *monitor;
    const char *task, *unit; // For progress, of which there is none without a task.
} gn_batch;

// Fails only if cancelled. Jobs that had started are then finished, and the rest never start.
GN_API bool gn_batch_run(const gn_batch *batch, gn_error *err);

// Orders "a2" before "a10", the same way in every locale.
GN_API int gn_natural_compare(const char *a, const char *b);

// The files that `paths` (to NULL) stand for: each as it is, but for a folder those in it that
// `wanted` takes, in natural order. A folder that gives none is kept, and fails when it is read.
// The list ends with NULL; release it with gn_files_free().
GN_API char **gn_files_find(const char *const *paths, bool (*wanted)(const char *path));
GN_API void gn_files_free(char **files);

typedef struct gn_file_search {
    bool (*wanted)(const char *path);
    bool recursive; // Into the folders in a folder, but not through links.
    // If not NULL, is told each file and folder that is passed over, other than hidden ones.
    void (*left_out)(void *user, const char *path);
    void *user;
} gn_file_search;

// gn_files_find() with more choices. A folder within that cannot be listed is kept too.
GN_API char **gn_files_search(const char *const *paths, const gn_file_search *search);

// The number of cores that this process may use: the default number of workers everywhere.
GN_API int gn_core_count(void);

#endif
