#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"

enum {
    CANNOT_EXECUTE = 127,
    READ_SIZE = 64 * 1024,
};

static size_t count_strings(const char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++) {
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    }
    return false;
}

/* Built before the fork, because the child of a threaded program must not allocate. */
static const char **changed_environment(const char *const *changes)
{
    const char *const *current = (const char *const *)environ;
    size_t capacity = count_strings(current) + count_strings(changes) + 1;
    const char **variables = calloc(capacity, sizeof *variables);
    if (!variables)
        return NULL;
    size_t count = 0;
    for (; current && *current; current++) {
        if (!is_changed(*current, changes))
            variables[count++] = *current;
    }
    for (; changes && *changes; changes++) {
        if (strchr(*changes, '='))
            variables[count++] = *changes;
    }
    return variables;
}

bool gp_tether_open(gp_tether *tether, gp_error *error)
{
    return pipe2(tether->ends, O_CLOEXEC) == 0 || gp_fail_errno(error, "cannot make a pipe");
}

void gp_tether_close(gp_tether *tether)
{
    for (size_t i = 0; i < GP_COUNT(tether->ends); i++) {
        if (tether->ends[i])
            close(tether->ends[i]);
    }
    *tether = (gp_tether){0};
}

/* When one end of a pipe closes, the other signals its owner. Either may be the first to close. */
static void lead_own_group(gp_tether tether)
{
    setpgid(0, 0);
    for (size_t i = 0; i < GP_COUNT(tether.ends); i++) {
        int end = tether.ends[i];
        if (end && fcntl(end, F_SETOWN, -getpid()) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0)
            fcntl(end, F_SETFL, O_ASYNC);
    }
}

static bool redirect(int given, int standard)
{
    int source = given ? given : open("/dev/null", O_RDWR | O_CLOEXEC);
    if (source < 0)
        return false;
    return source == standard ? fcntl(source, F_SETFD, 0) == 0 : dup2(source, standard) >= 0;
}

void gp_signal_state_save(gp_signal_state *state)
{
    sigprocmask(SIG_BLOCK, NULL, &state->blocked);
    sigemptyset(&state->ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&state->ignored, number);
    }
}

static bool set_up_surroundings(const gp_process_options *options)
{
    const gp_signal_state *own = options->own_signals;
    if (own) {
        for (int number = 1; number < NSIG; number++)
            signal(number, sigismember(&own->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
        return sigprocmask(SIG_SETMASK, &own->blocked, NULL) == 0;
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!options->keep_terminal)
        lead_own_group(options->tether);
    return redirect(options->input, STDIN_FILENO) && redirect(options->output, STDOUT_FILENO) &&
           redirect(options->errors, STDERR_FILENO);
}

/* Returns only on failure, with errno set. */
static void become_program(const gp_process_options *options, const char **variables, pid_t parent)
{
    /* The parent may have died before the request was made. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
        !set_up_surroundings(options))
        return;
    if (options->inherited && fcntl(options->inherited, F_SETFD, 0) != 0)
        return;
    if (options->directory && chdir(options->directory) != 0)
        return;
    char *const *arguments = (char *const *)options->arguments;
    if (options->program)
        fexecve(options->program, arguments, (char *const *)variables);
    else
        execvpe(arguments[0], arguments, (char *const *)variables);
}

/* The child reports a failure through a pipe that a successful exec closes. */
static pid_t fork_and_execute(const gp_process_options *options, const char **variables)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        become_program(options, variables, parent);
        int reason = errno;
        gp_write_all(report[1], &reason, sizeof reason);
        _exit(CANNOT_EXECUTE);
    }
    int reason = errno;
    close(report[1]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(report[0], &reason, sizeof reason)) > 0) {
        gp_process_wait(child);
        child = -1;
    }
    close(report[0]);
    errno = reason;
    return child;
}

pid_t gp_process_start(const gp_process_options *options, gp_error *error)
{
    const char **variables = changed_environment(options->environment);
    pid_t child = variables ? fork_and_execute(options, variables) : -1;
    if (child < 0)
        gp_fail_errno(error, "cannot run %s", options->arguments[0]);
    free(variables);
    return child;
}

int gp_process_wait(pid_t child)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status;
}

int gp_process_kill(pid_t child)
{
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    return gp_process_wait(child);
}

int gp_memory_file(const char *name, gp_bytes contents, gp_error *error)
{
    int file = memfd_create(name, MFD_CLOEXEC);
    if (file >= 0 && gp_write_all(file, contents.data, contents.size) &&
        lseek(file, 0, SEEK_SET) == 0)
        return file;
    gp_fail_errno(error, "cannot make a file in memory");
    if (file >= 0)
        close(file);
    return -1;
}

/* Reads what the pipe has. At its end, closes it and sets it to -1, which poll skips. */
static void drain(int *pipe_end, gp_buffer *out)
{
    uint8_t bytes[READ_SIZE];
    ssize_t got = TEMP_FAILURE_RETRY(read(*pipe_end, bytes, sizeof bytes));
    if (got <= 0) {
        close(*pipe_end);
        *pipe_end = -1;
        return;
    }
    if (out->size > 2 * GP_PROCESS_OUTPUT_LIMIT) {
        memmove(out->data, out->data + out->size - GP_PROCESS_OUTPUT_LIMIT,
                GP_PROCESS_OUTPUT_LIMIT);
        gp_buffer_truncate(out, GP_PROCESS_OUTPUT_LIMIT);
    }
    gp_buffer_add(out, bytes, (size_t)got);
}

static bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* Ends when the child does: it may close its pipes early, or leave them open in a grandchild. */
static gp_wait_result collect(pid_t child, struct pollfd pipes[2], double deadline,
                              gp_process_result *result)
{
    double pause = 50e-6;
    while (gp_now() < deadline) {
        bool ended = has_ended(child);
        bool open = pipes[0].fd >= 0 || pipes[1].fd >= 0;
        double patience = open ? 0.05 : pause;
        double until = ended ? 0 : gp_now() + patience;
        gp_wait_result waited = gp_wait(pipes, 2, GP_MIN(until, deadline));
        if (waited == GP_WAIT_INTERRUPTED || waited == GP_WAIT_FAILED)
            return waited;
        if (waited == GP_WAIT_TIMEOUT && ended)
            return GP_WAIT_READY;
        if (pipes[0].revents)
            drain(&pipes[0].fd, &result->output);
        if (pipes[1].revents)
            drain(&pipes[1].fd, &result->errors);
        if (!open)
            pause = GP_MIN(pause * 1.1, 0.01);
    }
    return GP_WAIT_TIMEOUT;
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static pid_t start_with_pipes(gp_process_options options, gp_bytes input, struct pollfd pipes[2],
                              gp_error *error)
{
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    pid_t child = -1;
    options.input = gp_memory_file("input", input, error);
    if (options.input < 0)
        return -1;
    if (pipe2(output, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0) {
        options.output = output[1];
        options.errors = errors[1];
        child = gp_process_start(&options, error);
    } else {
        gp_fail_errno(error, "cannot make a pipe");
    }
    close(options.input);
    close_if_open(output[1]);
    close_if_open(errors[1]);
    pipes[0].fd = output[0];
    pipes[1].fd = errors[0];
    return child;
}

bool gp_process_run(const gp_process_options *options, gp_bytes input, double timeout,
                    gp_process_result *result, gp_error *error)
{
    *result = (gp_process_result){0};
    struct pollfd pipes[2] = {{.fd = -1, .events = POLLIN}, {.fd = -1, .events = POLLIN}};
    gp_process_options tethered = *options;
    if (!gp_tether_open(&tethered.tether, error))
        return false;
    pid_t child = start_with_pipes(tethered, input, pipes, error);
    bool ok = child > 0;
    if (ok) {
        gp_wait_result waited = collect(child, pipes, gp_now() + timeout, result);
        if (waited == GP_WAIT_FAILED)
            ok = gp_fail_errno(error, "cannot wait for %s", options->arguments[0]);
        if (waited == GP_WAIT_INTERRUPTED)
            ok = gp_fail_interrupted(error);
        result->timed_out = waited == GP_WAIT_TIMEOUT;
        result->status = gp_process_kill(child);
    }
    gp_tether_close(&tethered.tether);
    close_if_open(pipes[0].fd);
    close_if_open(pipes[1].fd);
    return ok && gp_buffer_check(&result->output, error) && gp_buffer_check(&result->errors, error);
}

bool gp_process_succeeded(const gp_process_result *result)
{
    return !result->timed_out && WIFEXITED(result->status) && WEXITSTATUS(result->status) == 0;
}

void gp_process_result_release(gp_process_result *result)
{
    gp_buffer_release(&result->output);
    gp_buffer_release(&result->errors);
}

static bool is_our_child(pid_t id)
{
    siginfo_t info;
    return waitid(id ? P_PID : P_ALL, (id_t)id, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void list_children(gp_buffer *ids)
{
    DIR *processes = is_our_child(0) ? opendir("/proc") : NULL;
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && is_our_child(id))
            gp_buffer_add(ids, &id, sizeof id);
    }
    closedir(processes);
}

static bool lists_id(const gp_buffer *ids, pid_t id)
{
    for (size_t i = 0; i < ids->size / sizeof id; i++)
        if (((const pid_t *)ids->data)[i] == id)
            return true;
    return false;
}

bool gp_reaper_begin(gp_reaper *reaper, gp_error *error)
{
    *reaper = (gp_reaper){0};
    list_children(&reaper->earlier);
    if (gp_buffer_check(&reaper->earlier, error) &&
        (prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || gp_fail_errno(error, "cannot adopt processes")))
        return true;
    gp_buffer_release(&reaper->earlier);
    return false;
}

/* Each that dies leaves its own children to us. One that became root cannot be killed. */
void gp_reaper_end(gp_reaper *reaper)
{
    for (bool has_killed = true; has_killed;) {
        gp_buffer children = {0};
        list_children(&children);
        has_killed = false;
        const pid_t *ids = (const pid_t *)children.data;
        for (size_t i = 0; i < children.size / sizeof *ids; i++) {
            if (lists_id(&reaper->earlier, ids[i]) || kill(ids[i], SIGKILL) != 0)
                continue;
            gp_process_wait(ids[i]);
            has_killed = true;
        }
        gp_buffer_release(&children);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    gp_buffer_release(&reaper->earlier);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool gp_program_find(const char *name, char *path, size_t capacity)
{
    const char *directory = getenv("PATH");
    if (!directory)
        directory = "/bin:/usr/bin";
    for (;;) {
        int length = (int)strcspn(directory, ":");
        snprintf(path, capacity, "%.*s%s%s", length, directory, length ? "/" : "", name);
        if (is_program(path))
            return true;
        if (directory[length] == '\0')
            return false;
        directory += length + 1;
    }
}

bool gp_program_exists(const char *name)
{
    char path[PATH_MAX];
    return gp_program_find(name, path, sizeof path);
}
