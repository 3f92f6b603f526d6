// The monitor, and pictures for notebooks. A monitor's callbacks come from the library's threads,
// and so never enter Python: they leave what they hear for read_monitor().
#include <pthread.h>
#include <stdatomic.h>

#include "binding.h"

typedef struct watch {
    gn_monitor monitor; // First, since the capsule points to it.
    atomic_bool cancelled;
    bool notes; // They count as warnings.
    pthread_mutex_t lock;
    GPtrArray *warnings;
    char task[256];
    int64_t done, total;
} watch;

static void on_log(void *user, gn_log_level level, const char *message)
{
    watch *w = user;
    pthread_mutex_lock(&w->lock);
    if (level == GN_LOG_WARNING || (level == GN_LOG_INFO && w->notes))
        g_ptr_array_add(w->warnings, g_strdup(message));
    pthread_mutex_unlock(&w->lock);
}

static void on_progress(void *user, const gn_progress *progress)
{
    watch *w = user;
    pthread_mutex_lock(&w->lock);
    g_strlcpy(w->task, progress->task ? progress->task : "", sizeof w->task);
    w->done = progress->done;
    w->total = progress->total;
    pthread_mutex_unlock(&w->lock);
}

static bool is_cancelled(void *user)
{
    return ((watch *)user)->cancelled;
}

static void free_watch(watch *w)
{
    g_ptr_array_unref(w->warnings);
    g_free(w);
}

FUNCTION(monitor)
{
    int notes;
    if (!PyArg_ParseTuple(args, "p", &notes))
        return NULL;
    watch *w = g_new(watch, 1);
    *w = (watch){{on_log, on_progress, is_cancelled, w},
                 .notes = notes,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .warnings = g_ptr_array_new_with_free_func(g_free)};
    return py_own(w, gn_monitor, free_watch, NULL);
}

FUNCTION(set_cancelled)
{
    watch *w;
    int cancelled;
    if (!PyArg_ParseTuple(args, "O&p", to_gn_monitor, &w, &cancelled))
        return NULL;
    w->cancelled = cancelled;
    Py_RETURN_NONE;
}

FUNCTION(read_monitor)
{
    watch *w;
    if (!PyArg_ParseTuple(args, "O&", to_gn_monitor, &w))
        return NULL;
    pthread_mutex_lock(&w->lock);
    g_ptr_array_add(w->warnings, NULL);
    g_auto(GStrv) warnings = (char **)g_ptr_array_steal(w->warnings, NULL);
    g_autofree char *task = g_strdup(w->task);
    const long long done = w->done, total = w->total;
    pthread_mutex_unlock(&w->lock);
    return Py_BuildValue("N(NLL)", py_texts(warnings), py_text(task), done, total);
}

static bool encode_small(const gn_array *array, int side, gn_bytes *file, gn_error *err)
{
    gn_image image;
    g_auto(gn_image) copy = {0};
    g_auto(gn_image) small = {0};
    return gn_array_as_image(array, &image, &copy, err) &&
           gn_image_shrink(&image, side, &small, err) &&
           gn_image_encode(&small, &(gn_image_write_params){GN_FORMAT_PNG}, file, err);
}

FUNCTION(thumbnail)
{
    g_auto(py_array) picture = {0};
    int side;
    if (!PyArg_ParseTuple(args, "O&i", to_array, &picture, &side))
        return NULL;
    gn_bytes file;
    gn_error err;
    if (!WITHOUT_GIL(encode_small(&picture.array, side, &file, &err)))
        return py_raise(&err);
    PyObject *bytes = PyBytes_FromStringAndSize((char *)file.data, (Py_ssize_t)file.size);
    gn_bytes_free(&file);
    return bytes;
}

FUNCTION(version)
{
    return py_text(gn_version());
}

MODULE(base, METHOD(monitor), METHOD(set_cancelled), METHOD(read_monitor), METHOD(thumbnail),
       METHOD(version))
