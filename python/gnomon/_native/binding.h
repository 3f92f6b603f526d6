// What the extension modules share. Each is a thin skin on one part of the library: it takes
// arguments that the Python layer has put into shape, and gives plain tuples and dicts.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <glib.h>
#include <gnomon/array.h>
#include <gnomon/options.h>

#define FUNCTION(name)                                                                             \
    static PyObject *name(G_GNUC_UNUSED PyObject *module, G_GNUC_UNUSED PyObject *args)
// clang-format off
#define METHOD(name) {#name, name, METH_VARARGS}
// clang-format on

#define MODULE(name, ...)                                                                          \
    PyMODINIT_FUNC PyInit_##name(void)                                                             \
    {                                                                                              \
        static PyMethodDef methods[] = {__VA_ARGS__, {0}};                                         \
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, #name, .m_methods = methods};          \
        return PyModuleDef_Init(&module);                                                          \
    }

// Evaluates a call of the library while other Python threads run.
#define WITHOUT_GIL(call)                                                                          \
    ({                                                                                             \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        __auto_type outcome = (call);                                                              \
        PyEval_RestoreThread(saved);                                                               \
        outcome;                                                                                   \
    })

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PyObject, Py_DecRef)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_options, gn_options_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_image, gn_image_free)

// ---- Results. Each is NULL with an exception set if it fails.

// Raises the ordinary exception for an error.
PyObject *py_raise(const gn_error *err);

// Text of the library's, in which options are spelled as keywords. None for NULL.
PyObject *py_text(const char *text);
PyObject *py_texts(char *const *texts); // A list of them, up to NULL.

PyObject *py_bytes(const void *data, size_t size); // A bytearray.

// Appends `item`, which it steals and which may be NULL. A failure makes the list NULL.
void py_append(PyObject **list, PyObject *item);

// Takes an image, and gives what _base.image() makes an array of.
PyObject *py_image(gn_image *image);

// Describes the options of `groups`, up to NULL, for _options.py.
PyObject *py_describe(const gn_option_group *const *groups);

// Takes an object of the library's, and gives a capsule that frees it and then lets go of `parent`,
// which may be NULL. In the child of a fork it frees nothing: the object's threads are gone.
#define py_own(object, type, release, parent)                                                      \
    py_own_as(object, #type, (GDestroyNotify)(release), parent)
PyObject *py_own_as(void *object, const char *type, GDestroyNotify release, PyObject *parent);

// ---- Arguments, for PyArg_ParseTuple()'s "O&"

// Defines to_TYPE(), which gives the object in a capsule.
#define CAPSULE(type)                                                                              \
    G_GNUC_UNUSED static int to_##type(PyObject *capsule, void **object)                           \
    {                                                                                              \
        return (*object = PyCapsule_GetPointer(capsule, #type)) != NULL;                           \
    }

CAPSULE(gn_monitor)

// Borrows the memory of a buffer. Declare it with g_auto(), and zeroed.
typedef struct py_array {
    gn_array array;
    Py_buffer buffer;
} py_array;

int to_array(PyObject *object, py_array *array);
void py_array_clear(py_array *array);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(py_array, py_array_clear)

// Borrows from bytes, or gives NULL for None.
int to_path(PyObject *object, const char **path);

// From a list of bytes. The caller frees the result, which ends with NULL.
int to_strings(PyObject *list, GStrv *strings);

// Options of `groups`, from a list of bytes: a name, its value, the next name. NULL on failure.
gn_options *py_options(const gn_option_group *const *groups, PyObject *list);
