// The shells' completion, from the tables of options.
#include <stdio.h>
#include <string.h>

#include "help.h"

static void offer(const char *typed, const char *word, const char *meaning)
{
    if (g_str_has_prefix(word, typed))
        printf("%s\t%s\n", word, meaning);
}

static void offer_option(const gn_option *option, const char *typed)
{
    g_autofree char *word = g_strconcat("--", option->name, NULL);
    g_autofree char *opposite = g_strconcat("--no-", option->name, NULL);
    offer(typed, word, option->help);
    if (cli_is_on(option))
        offer(typed, opposite, "");
}

static void offer_options(const cli_command *command, const char *typed)
{
    const cli_groups groups = cli_groups_of(command);
    for (const gn_option_group *const *group = groups.all; *group; group++)
        for (const gn_option *option = (*group)->options; option->name; option++)
            if (!(option->flags & GN_OPTION_HIDDEN))
                offer_option(option, typed);
}

static void offer_values(const gn_option *option, const char *typed)
{
    if (option->type == GN_OPTION_CHOICE ||
        (option->value && g_str_has_prefix(option->value, "auto|"))) {
        g_auto(GStrv) choices = g_strsplit_set(option->value, "|[", 0);
        for (char **choice = choices; *choice; choice++)
            if (option->type == GN_OPTION_CHOICE || g_ascii_islower(**choice)) // Not a NAME.
                offer(typed, *choice, "");
    } else if (option->type == GN_OPTION_FOLDER) {
        puts(":folders");
    } else if (option->type == GN_OPTION_FILE || option->type == GN_OPTION_TEXT) {
        puts(":files"); // Text may name a file too, such as a pattern of output names.
    }
}

// The option that would take the word after these as its value, or NULL.
static const gn_option *waiting_option(const cli_command *command, char **words)
{
    const gn_option *waiting = NULL;
    for (; *words; words++) {
        const char *value = *words;
        if (cli_is_option(*words))
            waiting = cli_find_option(command, *words, &value);
        if (waiting && !(waiting->flags & GN_OPTION_GREEDY) &&
            (value || waiting->type == GN_OPTION_FLAG || waiting->implicit))
            waiting = NULL;
    }
    return waiting;
}

void cli_complete_word(const cli_command *command, char **before, const char *typed)
{
    const gn_option *option = waiting_option(command, before);
    if (g_str_has_prefix(typed, "--") && strchr(typed, '=')) {
        if ((option = cli_find_option(command, typed, &typed)))
            offer_values(option, typed);
    } else if (typed[0] == '-' || (!option && !command->operands)) {
        offer_options(command, typed);
    } else if (option) {
        offer_values(option, typed);
    } else {
        puts(":files");
    }
}

void cli_complete_name(const cli_command *commands, const char *typed)
{
    for (; commands->name; commands++)
        if (strchr(commands->name, ' '))
            offer(typed, strchr(commands->name, ' ') + 1, commands->summary);
}
