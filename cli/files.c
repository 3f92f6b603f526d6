#include "files.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "console.h"

enum { BINS_PER_BAR = 256 / CLI_CHART_COLUMNS, NAMED_OF_A_KIND = 5 };

typedef struct form_values {
    bool csv, recursive;
} form_values;

const gn_option_group cli_form_options = {
    "Files and results",
    (const gn_option[]){
        {"recursive", GN_OPTION_FLAG, .help = "Look in the folders within a folder too",
         .to = GN_MEMBER(form_values, recursive)},
        CLI_JSON_OPTION,
        {"csv", GN_OPTION_FLAG, .help = "Print a table as CSV", .to = GN_MEMBER(form_values, csv)},
        {0},
    },
};

static void note_left_out(void *user, const char *path)
{
    const cli_files *files = user;
    g_ptr_array_add(g_file_test(path, G_FILE_TEST_IS_DIR) ? files->other_folders
                                                          : files->other_files,
                    g_strdup(path));
}

void cli_files_warn(const cli_files *files, const char *message)
{
    files->call->monitor->log(files->call->monitor->user, GN_LOG_WARNING, message);
}

static void warn_left_out(const cli_files *files, const GPtrArray *paths, const char *reason)
{
    if (!paths->len)
        return;
    g_autoptr(GString) text = g_string_new("left out ");
    for (unsigned i = 0; i < MIN(paths->len, NAMED_OF_A_KIND); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)paths->pdata[i]);
    if (paths->len > NAMED_OF_A_KIND)
        g_string_append_printf(text, " and %u more", paths->len - NAMED_OF_A_KIND);
    g_string_append_printf(text, ": %s", reason);
    cli_files_warn(files, text->str);
}

void cli_files_name_others(const cli_files *files, const char *reason)
{
    static const char *const texts[] = {".txt",  ".md",  ".json", ".jsonl", ".csv", ".tsv", ".xml",
                                        ".xmp",  ".log", ".html", ".mdoc",  ".py",  ".sh",  ".yaml",
                                        ".star", ".tfw", ".prj",  ".ini",   NULL};
    g_autoptr(GHashTable) by_extension =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) kinds = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < files->other_files->len; i++) {
        char *path = files->other_files->pdata[i];
        const char *dot = strrchr(strrchr(path, G_DIR_SEPARATOR), '.');
        g_autofree char *extension =
            g_ascii_strdown(dot && !g_ascii_isdigit(dot[1]) ? dot : "", -1);
        if (g_strv_contains(texts, extension))
            continue;
        GPtrArray *kind = g_hash_table_lookup(by_extension, extension);
        if (!kind) {
            g_ptr_array_add(kinds, kind = g_ptr_array_new());
            g_hash_table_insert(by_extension, g_steal_pointer(&extension), kind);
        }
        g_ptr_array_add(kind, path);
    }
    for (unsigned i = 0; i < kinds->len; i++)
        warn_left_out(files, kinds->pdata[i], reason);
}

// Whether names_in_folder() named the file, and it is still as it was written.
static bool is_own_picture(const char *path)
{
    return g_regex_match_simple("\\.(render|plot|overlay)(-\\d+)?\\.png$", path, G_REGEX_RAW, 0) &&
           gn_image_may_replace(path, NULL);
}

// The pictures that an earlier run left in a folder are not among its images.
static void drop_own_pictures(char **paths, const char *const *operands)
{
    char **kept = paths;
    for (; *paths; paths++)
        if (is_own_picture(*paths) && !g_strv_contains(operands, *paths))
            g_free(*paths);
        else
            *kept++ = *paths;
    *kept = NULL;
}

bool cli_files_open(cli_files *files, const cli_call *call, bool (*wanted)(const char *path))
{
    form_values values;
    gn_options_fill(call->options, &cli_form_options, &values);
    const bool json = call->json, csv = values.csv;
    *files = (cli_files){
        .call = call,
        .form = json  ? CLI_JSON
                : csv ? CLI_CSV
                      : CLI_TEXT,
        .other_files = g_ptr_array_new_with_free_func(g_free),
        .other_folders = g_ptr_array_new_with_free_func(g_free),
    };
    const gn_file_search search = {
        .wanted = wanted, .recursive = values.recursive, .left_out = note_left_out, .user = files};
    files->paths = gn_files_search(call->operands, &search);
    drop_own_pictures(files->paths, call->operands);
    warn_left_out(files, files->other_folders,
                  values.recursive ? "links to folders are not followed"
                                   : "add --recursive to look in folders within a folder");
    gn_options_fill(call->options, &gn_machine_options, &files->machine);
    files->outputs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    files->count = g_strv_length(files->paths);
    files->several = files->count > 1 || g_file_test(call->operands[0], G_FILE_TEST_IS_DIR);
    if (json && csv)
        cli_error("give --json or --csv, not both");
    return !(json && csv);
}

void cli_files_close(cli_files *files)
{
    gn_files_free(files->paths);
    g_clear_pointer(&files->outputs, g_ptr_array_unref);
    g_clear_pointer(&files->other_files, g_ptr_array_unref);
    g_clear_pointer(&files->other_folders, g_ptr_array_unref);
}

void cli_files_run(cli_files *files, gn_batch batch)
{
    batch.count = files->count;
    batch.monitor = files->call->monitor;
    batch.unit = "files";
    if (!files->several)
        batch.task = NULL;
    gn_error err;
    if (!gn_batch_run(&batch, &err))
        files->exit_code = cli_report(&err);
}

void cli_files_fail(cli_files *files, const gn_error *err)
{
    if (err->status != GN_ERROR_CANCELLED)
        files->exit_code = cli_report(err);
}

// What is the same for all names of one file, or NULL if there is no such file.
static char *identity_of(const char *path)
{
    GStatBuf info;
    return g_stat(path, &info) == 0
               ? g_strdup_printf("%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino)
               : NULL;
}

static bool spares_inputs(const cli_files *files, char *const *outputs)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < files->count; i++) {
        char *identity = identity_of(files->paths[i]);
        if (identity)
            g_hash_table_add(inputs, identity);
    }
    for (; *outputs; outputs++) {
        g_autofree char *identity = identity_of(*outputs);
        if (identity && g_hash_table_contains(inputs, identity)) {
            cli_error("%s is an input, and is not written over", *outputs);
            return false;
        }
    }
    return true;
}

static bool may_replace(char *const *outputs)
{
    gn_error err;
    for (; *outputs; outputs++) {
        if (!gn_image_may_replace(*outputs, &err)) {
            cli_report(&err);
            return false;
        }
    }
    return true;
}

bool cli_files_spare(const cli_files *files, const char *output)
{
    return spares_inputs(files, (char *[]){(char *)output, NULL});
}

// The name keeps the input's extension, so that a.tif and a.npy differ, and has the option's, so
// that one folder serves them all.
static char **names_in_folder(const cli_files *files, const char *folder, const char *option)
{
    char **paths = g_new0(char *, files->count + 1);
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < files->count; i++) {
        g_autofree char *base = g_path_get_basename(files->paths[i]);
        char *key = g_ascii_strdown(base, -1); // Some file systems ignore letter case.
        const int use = GPOINTER_TO_INT(g_hash_table_lookup(uses, key)) + 1;
        g_hash_table_insert(uses, key, GINT_TO_POINTER(use));
        g_autofree char *name = use > 1 ? g_strdup_printf("%s.%s-%d.png", base, option, use)
                                        : g_strdup_printf("%s.%s.png", base, option);
        paths[i] = g_build_filename(folder, name, NULL);
    }
    return paths;
}

bool cli_files_outputs(const cli_files *files, const char *option, const char *out, char ***paths)
{
    if (!out)
        return true;
    const bool is_folder = g_file_test(out, G_FILE_TEST_IS_DIR) || g_str_has_suffix(out, "/");
    const bool is_picture = !is_folder && gn_image_format_of(out);
    if (is_picture ? files->count > 1 : !is_folder && !files->several) {
        cli_error(is_picture ? "--%s %s: for several files, name a folder"
                             : "--%s %s: name a .png, .jpg, .tif, .webp or .bmp file, or a folder",
                  option, out);
        return false;
    }
    if (!is_picture && g_mkdir_with_parents(out, 0777) != 0) {
        cli_error("%s: cannot make the folder: %s", out, g_strerror(errno));
        return false;
    }
    *paths =
        is_picture ? g_strdupv((char *[]){(char *)out, NULL}) : names_in_folder(files, out, option);
    g_ptr_array_add(files->outputs, *paths);
    for (unsigned i = 0; i + 1 < files->outputs->len; i++)
        if (g_str_equal(**paths, *(char **)files->outputs->pdata[i])) {
            cli_error("two pictures would be written to %s", **paths);
            return false;
        }
    return spares_inputs(files, *paths) && may_replace(*paths);
}

bool cli_save(const char *path, gn_image *picture, gn_error *err)
{
    const bool ok = gn_image_write_signed(path, picture, err);
    gn_image_free(picture);
    return ok;
}

void cli_add_line(GString *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *printable = cli_printable(line);
    g_string_append_printf(text, "%s\n", g_strchomp(printable));
}

void cli_add_csv_text(GString *text, const char *field)
{
    g_autofree char *valid = g_utf8_make_valid(field, -1);
    const char first = valid[strspn(valid, " ")];
    const bool formula = first && strchr("=+-@\t\r\n", first); // As a spreadsheet would take it.
    const char *quote = formula || strpbrk(valid, ",;\"\t\r\n") ? "\"" : "";
    g_string_append_printf(text, "%s%s", quote, formula ? "'" : "");
    for (const char *c = valid; *c; c++)
        g_string_append_len(text, *c == '"' ? "\"\"" : c, 1 + (*c == '"'));
    g_string_append_printf(text, "%s,", quote);
}

// The shortest text that reads back as `value`.
static const char *number_text(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double value)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, formats[i], value),
                           NULL) == value)
            break;
    return buffer;
}

void cli_add_csv_numbers(GString *text, const double *values, size_t count)
{
    char buffer[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s,", isnan(values[i]) ? "" : number_text(buffer, values[i]));
}

void cli_end_csv(GString *text)
{
    text->str[text->len - 1] = '\n';
}

static uint64_t bar_count(const uint64_t *bins, int bar)
{
    uint64_t count = 0;
    for (int i = 0; i < BINS_PER_BAR; i++)
        count += bins[bar * BINS_PER_BAR + i];
    return count;
}

uint64_t cli_tallest_bar(const uint64_t *bins)
{
    uint64_t tallest = 1;
    for (int bar = 0; bar < CLI_CHART_COLUMNS; bar++)
        tallest = MAX(tallest, bar_count(bins, bar));
    return tallest;
}

void cli_add_bars(GString *text, const char *label, const uint64_t *bins, int rows, uint64_t top)
{
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    for (int row = rows; row--;) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (int bar = 0; bar < CLI_CHART_COLUMNS; bar++) {
            const int height =
                (int)ceil(sqrt((double)bar_count(bins, bar) / (double)top) * 8 * rows);
            g_string_append(line, eighths[CLAMP(height - 8 * row, 0, 8)]);
        }
        cli_add_line(text, "%*s%s", (int)strlen(label), row ? "" : label, line->str);
    }
}
