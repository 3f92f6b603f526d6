#include "json.h"

#include <math.h>

#include "console.h"

const gn_option_group cli_json_options = {"Results", (const gn_option[]){CLI_JSON_OPTION, {0}}};

json_t *cli_json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *cli_json_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *cli_json_counts(const uint64_t *counts, size_t size)
{
    json_t *array = json_array();
    for (size_t i = 0; i < size; i++)
        json_array_append_new(array, json_integer((json_int_t)counts[i]));
    return array;
}

static int append(const char *part, size_t size, void *text)
{
    g_string_append_len(text, part, (gssize)size);
    return 0;
}

void cli_add_json(GString *text, json_t *object)
{
    json_dump_callback(object, append, text, JSON_COMPACT);
    json_decref(object);
    g_string_append_c(text, '\n');
}

void cli_print_json(json_t *object)
{
    g_autoptr(GString) text = g_string_new(NULL);
    cli_add_json(text, object);
    cli_write(text);
}
