#include "capture/store/inputs.h"

#define FIELD(member) GN_FIELD(gn_input_record, member)

static const gn_field fields[] = {
    FIELD(path),
    FIELD(beside),
    FIELD(options),
    FIELD(lut),
    FIELD(flat),
    FIELD(second_path),
    FIELD(fingerprint),
    FIELD(first_fingerprint),
    FIELD(content),
    FIELD(look),
    FIELD(width),
    FIELD(height),
    FIELD(first),
    FIELD(end),
    FIELD(estimated_frames),
    FIELD(rate),
    FIELD(reads_track),
    FIELD(track),
    FIELD(stems),
    FIELD(contents),
    FIELD(first_contents),
    {0},
};

static const char *absolute_folder(const gn_project *project)
{
    return gn_own(project, g_canonicalize_filename(project->folder, NULL));
}

// What follows `folder` in `path`, or NULL.
static const char *within(const char *folder, const char *path)
{
    const size_t length = strlen(folder);
    return g_str_has_prefix(path, folder) && path[length] == '/' ? path + length + 1 : NULL;
}

// Escapes stand for bytes that are not UTF-8.
static const char *escape(const gn_project *project, const char *path)
{
    return path ? gn_own(project,
                         g_uri_escape_string(path, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH " ", true))
                : NULL;
}

// A path inside the project folder is recorded relative to it, so that the two can move together.
static const char *pack_path(const gn_project *project, const char *path)
{
    const char *inside = path ? within(absolute_folder(project), path) : NULL;
    return escape(project, inside ? inside : path);
}

static const char *unpack_path(const gn_project *project, const char *text)
{
    g_autofree char *path = g_uri_unescape_string(text, NULL);
    return path ? gn_own(project, g_canonicalize_filename(path, absolute_folder(project))) : NULL;
}

const char *gn_path_beside(const gn_project *project, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(absolute_folder(project));
    return escape(project, within(parent, path));
}

GPtrArray *gn_input_names(const gn_project *project)
{
    return gn_record_keys(project->record, "inputs", "");
}

gn_input_record gn_input_find(const gn_project *project, const char *name)
{
    const json_t *json = gn_record_get(project->record, "inputs", name);
    gn_input_record input;
    gn_fields_unpack(json, fields, &input);
    input.path = json ? unpack_path(project, input.path ? input.path : "") : NULL;
    input.second_path = unpack_path(project, input.second_path);
    input.end = input.end ? input.end : INT64_MAX;
    input.stills = input.stems;
    return input;
}

// Only a hash of the name stays on record.
static const char *forgotten_key(const gn_project *project, const char *word)
{
    return gn_text(project, GN_HASH_FORMAT, gn_hash_of("%s", word));
}

bool gn_was_forgotten(const gn_project *project, const char *name_or_path)
{
    return gn_record_get(project->record, "forgotten", forgotten_key(project, name_or_path));
}

bool gn_input_save(gn_project *project, const char *name, const gn_input_record *input,
                   gn_error *err)
{
    gn_record *record = project->record;
    if (!input)
        return gn_record_set(record, "forgotten", forgotten_key(project, name), json_true(), err) &&
               gn_record_set(record, "forgotten",
                             forgotten_key(project, gn_input_find(project, name).path), json_true(),
                             err) &&
               gn_record_set(record, "inputs", name, NULL, err);
    gn_input_record packed = *input;
    packed.path = pack_path(project, input->path);
    packed.second_path = pack_path(project, input->second_path);
    packed.beside = gn_path_beside(project, input->path);
    packed.end = input->end == INT64_MAX ? 0 : input->end;
    json_t *json = json_pack("{s:s}", "kind", input->stills ? "stills" : "video");
    return gn_record_set(record, "inputs", name, gn_fields_pack(json, fields, &packed), err);
}

GArray *gn_input_stills(const gn_project *project, const json_t *stems)
{
    GArray *stills = g_array_new(false, false, sizeof(gn_still_record));
    const char *key;
    json_t *stem;
    json_object_foreach ((json_t *)stems, key, stem) {
        const gn_still_record still = {gn_own(project, g_uri_unescape_string(key, NULL)),
                                       json_string_value(stem)};
        if (still.file && still.stem)
            g_array_append_val(stills, still);
    }
    return stills;
}

GArray *gn_input_frames(const gn_project *project, const char *name)
{
    GArray *frames = GN_LIST_OF(gn_output, NULL);
    gn_output file;
    GN_EACH_NEW (const char, path, gn_record_find(project->record, "input", name))
        if (gn_project_find(project, path, &file) && file.frame)
            g_array_append_val(frames, file);
    return frames;
}

const char *gn_scores_path(const gn_project *project, const char *name)
{
    return gn_text(project, "%s.metadata.csv", name);
}
