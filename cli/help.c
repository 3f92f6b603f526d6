// `--help`, from the tables of options.
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "program.h"

enum { INDENT = 34, WIDTH = 100 };

static char *describe_usage(const gn_option *option)
{
    GString *usage = g_string_new("  ");
    if (option->letter)
        g_string_append_printf(usage, "-%c, ", option->letter);
    const bool on = option->type == GN_OPTION_FLAG && g_strcmp0(option->fallback, "true") == 0;
    g_string_append_printf(usage, "--%s%s", on ? "[no-]" : "", option->name);
    if (option->implicit)
        g_string_append_printf(usage, option->flags & GN_OPTION_GREEDY ? " [%s]" : "[=%s]",
                               option->value);
    else if (option->value)
        g_string_append_printf(usage, " %s", option->value);
    if (option->flags & GN_OPTION_GREEDY)
        g_string_append(usage, "...");
    return g_string_free(usage, false);
}

static void print_option(const gn_option *option)
{
    g_autofree char *usage = describe_usage(option);
    g_autofree char *text = option->fallback && *option->fallback
                                ? g_strdup_printf("%s [%s]", option->help, option->fallback)
                                : g_strdup(option->help);
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    int column = printf("%s", usage);
    for (char **word = words; *word; word++) {
        const int length = (int)g_utf8_strlen(*word, -1);
        if (word == words ? column >= INDENT : column + length >= WIDTH) {
            putchar('\n');
            column = 0;
        }
        const int gap = MAX(INDENT - column, 0) + 1;
        printf("%*s%s", gap, "", *word);
        column += gap + length;
    }
    putchar('\n');
}

static void print_group(const gn_option_group *group)
{
    printf("\n%s:\n", group->title);
    for (const gn_option *option = group->options; option->name; option++)
        if (!(option->flags & GN_OPTION_HIDDEN))
            print_option(option);
}

void cli_print_help(const cli_command *command)
{
    printf("usage: gnomon %s [OPTIONS]%s%s\n\n%s\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    for (size_t i = 0; i < G_N_ELEMENTS(command->groups) && command->groups[i]; i++)
        print_group(command->groups[i]);
    print_group(&cli_output_options);
}
