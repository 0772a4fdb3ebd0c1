#include <errno.h>
#include <fcntl.h>
#include <gpuprobe/version.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/program.h"

enum {
    PAGE_WIDTH = 80,
    HELP_COLUMN = 28,
};

/* Prints `length` characters as wrapped words, the cursor being at `indent`. */
static void print_wrapped(const char *text, size_t length, int indent)
{
    const char *end = text + length;
    int column = indent;
    while (text < end) {
        int word_length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + word_length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", word_length, text);
        text += word_length;
        text += strspn(text, " ");
    }
    putchar('\n');
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static void print_usage(const cli_command *command)
{
    const char *label = "usage:";
    for (const char *line = command->usage; *line; line = next_line(line)) {
        printf("%-6s gpuprobe %s %.*s\n", label, command->name, (int)strcspn(line, "\n"), line);
        label = "";
    }
}

static void print_description(const char *text)
{
    for (const char *line = text; *line; line = next_line(line)) {
        size_t length = strcspn(line, "\n");
        if (line[0] == ' ')
            printf("%.*s\n", (int)length, line);
        else
            print_wrapped(line, length, 0);
    }
}

static void print_option(const cli_option *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value)
        column += printf(option->implied ? "[=%s]" : " %s", option->value);
    for (size_t i = 0; !option->value && option->choices && option->choices[i]; i++)
        column += printf("%c%s", i == 0 ? ' ' : '|', option->choices[i]);
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(option->help, strlen(option->help), HELP_COLUMN);
}

static void print_group(const char *title, const cli_option *options)
{
    if (title)
        printf("\n%s:\n", title);
    for (const cli_option *option = options; option->name; option++)
        print_option(option);
}

static void print_command_help(const cli_command *command)
{
    print_usage(command);
    putchar('\n');
    print_description(command->description);
    for (const cli_option_group *group = command->groups; group && group->options; group++)
        print_group(group->title, group->options);
    print_group("General", cli_common_option_table);
    printf("\nExamples:\n");
    for (const char *line = command->examples; *line; line = next_line(line))
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    printf("\nThe manual is gpuprobe-%s(1).\n", command->name);
}

static void print_overview(FILE *out)
{
    fputs("usage: gpuprobe COMMAND [options] [operands]\n"
          "\n"
          "Test, debug and tune GPU compute code.\n"
          "\n"
          "Commands:\n",
          out);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(out, "  %-13s%s\n", (*command)->name, (*command)->summary);
    fputs("\n"
          "Examples:\n"
          "  gpuprobe check -o found -- ./my-program\n"
          "  gpuprobe check kernel.comp\n"
          "  gpuprobe execute kernel.comp\n"
          "  gpuprobe reduce failing.yaml -o bug.spv\n"
          "  spirv-reduce in.spv -o out.spv -- gpuprobe interesting\n"
          "\n"
          "'gpuprobe COMMAND --help' shows a command's options. The manual is gpuprobe(1).\n",
          out);
}

const cli_command *const cli_commands[] = {
    &cli_check_command,
    &cli_capture_command,
    &cli_execute_command,
    &cli_interesting_command,
    &cli_reduce_command,
    &cli_fuzz_command,
    &cli_autotune_command,
    &cli_ptx_extract_command,
    &cli_devices_command,
    &cli_recondition_command,
    &cli_cache_command,
    &cli_completion_command,
    NULL,
};

static cli_status print_version(void)
{
    printf("gpuprobe %s\n", gp_version());
    return CLI_YES;
}

/* Complains if there is none. */
static const cli_command *find_command(const char *name)
{
    gp_suggestion suggestion = {.typed = name};
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        gp_suggestion_offer(&suggestion, (*command)->name);
    }
    gp_suggestion_offer(&suggestion, "--help");
    gp_suggestion_offer(&suggestion, "--version");
    cli_usage_error("unknown command '%s'%s", name, cli_did_you_mean(&suggestion).text);
    return NULL;
}

static cli_status print_help(const char *name)
{
    if (!name) {
        print_overview(stdout);
        return CLI_YES;
    }
    const cli_command *command = find_command(name);
    if (!command)
        return CLI_TROUBLE;
    print_command_help(command);
    return CLI_YES;
}

static cli_status run_command(gp_arena *arena, const cli_command *command, char *const *words)
{
    gp_error error;
    cli_arguments arguments;
    bool parsed = cli_parse(arena, command, words, &arguments, &error);
    cli_console_set_up(command->name, arguments.common.quiet, arguments.common.verbose);
    if (!parsed)
        return cli_usage_error("%s", error.message);
    if (arguments.common.help)
        return print_help(command->name);
    if (arguments.common.version)
        return print_version();
    return command->run(arena, arguments.options, arguments.operands);
}

static bool is_word(const char *word, const char *long_form, const char *short_form)
{
    return strcmp(word, long_form) == 0 || strcmp(word, short_form) == 0;
}

/* Moves the command before the common flags that precede it: "gpuprobe -v execute". */
static void put_command_first(char **words)
{
    size_t at = 0;
    while (words[at] && words[at + 1] &&
           (is_word(words[at], "--verbose", "-v") || is_word(words[at], "--quiet", "-q")))
        at++;
    char *command = words[at];
    words[at] = words[0];
    words[0] = command;
}

static cli_status dispatch(char **words)
{
    put_command_first(words);
    if (!words[0]) {
        print_overview(stderr);
        return CLI_TROUBLE;
    }
    if (is_word(words[0], "--help", "-h") || strcmp(words[0], "help") == 0)
        return print_help(words[1]);
    if (is_word(words[0], "--version", "version"))
        return print_version();
    const cli_command *command = find_command(words[0]);
    if (!command)
        return CLI_TROUBLE;
    gp_arena *arena = gp_arena_create();
    if (!arena) {
        cli_complain("out of memory");
        return CLI_TROUBLE;
    }
    cli_status status = run_command(arena, command, words + 1);
    gp_arena_destroy(arena);
    return status;
}

/* If a standard stream is closed, a file that we open would take its place. */
static void fill_standard_descriptors(void)
{
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        if (fcntl(standard, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

int main(int argc, char **argv)
{
    /* The validator frees small blocks by the million, which glibc's fast bins only slow down. */
    mallopt(M_MXFAST, 0);
    fill_standard_descriptors();
    gp_signal_state_save(&cli_starting_signals);
    signal(SIGPIPE, SIG_DFL); /* a closed pipe ends us quietly, whatever the parent chose */
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, children's statuses are lost */
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit is a write error like any other */

    cli_status status = dispatch(argv + (argc > 0));
    cli_progress_clear();
    if (cli_output_has_failed()) {
        cli_complain("out of memory");
        status = CLI_TROUBLE;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_complain("cannot write to standard output: %s", strerror(errno));
        status = CLI_TROUBLE;
    }
    /* Die of a deferred signal, so that a shell's loop stops too. */
    if (gp_interrupted()) {
        signal(gp_interrupted(), SIG_DFL);
        raise(gp_interrupted());
    }
    return (int)status;
}
