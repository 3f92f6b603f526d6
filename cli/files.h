// What the commands that go through many files share: their batch, their outputs and the forms
// that results are printed in.
#pragma once

#include <glib.h>
#include <gnomon/image.h>

#include "json.h"

typedef enum cli_form { CLI_TEXT, CLI_JSON, CLI_CSV } cli_form;

// --recursive, --json and --csv.
extern const gn_option_group cli_form_options;

typedef struct cli_files {
    const cli_call *call;
    cli_form form;
    char **paths;
    size_t count;
    bool several;                           // Or a folder, however many it holds.
    GPtrArray *outputs;                     // The lists that cli_files_outputs() has given.
    GPtrArray *other_files, *other_folders; // What folders hold besides.
    gn_machine_params machine;
    int exit_code;
} cli_files;

// Lists the files that the operands stand for. False, after saying why, if the options conflict.
bool cli_files_open(cli_files *files, const cli_call *call, bool (*wanted)(const char *path));
void cli_files_close(cli_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli_files, cli_files_close)

void cli_files_warn(const cli_files *files, const char *message);

// Warns of the files in folders that were not wanted, other than texts: a few of each extension.
void cli_files_name_others(const cli_files *files, const char *reason);

// Runs `batch` over the files, with progress if there are several.
void cli_files_run(cli_files *files, gn_batch batch);

// Reports a failure, and keeps it for the exit code. A cancellation is reported by the run.
void cli_files_fail(cli_files *files, const gn_error *err);

// Where each file's picture goes, by the value `out` of an option that names a file, or for several
// files a folder. `files` owns the list, which stays NULL if `out` is. No output is an input,
// another output or an image of the user's.
bool cli_files_outputs(const cli_files *files, const char *option, const char *out, char ***paths);

// False, after saying so, if `output` is one of the files.
bool cli_files_spare(const cli_files *files, const char *output);

// Writes a picture and frees it.
bool cli_save(const char *path, gn_image *picture, gn_error *err);

// The following add to a text that cli_write() prints.
void cli_add_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Each adds a field and a comma; cli_end_csv() turns the last comma into the row's end.
void cli_add_csv_text(GString *text, const char *field);
void cli_add_csv_numbers(GString *text, const double *values, size_t count); // NaN is empty.
void cli_end_csv(GString *text);

enum { CLI_CHART_COLUMNS = 64 };

// 256 bins as bars of `rows` lines, each line after `label` or as many blanks. Heights are square
// roots, and the bar of `top` samples is full.
void cli_add_bars(GString *text, const char *label, const uint64_t *bins, int rows, uint64_t top);
uint64_t cli_tallest_bar(const uint64_t *bins);
