#include "program.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "help.h"
#include "suggest.h"

typedef struct parser {
    const cli_command *command, *all_commands;
    gn_options *options;
    GPtrArray *operands;
    char **words, **next; // All of them, and those not yet read.
} parser;

static bool set(parser *p, const gn_option *option, const char *value)
{
    gn_error err;
    if (gn_options_set(p->options, option->name, value, &err))
        return true;
    cli_report(&err);
    return false;
}

// The first command of this program that takes the option, or NULL.
static const cli_command *command_with(const parser *p, const char *word)
{
    const char *value;
    for (const cli_command *other = p->all_commands; other->name; other++)
        if (cli_find_option(other, word, &value))
            return other;
    return NULL;
}

static void refuse_option(const parser *p, const char *word)
{
    const char *start = word + strspn(word, "-");
    g_autofree char *name = g_strndup(start, strcspn(start, "="));
    g_autoptr(GPtrArray) names = cli_option_names(p->command);
    g_autofree char *hint = cli_suggest(name, names, "--");
    const cli_command *other = command_with(p, word);
    if (other && !*hint)
        cli_error("unknown option %s; `gnomon %s` takes it", word, other->name);
    else
        cli_error("unknown option %s%s", word, *hint ? hint : "; --help lists the options");
}

static bool parse_option(parser *p, const char *word)
{
    const char *value;
    const gn_option *option = cli_find_option(p->command, word, &value);
    if (!option) {
        refuse_option(p, word);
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
    cli_output output;
    gn_options_fill(p->options, &cli_output_options, &output);
    if (output.help) {
        cli_print_help(command);
        return CLI_DONE;
    }
    const cli_call call = {
        .options = p->options,
        .operands = (const char *const *)p->operands->pdata,
        .operand_count = p->operands->len - 1,
        .words = (const char *const *)p->words,
        .quiet = output.quiet,
        .json = gn_options_given(p->options, "json") && gn_options_flag(p->options, "json"),
        .monitor = cli_watch(output.quiet, output.verbose),
    };
    return check_operands(command, &call) ? command->run(&call) : CLI_ERROR;
}

static int run(const cli_command *command, const cli_command *all_commands, char **words)
{
    const cli_groups groups = cli_groups_of(command);
    parser p = {command,           all_commands, gn_options_create(groups.all),
                g_ptr_array_new(), words,        words};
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
            return cli_close_console(run(command, commands, rest));
    }
    return list_commands(commands,
                         g_strv_contains(words, "--help") || g_strv_contains(words, "-h"));
}
