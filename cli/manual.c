// The manual page's sections, from the tables of options.
#include <stdio.h>

#include "help.h"

// A line of text that roff takes as it stands.
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar c = g_utf8_get_char(text);
        if (c == '-')
            fputs("\\-", stdout);
        else if (c == '\\')
            fputs("\\e", stdout);
        else if (c == '\'' || c == '`')
            fputs(c == '`' ? "\\(ga" : "\\(aq", stdout);
        else if (c > 127)
            printf("\\[u%04X]", c);
        else
            putchar((int)c);
    }
    putchar('\n');
}

static void print_group(const gn_option_group *group)
{
    puts(".SS");
    print_text(group->title);
    for (const gn_option *option = group->options; option->name; option++) {
        if (option->flags & GN_OPTION_HIDDEN)
            continue;
        g_autofree char *usage = cli_option_usage(option), *help = cli_option_help(option);
        puts(".TP\n.B");
        print_text(usage);
        print_text(help);
    }
}

// A group is printed under the first command that takes it, which `homes` remembers.
static void print_references(const cli_groups *groups, GHashTable *homes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *last_home = NULL;
    for (const gn_option_group *const *group = groups->all; *group; group++) {
        const char *home = g_hash_table_lookup(homes, *group);
        if (home && home == last_home)
            g_string_append_printf(text, ", %s", (*group)->title);
        else if (home)
            g_string_append_printf(text, "%s `gnomon %s`: %s",
                                   last_home ? ". And of" : "It takes these options of", home,
                                   (*group)->title);
        last_home = home ? home : last_home;
    }
    if (last_home) {
        puts(".PP");
        print_text(g_string_append_c(text, '.')->str);
    }
}

static void print_command(const cli_command *command, GHashTable *homes)
{
    g_autofree char *title = g_ascii_strup(command->name, -1), *usage = cli_command_usage(command);
    printf(".SH GNOMON %s\n.B\n", title);
    print_text(usage);
    puts(".PP");
    print_text(command->summary);
    const cli_groups groups = cli_groups_of(command);
    print_references(&groups, homes);
    for (const gn_option_group *const *group = groups.all; *group; group++) {
        if (!g_hash_table_contains(homes, *group)) {
            print_group(*group);
            g_hash_table_insert(homes, (void *)*group, (void *)command->name);
        }
    }
}

void cli_print_manual(const cli_command *commands)
{
    g_autoptr(GHashTable) homes = g_hash_table_new(NULL, NULL);
    for (; commands->name; commands++)
        print_command(commands, homes);
}
