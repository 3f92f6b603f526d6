// `--help`, from the tables of options.
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "help.h"

enum { INDENT = 34, WIDTH = 100 };

char *cli_option_usage(const gn_option *option)
{
    GString *usage = g_string_new(NULL);
    if (option->letter)
        g_string_append_printf(usage, "-%c, ", option->letter);
    g_string_append_printf(usage, "--%s%s", cli_is_on(option) ? "[no-]" : "", option->name);
    if (option->implicit)
        g_string_append_printf(usage, option->flags & GN_OPTION_GREEDY ? " [%s]" : "[=%s]",
                               option->value);
    else if (option->value)
        g_string_append_printf(usage, " %s", option->value);
    if (option->flags & GN_OPTION_GREEDY)
        g_string_append(usage, "...");
    return g_string_free(usage, false);
}

char *cli_option_help(const gn_option *option)
{
    return option->fallback && *option->fallback
               ? g_strdup_printf("%s [%s]", option->help, option->fallback)
               : g_strdup(option->help);
}

char *cli_command_usage(const cli_command *command)
{
    return g_strjoin(" ", "gnomon", command->name, "[OPTIONS]", command->operands, NULL);
}

static void print_option(const gn_option *option)
{
    g_autofree char *usage = cli_option_usage(option), *text = cli_option_help(option);
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    int column = printf("  %s", usage);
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
    g_autofree char *usage = cli_command_usage(command);
    printf("usage: %s\n\n%s\n", usage, command->summary);
    const cli_groups groups = cli_groups_of(command);
    for (const gn_option_group *const *group = groups.all; *group; group++)
        print_group(*group);
}
