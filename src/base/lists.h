// Making GLib's arrays, and going through them.
#pragma once

#include <glib.h>
#include <stdbool.h>

// An empty GArray of `type`, which calls `clear`, unless that is NULL, on each element that goes.
#define GN_LIST_OF(type, clear) gn_list_of(sizeof(type), clear)

static inline GArray *gn_list_of(size_t size, GDestroyNotify clear)
{
    GArray *list = g_array_new(false, true, size);
    g_array_set_clear_func(list, clear);
    return list;
}

typedef struct gn_cursor {
    const GArray *values;
    const GPtrArray *pointers;
    bool owns, ended;
    unsigned next;
} gn_cursor;

static inline void *gn_cursor_next(gn_cursor *c, size_t size)
{
    if (c->values)
        return c->next < c->values->len ? c->values->data + size * c->next++ : NULL;
    return c->pointers && c->next < c->pointers->len ? c->pointers->pdata[c->next++] : NULL;
}

static inline void gn_cursor_clear(gn_cursor *c)
{
    if (c->owns && c->values)
        g_array_unref((GArray *)c->values);
    if (c->owns && c->pointers)
        g_ptr_array_unref((GPtrArray *)c->pointers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_cursor, gn_cursor_clear)

// clang-format off
#define GN_LOOP(type, item, list, owned)                                                           \
    for (g_auto(gn_cursor) item##_cursor = {                                                       \
             _Generic(list, GPtrArray *: NULL, const GPtrArray *: NULL, default: list),            \
             _Generic(list, GArray *: NULL, const GArray *: NULL, default: list), owned};          \
         !item##_cursor.ended; item##_cursor.ended = true)                                         \
        for (__typeof__(type) *(item); ((item) = gn_cursor_next(&item##_cursor, sizeof(type)));)
// clang-format on

// A loop in which `item` points to each element of a GArray, or is each pointer of a GPtrArray up
// to the first that is NULL. A NULL list is empty. The second form takes the list, and releases it
// however the loop is left.
#define GN_EACH(type, item, list)     GN_LOOP(type, item, list, false)
#define GN_EACH_NEW(type, item, list) GN_LOOP(type, item, list, true)
