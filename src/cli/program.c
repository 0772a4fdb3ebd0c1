#include "cli/program.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/console.h"
#include "cli/json_value.h"

gp_signal_state cli_starting_signals;

bool cli_has_program(gp_texts operands)
{
    for (size_t i = 0; i < operands.count; i++) {
        if (strcmp(operands.items[i], "--") == 0)
            return true;
    }
    return false;
}

const char *const *cli_read_program(gp_arena *arena, gp_texts operands)
{
    if (operands.count < 2 || strcmp(operands.items[0], "--") != 0) {
        cli_usage_error("give options, then '--', and then a program with its arguments");
        return NULL;
    }
    const char **arguments = GP_NEW_ARRAY(arena, const char *, operands.count);
    if (arguments)
        memcpy(arguments, operands.items + 1, (operands.count - 1) * sizeof *arguments);
    else
        cli_complain("out of memory");
    return arguments;
}

/* ---- Progress ---- */

static const double progress_interval = 0.1;

static struct {
    _Atomic unsigned row; /* that is taken, or 0 */
    double next;
    char line[256]; /* that is shown there */
} progress;

/* Lets all rows scroll again, and erases the last. A signal's handler may call it. */
static void give_row_back(void)
{
    static const char sequence[] = "\0337\033[r\033[9999;1H\033[K\0338";
    if (atomic_exchange(&progress.row, 0) != 0)
        gp_write_all(STDERR_FILENO, sequence, strlen(sequence));
}

/* At Ctrl-Z the shell gets the terminal. The next line after `fg` takes the row again. */
static void suspend(int number)
{
    int saved = errno;
    give_row_back();
    raise(number);
    errno = saved;
}

static void take_row(unsigned row)
{
    struct sigaction once = {.sa_handler = suspend,
                             .sa_flags = (int)(SA_RESETHAND | SA_NODEFER | SA_RESTART)};
    if (!sigismember(&cli_starting_signals.ignored, SIGTSTP))
        sigaction(SIGTSTP, &once, NULL);
    progress.row = row;
    fprintf(stderr, "\033D\033M\0337\033[1;%ur\0338", row - 1);
}

/* ESC 7 and ESC 8 save and restore the cursor, and "r" sets the rows that scroll. */
void cli_program_progress(const char *format, ...)
{
    struct winsize size = {0};
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!cli_shows_progress() || gp_now() < progress.next ||
        (foreground > 0 && foreground != getpgrp()))
        return;
    progress.next = gp_now() + progress_interval;
    char line[sizeof progress.line];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 3) {
        cli_progress("%s", line);
        return;
    }
    if (progress.row == size.ws_row && strcmp(line, progress.line) == 0)
        return;
    memcpy(progress.line, line, sizeof line);
    if (progress.row != size.ws_row)
        take_row(size.ws_row);
    fprintf(stderr, "\0337\033[%u;1H\033[0m%.*s\033[K\0338", size.ws_row, size.ws_col - 1, line);
}

void cli_program_progress_clear(void)
{
    give_row_back();
    cli_progress_clear();
}

/* ---- The end ---- */

void cli_complain_of_no_dispatch(const char *program, uint64_t processes, int status)
{
    const char *cause = processes > 0
                            ? "it used Vulkan, but submitted no compute work"
                            : "it made no Vulkan instance through a loader that finds layers";
    if (processes == 0 && getenv("VK_LOADER_LAYERS_DISABLE"))
        cause = "VK_LOADER_LAYERS_DISABLE may have kept the layer out";
    if (status == 0)
        cli_complain("no dispatch was seen in %s: %s", program, cause);
    else
        cli_complain("no dispatch was seen in %s, which failed (%s)", program,
                     cli_status_text(status).text);
}

void cli_add_reasons(gp_buffer *out, const char *heading, gp_reasons reasons)
{
    for (size_t i = 0; i < reasons.count; i++)
        gp_buffer_printf(out, "  %" PRIu64 " %s: %s\n", reasons.items[i].count, heading,
                         reasons.items[i].reason);
}

json_t *cli_json_texts(gp_texts texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts.count; i++)
        list = cli_json_append(list, cli_json_text(texts.items[i]));
    return list;
}

json_t *cli_json_with_reasons(json_t *object, gp_reasons reasons)
{
    for (size_t i = 0; i < reasons.count; i++) {
        const gp_reason_count *item = &reasons.items[i];
        json_int_t before = json_integer_value(json_object_get(object, item->reason));
        object =
            cli_json_with(object, item->reason, json_integer(before + (json_int_t)item->count));
    }
    return object;
}

cli_short_text cli_status_text(int status)
{
    cli_short_text words;
    if (WIFSIGNALED(status))
        snprintf(words.text, sizeof words.text, "SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "RT");
    else
        snprintf(words.text, sizeof words.text, "exit %d", WEXITSTATUS(status));
    return words;
}

int cli_shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

cli_status cli_end_as_program(int status)
{
    if (WIFSIGNALED(status)) {
        fflush(NULL);
        prctl(PR_SET_DUMPABLE, 0); /* our core would replace the program's */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return (cli_status)cli_shell_status(status);
}
