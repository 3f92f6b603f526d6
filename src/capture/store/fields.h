// Structs as JSON objects, by a table of their members.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "capture/media/hash.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct gn_field {
    const char *key; // NULL ends a table.
    size_t offset;
    enum { GN_AS_TEXT, GN_AS_HASH, GN_AS_INT, GN_AS_INT64, GN_AS_REAL, GN_AS_FLAG, GN_AS_JSON } as;
} gn_field;

// clang-format off
#define GN_FIELD(type, member) {#member, offsetof(type, member), _Generic(((type *)0)->member,     \
    const char *: GN_AS_TEXT, gn_hash: GN_AS_HASH, int: GN_AS_INT, int64_t: GN_AS_INT64,           \
    double: GN_AS_REAL, bool: GN_AS_FLAG, const json_t *: GN_AS_JSON)}
// clang-format on

// Adds the members to `object` and returns it. Leaves out those that are zero, or NaN for reals.
json_t *gn_fields_pack(json_t *object, const gn_field *fields, const void *value);

// The reverse. `object` may be NULL. Text and JSON are borrowed from it.
void gn_fields_unpack(const json_t *object, const gn_field *fields, void *value);

// Members of an object: "" and 0 if it is NULL or lacks them.
const char *gn_json_text(const json_t *object, const char *key);
gn_hash gn_json_hash(const json_t *object, const char *key);
json_t *gn_hash_json(gn_hash hash);
