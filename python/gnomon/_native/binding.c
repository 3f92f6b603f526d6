#include "binding.h"

#include <unistd.h>

static PyObject *exception_for(gn_status status)
{
    switch (status) {
    case GN_ERROR_IO: return PyExc_OSError;
    case GN_ERROR_BUSY: return PyExc_BlockingIOError;
    case GN_ERROR_MEMORY: return PyExc_MemoryError;
    case GN_ERROR_DEVICE:
    case GN_ERROR_CANCELLED: return PyExc_RuntimeError;
    default: return PyExc_ValueError;
    }
}

PyObject *py_raise(const gn_error *err)
{
    g_autoptr(PyObject) message = py_text(err->message);
    if (message)
        PyErr_SetObject(exception_for(err->status), message);
    return NULL;
}

// The keyword that stands for an option, whose name it may overwrite.
static const char *keyword_of(char *option)
{
    static const char *const renamed[][2] = {
        {"set", "uniforms"}, {"texture", "textures"}, {"define", "defines"}};
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (g_str_equal(option, renamed[i][0]))
            return renamed[i][1];
    return g_strdelimit(option, "-", '_');
}

PyObject *py_text(const char *text)
{
    if (!text)
        Py_RETURN_NONE;
    g_autoptr(GString) spelled = g_string_new(NULL);
    for (gn_mention m; gn_mention_find(text, &m); text = m.end) {
        g_string_append_len(spelled, text, m.start - text);
        g_string_append(spelled, keyword_of(m.name));
        if (m.has_value)
            g_string_append_printf(spelled, "='%s'", m.value);
    }
    g_string_append(spelled, text);
    return PyUnicode_DecodeUTF8(spelled->str, (Py_ssize_t)spelled->len, "backslashreplace");
}

PyObject *py_texts(char *const *texts)
{
    PyObject *list = PyList_New(0);
    for (; list && *texts; texts++)
        py_append(&list, py_text(*texts));
    return list;
}

PyObject *py_bytes(const void *data, size_t size)
{
    return PyByteArray_FromStringAndSize(data, (Py_ssize_t)size);
}

void py_append(PyObject **list, PyObject *item)
{
    if (!item || (*list && PyList_Append(*list, item) < 0))
        g_clear_pointer(list, Py_DecRef);
    Py_DecRef(item);
}

static void free_pixels(PyObject *capsule)
{
    gn_image_free(&(gn_image){.data = PyCapsule_GetPointer(capsule, "pixels")});
}

PyObject *py_image(gn_image *image)
{
    const gn_image taken = *image;
    PyObject *owner = PyCapsule_New(taken.data, "pixels", free_pixels);
    if (!owner)
        gn_image_free(image);
    *image = (gn_image){0};
    return Py_BuildValue("NK(iii)Cn", owner, (unsigned long long)(uintptr_t)taken.data,
                         taken.height, taken.width, taken.channels, *gn_sample_name(taken.type),
                         (Py_ssize_t)gn_sample_size(taken.type));
}

static PyObject *describe_option(const gn_option *o)
{
    static const char *const kinds[] = {
        [GN_OPTION_FLAG] = "flag",     [GN_OPTION_INT] = "int",   [GN_OPTION_REAL] = "real",
        [GN_OPTION_CHOICE] = "choice", [GN_OPTION_TEXT] = "text", [GN_OPTION_FILE] = "path",
        [GN_OPTION_FOLDER] = "path",
    };
    return Py_BuildValue("{ss ss sz sz sN sN}", "name", o->name, "kind",
                         o->numbers[1] ? "numbers" : kinds[o->type], "value", o->value, "default",
                         o->fallback, "help", py_text(o->help), "repeats",
                         PyBool_FromLong(o->flags & GN_OPTION_REPEATS));
}

PyObject *py_describe(const gn_option_group *const *groups)
{
    PyObject *list = PyList_New(0);
    for (; *groups; groups++)
        for (const gn_option *o = (*groups)->options; list && o->name; o++)
            if (!(o->flags & GN_OPTION_HIDDEN))
                py_append(&list, describe_option(o));
    return list;
}

typedef struct ownership {
    GDestroyNotify release;
    PyObject *parent;
    pid_t process;
} ownership;

static void release_capsule(PyObject *capsule)
{
    g_autofree ownership *own = PyCapsule_GetContext(capsule);
    if (own->process == getpid())
        own->release(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
    Py_DecRef(own->parent);
}

PyObject *py_own_as(void *object, const char *type, GDestroyNotify release, PyObject *parent)
{
    PyObject *capsule = PyCapsule_New(object, type, release_capsule);
    if (!capsule) {
        release(object);
        return NULL;
    }
    const ownership own = {release, Py_XNewRef(parent), getpid()};
    PyCapsule_SetContext(capsule, g_memdup2(&own, sizeof own));
    return capsule;
}

// From a format of the struct module. 0 for what is no number.
static char kind_of(const char *format)
{
    const char letter = format[0] && !format[1] ? format[0] : 'x';
    return letter == '?'              ? 'b'
           : strchr("BHILQN", letter) ? 'u'
           : strchr("bhilqn", letter) ? 'i'
           : strchr("efd", letter)    ? 'f'
                                      : 0;
}

int to_array(PyObject *object, py_array *array)
{
    const Py_buffer *b = &array->buffer;
    if (PyObject_GetBuffer(object, &array->buffer, PyBUF_RECORDS_RO) < 0)
        return false;
    const char *foreign = G_BYTE_ORDER == G_LITTLE_ENDIAN ? ">!" : "<";
    array->array = (gn_array){b->buf, kind_of(b->format + strspn(b->format, "@=^<>!")),
                              (int)b->itemsize, strspn(b->format, foreign), b->ndim};
    for (int i = 0; i < MIN(b->ndim, GN_MAX_AXES); i++) {
        array->array.shape[i] = b->shape[i];
        array->array.strides[i] = b->strides[i];
    }
    gn_sample_type type;
    gn_error err;
    return gn_array_check(&array->array, &type, &err) || py_raise(&err);
}

void py_array_clear(py_array *array)
{
    PyBuffer_Release(&array->buffer);
}

int to_path(PyObject *object, const char **path)
{
    *path = NULL;
    return object == Py_None || PyArg_Parse(object, "y", path);
}

int to_strings(PyObject *list, GStrv *strings)
{
    const Py_ssize_t count = PyList_Size(list);
    *strings = g_new0(char *, MAX(count, 0) + 1);
    for (Py_ssize_t i = 0; i < count; i++) {
        char *text;
        if (PyBytes_AsStringAndSize(PyList_GetItem(list, i), &text, NULL) < 0)
            return false;
        (*strings)[i] = g_strdup(text);
    }
    return count >= 0;
}

gn_options *py_options(const gn_option_group *const *groups, PyObject *list)
{
    g_auto(GStrv) words = NULL;
    if (!to_strings(list, &words))
        return NULL;
    g_autoptr(gn_options) options = gn_options_create(groups);
    gn_error err;
    for (char **word = words; word[0] && word[1]; word += 2)
        if (!gn_options_set(options, word[0], word[1], &err))
            return (gn_options *)py_raise(&err);
    return g_steal_pointer(&options);
}
