#include "cli/console.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

static const double progress_interval = 0.1;

/* After set-up, the lock of stderr guards this. */
static struct {
    const char *command;
    bool quiet;
    bool verbose;
    bool has_colour;
    bool has_progress;
    bool progress_is_shown;
    double next_progress;
    _Atomic bool output_has_failed;
} console;

static bool is_capable_terminal(int descriptor)
{
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

void cli_console_set_up(const char *command, bool quiet, bool verbose)
{
    const char *no_colour = getenv("NO_COLOR");
    console.command = command;
    console.quiet = quiet;
    console.verbose = verbose;
    console.has_colour = is_capable_terminal(STDOUT_FILENO) && !(no_colour && no_colour[0]);
    console.has_progress = is_capable_terminal(STDERR_FILENO) && !quiet;
}

bool cli_is_quiet(void)
{
    return console.quiet;
}

bool cli_is_verbose(void)
{
    return console.verbose;
}

bool cli_shows_progress(void)
{
    return console.has_progress;
}

void cli_progress_clear(void)
{
    flockfile(stderr);
    if (console.progress_is_shown)
        fputs("\r\033[K", stderr);
    console.progress_is_shown = false;
    funlockfile(stderr);
}

static int terminal_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void cli_progress(const char *format, ...)
{
    if (!console.has_progress)
        return;
    flockfile(stderr);
    if (gp_now() >= console.next_progress) {
        char line[512];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(line, sizeof line, format, arguments);
        va_end(arguments);
        gp_text_make_printable(line);
        /* A line that wraps cannot be rewritten. */
        fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, line);
        console.progress_is_shown = true;
        console.next_progress = gp_now() + progress_interval;
    }
    funlockfile(stderr);
}

GP_PRINTF(2, 0) static void say(const char *ending, const char *format, va_list arguments)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    gp_text_make_printable(line);
    fflush(stdout); /* keeps the order where both streams go to one place */
    flockfile(stderr);
    cli_progress_clear();
    fprintf(stderr, "gpuprobe: %s%s\n", line, ending);
    funlockfile(stderr);
}

void cli_note(const char *format, ...)
{
    if (console.quiet)
        return;
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

void cli_complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

cli_status cli_trouble(const gp_error *error)
{
    cli_complain("%s", error->message);
    return CLI_TROUBLE;
}

cli_status cli_usage_error(const char *format, ...)
{
    char hint[64] = " (see 'gpuprobe --help')";
    if (console.command)
        snprintf(hint, sizeof hint, " (see 'gpuprobe %s --help')", console.command);
    va_list arguments;
    va_start(arguments, format);
    say(hint, format, arguments);
    va_end(arguments);
    return CLI_TROUBLE;
}

cli_hint cli_did_you_mean(const gp_suggestion *suggestion)
{
    cli_hint hint = {""};
    if (suggestion->best)
        snprintf(hint.text, sizeof hint.text, "; did you mean '%.200s'?", suggestion->best);
    return hint;
}

const char *cli_paint(cli_colour colour)
{
    static const char *const sequences[] = {
        [CLI_PLAIN] = "\033[0m",  [CLI_BOLD] = "\033[1m",    [CLI_RED] = "\033[31m",
        [CLI_GREEN] = "\033[32m", [CLI_YELLOW] = "\033[33m",
    };
    return console.has_colour ? sequences[colour] : "";
}

void cli_output_fail(void)
{
    console.output_has_failed = true;
}

bool cli_output_has_failed(void)
{
    return console.output_has_failed;
}

void cli_print(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        cli_output_fail();
        return;
    }
    gp_text_make_printable(text);
    if (format[strlen(format) - 1] == '\n')
        text[length - 1] = '\n';
    fputs(text, stdout);
    free(text);
}

void cli_print_indented(FILE *out, int indent, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = strndup(text, length);
        if (line) {
            gp_text_make_printable(line);
            fprintf(out, "%*s%s\n", indent, "", line);
        } else {
            cli_output_fail();
        }
        free(line);
        text += length + (text[length] == '\n');
    }
}
