#include "program.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "console.h"
#include "describe.h"

// Every command takes these.
static const gn_option_group output_options = {
    "Output",
    (const gn_option[]){
        {"quiet", GN_OPTION_FLAG, .help = "Print only results, warnings and errors", .letter = 'q'},
        {"verbose", GN_OPTION_FLAG, .help = "Also log what is decided along the way, and why",
         .letter = 'v'},
        {"option-names", GN_OPTION_FLAG, .help = "Name options in messages as the library does",
         .flags = GN_OPTION_HIDDEN},
        {"gui-log-output", GN_OPTION_FLAG, .help = "Speak the line protocol of front ends",
         .flags = GN_OPTION_HIDDEN},
        {"help", GN_OPTION_FLAG, .help = "Show this help", .letter = 'h'},
        {0},
    },
};

typedef struct parser {
    const cli_command *command;
    gn_options *options;
    GPtrArray *operands;
    char **next; // The words not yet read.
} parser;

cli_groups cli_groups_of(const cli_command *command)
{
    cli_groups groups = {0};
    size_t count = 0;
    for (; count < G_N_ELEMENTS(command->groups) && command->groups[count]; count++)
        groups.all[count] = command->groups[count];
    groups.all[count] = &output_options;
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
        return look_up(command, NULL, word[1]);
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

static bool set(parser *p, const gn_option *option, const char *value)
{
    gn_error err;
    if (gn_options_set(p->options, option->name, value, &err))
        return true;
    cli_report(&err);
    return false;
}

static bool parse_option(parser *p, const char *word)
{
    const char *value;
    const gn_option *option = cli_find_option(p->command, word, &value);
    if (!option) {
        cli_error("unknown option %s; --help lists the options", word);
        return false;
    }
    if (!value && option->flags & GN_OPTION_GREEDY && *p->next && !cli_is_option(*p->next))
        value = *p->next++;
    if (!value)
        value = option->type == GN_OPTION_FLAG ? "true" : option->implicit;
    if (!value && *p->next && !g_str_has_prefix(*p->next, "--"))
        value = *p->next++;
    if (!value) {
        cli_error("%s needs a value", word);
        return false;
    }
    bool ok = set(p, option, value);
    while (ok && option->flags & GN_OPTION_GREEDY && *p->next && !cli_is_option(*p->next))
        ok = set(p, option, *p->next++);
    return ok;
}

static bool parse(parser *p)
{
    bool options_ended = false;
    while (*p->next) {
        char *word = *p->next++;
        if (options_ended || !cli_is_option(word))
            g_ptr_array_add(p->operands, word);
        else if (g_str_equal(word, "--"))
            options_ended = true;
        else if (!parse_option(p, word))
            return false;
    }
    g_ptr_array_add(p->operands, NULL);
    return true;
}

static bool check_operands(const cli_command *command, const cli_call *call)
{
    const char *form = command->operands;
    const size_t most = !form ? 0 : strstr(form, "...") ? SIZE_MAX : 1;
    if (call->operand_count > most)
        cli_error("unexpected argument '%s'", call->operands[most]);
    else if (form && form[0] != '[' && call->operand_count == 0)
        cli_error("`gnomon %s` needs %s", command->name, form);
    else
        return true;
    return false;
}

static int run_parsed(const cli_command *command, const parser *p)
{
    if (gn_options_flag(p->options, "help")) {
        cli_print_help(command);
        return CLI_DONE;
    }
    const cli_call call = {
        .options = p->options,
        .operands = (const char *const *)p->operands->pdata,
        .operand_count = p->operands->len - 1,
        .quiet = gn_options_flag(p->options, "quiet"),
        .json = gn_options_given(p->options, "json") && gn_options_flag(p->options, "json"),
        .monitor =
            cli_watch(gn_options_flag(p->options, "quiet"), gn_options_flag(p->options, "verbose")),
    };
    return check_operands(command, &call) ? command->run(&call) : CLI_ERROR;
}

static int run(const cli_command *command, char **words)
{
    const cli_groups groups = cli_groups_of(command);
    parser p = {command, gn_options_create(groups.all), g_ptr_array_new(), words};
    const int code = parse(&p) ? run_parsed(command, &p) : CLI_ERROR;
    gn_options_free(p.options);
    g_ptr_array_unref(p.operands);
    return code;
}

// The words without the command's name, or NULL if the first that are no options spell another.
static char **without_name(char **words, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, " ", 0);
    g_autofree char **rest = g_new0(char *, g_strv_length(words) + 1);
    char **part = parts;
    for (size_t n = 0; *words; words++) {
        if (!*part || cli_is_option(*words))
            rest[n++] = *words;
        else if (!g_str_equal(*words, *part++))
            return NULL;
    }
    return *part ? NULL : g_steal_pointer(&rest);
}

static int list_commands(const cli_command *commands, bool asked)
{
    FILE *out = asked ? stdout : stderr;
    fputs(asked ? "Commands:\n" : "error: name one of these commands:\n", out);
    for (; commands->name; commands++)
        fprintf(out, "  gnomon %-16s %s\n", commands->name, commands->summary);
    return asked ? CLI_DONE : CLI_ERROR;
}

// The last of the words is the one being typed.
static int complete(const cli_command *commands, char **words)
{
    const char *typed = *words ? g_steal_pointer(&words[g_strv_length(words) - 1]) : "";
    for (const cli_command *command = commands; command->name; command++) {
        g_autofree char **rest = without_name(words, command->name);
        if (rest) {
            cli_complete_word(command, rest, typed);
            return CLI_DONE;
        }
    }
    cli_complete_name(commands, typed);
    return CLI_DONE;
}

int cli_main(char **argv, const cli_command *commands)
{
    if (g_strcmp0(argv[1], "--complete") == 0)
        return complete(commands, argv + 2);
    if (g_strcmp0(argv[1], "--manual") == 0) {
        cli_print_manual(commands);
        return CLI_DONE;
    }
    const char *const *words = (const char *const *)argv;
    cli_open_console(g_strv_contains(words, "--gui-log-output"),
                     g_strv_contains(words, "--option-names"));
    for (const cli_command *command = commands; command->name; command++) {
        g_autofree char **rest = without_name(argv + 1, command->name);
        if (rest)
            return cli_close_console(run(command, rest));
    }
    return list_commands(commands,
                         g_strv_contains(words, "--help") || g_strv_contains(words, "-h"));
}
