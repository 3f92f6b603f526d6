#include "command.h"

#include <string.h>

const gn_option_group cli_output_options = {
    "Output",
    (const gn_option[]){
        {"quiet", GN_OPTION_FLAG, .help = "Print only results, warnings and errors", .letter = 'q',
         .to = GN_MEMBER(cli_output, quiet)},
        {"verbose", GN_OPTION_FLAG, .help = "Also log what is decided along the way, and why",
         .letter = 'v', .to = GN_MEMBER(cli_output, verbose)},
        {"option-names", GN_OPTION_FLAG, .help = "Name options in messages as the library does",
         .flags = GN_OPTION_HIDDEN},
        {"gui-log-output", GN_OPTION_FLAG, .help = "Speak the line protocol of front ends",
         .flags = GN_OPTION_HIDDEN},
        {"help", GN_OPTION_FLAG, .help = "Show this help", .letter = 'h',
         .to = GN_MEMBER(cli_output, help)},
        {0},
    },
};

cli_groups cli_groups_of(const cli_command *command)
{
    cli_groups groups = {0};
    size_t count = 0;
    for (; count < G_N_ELEMENTS(command->groups) && command->groups[count]; count++)
        groups.all[count] = command->groups[count];
    groups.all[count] = &cli_output_options;
    return groups;
}

bool cli_is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

// By its name, or without one by its letter.
static const gn_option *look_up(const cli_command *command, const char *name, char letter)
{
    const cli_groups groups = cli_groups_of(command);
    for (const gn_option_group *const *group = groups.all; *group; group++)
        for (const gn_option *option = (*group)->options; option->name; option++)
            if (name ? g_str_equal(option->name, name) : option->letter == letter)
                return option;
    return NULL;
}

const gn_option *cli_find_option(const cli_command *command, const char *word, const char **value)
{
    if (word[1] != '-') {
        *value = word[2] ? word + 2 : NULL;
        const gn_option *option = look_up(command, NULL, word[1]);
        return option && option->type == GN_OPTION_FLAG && *value ? NULL : option;
    }
    const char *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    const gn_option *option = look_up(command, name, 0);
    *value = equals ? equals + 1 : NULL;
    if (option || equals || !g_str_has_prefix(name, "no-"))
        return option;
    option = look_up(command, name + 3, 0);
    *value = "false";
    return option && option->type == GN_OPTION_FLAG ? option : NULL;
}

bool cli_is_on(const gn_option *option)
{
    return option->type == GN_OPTION_FLAG && g_strcmp0(option->fallback, "true") == 0;
}

GPtrArray *cli_option_names(const cli_command *command)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    const cli_groups groups = cli_groups_of(command);
    for (const gn_option_group *const *group = groups.all; *group; group++) {
        for (const gn_option *option = (*group)->options; option->name; option++) {
            if (!(option->flags & GN_OPTION_HIDDEN))
                g_ptr_array_add(names, g_strdup(option->name));
            if (cli_is_on(option))
                g_ptr_array_add(names, g_strconcat("no-", option->name, NULL));
        }
    }
    return names;
}
