#include "capture/store/fields.h"

#include <math.h>

const char *gn_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

gn_hash gn_json_hash(const json_t *object, const char *key)
{
    return g_ascii_strtoull(gn_json_text(object, key), NULL, 16);
}

json_t *gn_hash_json(gn_hash hash)
{
    return json_sprintf(GN_HASH_FORMAT, hash);
}

static json_t *pack(const gn_field *field, const void *member)
{
    switch (field->as) {
    case GN_AS_TEXT: return json_string(*(const char *const *)member);
    case GN_AS_HASH:
        return *(const gn_hash *)member ? gn_hash_json(*(const gn_hash *)member) : NULL;
    case GN_AS_INT: return *(const int *)member ? json_integer(*(const int *)member) : NULL;
    case GN_AS_INT64:
        return *(const int64_t *)member ? json_integer(*(const int64_t *)member) : NULL;
    case GN_AS_REAL: return json_real(round(*(const double *)member * 1e6) / 1e6);
    case GN_AS_FLAG: return *(const bool *)member ? json_true() : NULL;
    default: return json_deep_copy(*(const json_t *const *)member);
    }
}

json_t *gn_fields_pack(json_t *object, const gn_field *fields, const void *value)
{
    for (; fields->key; fields++) // Jansson sets no key to NULL.
        json_object_set_new(object, fields->key,
                            pack(fields, (const char *)value + fields->offset));
    return object;
}

static void unpack(const gn_field *field, const json_t *json, void *member)
{
    const char *text = json ? json_string_value(json) : NULL;
    switch (field->as) {
    case GN_AS_TEXT: *(const char **)member = text; break;
    case GN_AS_HASH: *(gn_hash *)member = text ? g_ascii_strtoull(text, NULL, 16) : 0; break;
    case GN_AS_INT: *(int *)member = (int)json_integer_value(json); break;
    case GN_AS_INT64: *(int64_t *)member = json_integer_value(json); break;
    case GN_AS_REAL: *(double *)member = json ? json_number_value(json) : NAN; break;
    case GN_AS_FLAG: *(bool *)member = json_is_true(json); break;
    case GN_AS_JSON: *(const json_t **)member = json; break;
    }
}

// An object has few of its table's members, so this goes through it and hashes no key.
void gn_fields_unpack(const json_t *object, const gn_field *fields, void *value)
{
    for (const gn_field *field = fields; field->key; field++)
        unpack(field, NULL, (char *)value + field->offset);
    json_t *json = (json_t *)object;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);
        for (const gn_field *field = fields; field->key; field++)
            if (*field->key == *key && g_str_equal(field->key, key))
                unpack(field, json_object_iter_value(at), (char *)value + field->offset);
    }
}
