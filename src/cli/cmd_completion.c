/* Shell completions, written from the option tables. */
#include <string.h>

#include "cli/command.h"
#include "cli/console.h"

typedef void option_printer(const cli_command *command, const cli_option *option);

static void print_options(const cli_command *command, option_printer *print)
{
    for (const cli_option_group *group = command->groups; group && group->options; group++) {
        for (const cli_option *option = group->options; option->name; option++)
            print(command, option);
    }
    for (const cli_option *option = cli_common_option_table; option->name; option++)
        print(command, option);
}

static void print_words(const char *const *words)
{
    for (size_t i = 0; words && words[i]; i++)
        printf("%s%s", i > 0 ? " " : "", words[i]);
}

/* For the inside of single quotes. `special` are the characters that take a backslash there. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_bash_name(const cli_command *command, const cli_option *option)
{
    (void)command;
    printf(" --%s", option->name);
}

/* Without words, bash offers files. */
static void print_bash_values(const cli_command *command, const cli_option *option)
{
    if (!cli_option_needs_value(option))
        return;
    printf("    %s:*:--%s) words='", command->name, option->name);
    print_words(option->choices);
    printf("' ;;\n");
}

static void print_bash_command(const cli_command *command)
{
    print_options(command, print_bash_values);
    printf("    %s:-*) words='", command->name);
    print_options(command, print_bash_name);
    printf("' ;;\n");
    if (command->verbs) {
        printf("    %s:*) verbs='", command->name);
        print_words(command->verbs);
        printf("' ;;\n");
    }
}

static void print_bash(void)
{
    printf("_gpuprobe() {\n"
           "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
           "    local before=(\"${COMP_WORDS[@]:1:COMP_CWORD - 1}\") command= word words= verbs=\n"
           "    # Bash parts --name=value into three words.\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    [[ $current == = ]] && current=\n"
           "    for word in \"${before[@]}\"; do\n"
           "        [[ $command || $word == -* || $word == help ]] || command=$word\n"
           "    done\n"
           "    case $command:$current:$previous in\n"
           "    :*) words='--help --version");
    for (const cli_command *const *command = cli_commands; *command; command++)
        printf(" %s", (*command)->name);
    printf("' ;;\n");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_bash_command(*command);
    printf("    esac\n"
           "    for word in \"${before[@]}\"; do\n"
           "        [[ \" $verbs \" == *\" $word \"* ]] && verbs=\n"
           "    done\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words$verbs\" -- \"$current\")\n"
           "}\n"
           "complete -o default -F _gpuprobe gpuprobe\n");
}

static void print_zsh_form(const cli_option *option, const char *spelling)
{
    bool may_repeat = option->type == CLI_LIST || option->type == CLI_WORDS;
    printf(" \\\n        '%s%s[", may_repeat ? "*" : "", spelling);
    print_quoted(option->help, "[]\\");
    printf("]");
    if (cli_option_needs_value(option))
        printf(":value:%s", cli_option_takes_path(option) ? "_files" : "");
    if (option->choices) {
        printf("(");
        print_words(option->choices);
        printf(")");
    }
    printf("'");
}

static void print_zsh_option(const cli_command *command, const cli_option *option)
{
    (void)command;
    bool has_value = cli_option_needs_value(option);
    char spelling[64];
    snprintf(spelling, sizeof spelling, "--%s%s", option->name, has_value ? "=" : "");
    print_zsh_form(option, spelling);
    if (option->letter) {
        snprintf(spelling, sizeof spelling, "-%c%s", option->letter, has_value ? "+" : "");
        print_zsh_form(option, spelling);
    }
}

static void print_zsh_command(const cli_command *command)
{
    printf("%s)\n    _arguments -s -S", command->name);
    print_options(command, print_zsh_option);
    if (command->verbs) {
        printf(" \\\n        '1:action:(");
        print_words(command->verbs);
        printf(")'");
    }
    printf(" \\\n        '*:file:_files'\n    ;;\n");
}

static void print_zsh(void)
{
    printf("#compdef gpuprobe\n"
           "_gpuprobe() {\n"
           "while ((CURRENT > 2)) && [[ $words[2] == (-*|help) ]]; do\n"
           "    shift words\n"
           "    ((CURRENT--))\n"
           "done\n"
           "if ((CURRENT == 2)); then\n"
           "    [[ $PREFIX == -* ]] && compadd -- --help --version\n"
           "    local -a names=(\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_quoted((*command)->summary, "\\");
        printf("'\n");
    }
    printf("    )\n"
           "    _describe command names\n"
           "    return\n"
           "fi\n"
           "shift words\n"
           "((CURRENT--))\n"
           "case $words[1] in\n");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_zsh_command(*command);
    printf("esac\n"
           "}\n"
           "# It is either loaded from fpath or sourced.\n"
           "if [[ $funcstack[1] == _gpuprobe ]]; then\n"
           "    _gpuprobe \"$@\"\n"
           "else\n"
           "    compdef _gpuprobe gpuprobe\n"
           "fi\n");
}

static void print_fish_option(const cli_command *command, const cli_option *option)
{
    printf("complete -c gpuprobe -n '__gpuprobe_runs %s' -l %s", command->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (cli_option_needs_value(option))
        printf(" %s", cli_option_takes_path(option) ? "-r" : "-x");
    if (option->choices) {
        printf(" -a '");
        print_words(option->choices);
        printf("'");
    }
    printf(" -d '");
    print_quoted(option->help, "\\");
    printf("'\n");
}

static void print_fish_verbs(const cli_command *command)
{
    printf("complete -c gpuprobe -n '__gpuprobe_runs %s; and not __fish_seen_subcommand_from ",
           command->name);
    print_words(command->verbs);
    printf("' -f -a '");
    print_words(command->verbs);
    printf("'\n");
}

/* Only the first word counts as the command, since a file may be called "cache" or "fuzz" too. */
static void print_fish(void)
{
    printf("function __gpuprobe_runs\n"
           "    set -l words (commandline -opc | string match -rv '^(-.*|help)$')\n"
           "    test \"$words[2]\" = \"$argv\"\n"
           "end\n"
           "complete -c gpuprobe -n __gpuprobe_runs -l help -l version\n");
    for (const cli_command *const *entry = cli_commands; *entry; entry++) {
        const cli_command *command = *entry;
        printf("complete -c gpuprobe -n __gpuprobe_runs -f -a %s -d '", command->name);
        print_quoted(command->summary, "\\");
        printf("'\n");
        if (command->verbs)
            print_fish_verbs(command);
        print_options(command, print_fish_option);
    }
}

static const char *const shell_names[] = {"bash", "zsh", "fish", NULL};
static void (*const shell_printers[])(void) = {print_bash, print_zsh, print_fish};

static cli_status run(gp_arena *arena, const void *options, gp_texts operands)
{
    (void)arena;
    (void)options;
    for (size_t i = 0; operands.count == 1 && shell_names[i]; i++) {
        if (strcmp(operands.items[0], shell_names[i]) == 0) {
            shell_printers[i]();
            return CLI_YES;
        }
    }
    return cli_usage_error("name one shell: bash, zsh or fish");
}

const cli_command cli_completion_command = {
    .name = "completion",
    .summary = "print a shell's completion script",
    .usage = "bash | zsh | fish",
    .description = "Prints the script that makes a shell complete gpuprobe's commands and options. "
                   "'make install' puts all three where the shells look for them.",
    .examples = "source <(gpuprobe completion bash)\n"
                "source <(gpuprobe completion zsh)\n"
                "gpuprobe completion fish | source",
    .verbs = shell_names,
    .run = run,
};
