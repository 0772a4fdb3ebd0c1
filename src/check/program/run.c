/*
 * The program shares our process group, so that the terminal is its own. We take the signals that
 * would end us, and pass on those that were sent to us alone.
 */
#include "check/program/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "check/program/connection.h"
#include "layer/install.h"

enum {
    TICK_MS = 100,
    GROUP_SIGNAL_DELAY_NS = 20 * 1000 * 1000,
};

typedef struct runner runner;

/* A process that has connected, and the thread that serves it. */
typedef struct peer {
    struct peer *next;
    runner *run;
    int socket;
    pthread_t thread;
    atomic_bool has_ended;
    /* Set by the thread: */
    uint32_t process;
    gp_dispatch *unfinished;
    bool is_sound;
    gp_error error;
} peer;

struct runner {
    gp_program_end *end;
    gp_listener listener;
    gp_layer_installation layer;
    int signals, wake_up; /* descriptors */
    pid_t monitor;
    int monitor_socket;
    pid_t child;
    bool has_ended;
    int stop_signal; /* the latest that asked the program to stop */
    peer *peers;
    gp_dispatch *unfinished; /* what waits until we know how the program ended */
};

/* ---- Signals ---- */

static sigset_t program_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < GP_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

bool gp_program_hold_signals(gp_error *error)
{
    sigset_t held = program_signals();
    pthread_sigmask(SIG_BLOCK, &held, NULL);
    return gp_interrupt_defer(error);
}

static void release_signals(void)
{
    sigset_t held = program_signals();
    pthread_sigmask(SIG_UNBLOCK, &held, NULL);
}

/*
 * No signal says whether it went to our whole group, as Ctrl-C does. So another member of the group
 * answers, for each number that it is sent, whether it has had that signal too. If we are killed,
 * it clears up.
 */
static _Noreturn void run_monitor(int socket, gp_scratch scratch)
{
    dup2(socket, STDIN_FILENO);
    scratch.lock = dup2(scratch.lock, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool had_it = sigtimedwait(&asked, NULL, &(struct timespec){0, GROUP_SIGNAL_DELAY_NS}) > 0;
        send(STDIN_FILENO, &had_it, sizeof had_it, MSG_NOSIGNAL);
    }
    gp_scratch_remove(&scratch);
    _exit(0);
}

static bool start_monitor(runner *run, gp_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return gp_fail_errno(error, "cannot make a socket");
    run->monitor = fork();
    if (run->monitor == 0)
        run_monitor(ends[1], run->layer.scratch);
    close(ends[1]);
    run->monitor_socket = ends[0];
    return run->monitor > 0 || gp_fail_errno(error, "cannot start a process");
}

static bool went_to_group(const runner *run, int number)
{
    bool had_it = false;
    return send(run->monitor_socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           recv(run->monitor_socket, &had_it, sizeof had_it, 0) > 0 && had_it;
}

static void take_signals(runner *run)
{
    struct signalfd_siginfo info;
    while (read(run->signals, &info, sizeof info) == sizeof info) {
        int number = (int)info.ssi_signo;
        if (number == SIGCHLD)
            continue;
        if (number != SIGUSR1 && number != SIGUSR2)
            run->stop_signal = number;
        if (!went_to_group(run, number) || getpgid(run->child) != getpgrp())
            kill(run->child, number);
    }
}

/* ---- Processes ---- */

static void *serve(void *context)
{
    peer *own = context;
    own->is_sound = gp_connection_serve(&own->run->listener, own->socket, &own->process,
                                        &own->unfinished, &own->error);
    shutdown(own->socket, SHUT_RDWR);
    own->has_ended = true;
    eventfd_write(own->run->wake_up, 1);
    return NULL;
}

static void note_trouble(const runner *run, const gp_error *error)
{
    if (!run->end->trouble.message[0])
        run->end->trouble = *error;
}

/* The thread must not be the one to get a signal once we have released them. */
static bool start_thread(peer *added)
{
    sigset_t held = program_signals();
    sigset_t saved;
    pthread_sigmask(SIG_BLOCK, &held, &saved);
    errno = pthread_create(&added->thread, NULL, serve, added);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return errno == 0;
}

static void accept_peers(runner *run)
{
    for (int socket; (socket = accept4(run->layer.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        peer *added = malloc(sizeof *added);
        if (added)
            *added = (peer){run->peers, run, socket};
        if (added && start_thread(added)) {
            run->peers = added;
            run->end->processes++;
            continue;
        }
        gp_error error;
        gp_error_set_errno(&error, "cannot serve a process");
        note_trouble(run, &error);
        free(added);
        close(socket);
    }
}

/* Work that was merely not waited for is no news, unless a signal ended the process. */
static void deliver_unfinished(const runner *run, gp_dispatch *list, int signal, bool is_wanted)
{
    const gp_watcher *watcher = run->listener.watcher;
    for (gp_dispatch *next; list; list = next) {
        gp_error error;
        next = list->next;
        list->next = NULL;
        list->signal = signal;
        if (!is_wanted || (signal == 0 && !gp_dispatch_has_job(list)))
            gp_dispatch_destroy(list);
        else if (!watcher->receive(watcher->context, list, &error))
            note_trouble(run, &error);
    }
}

static void end_peer(runner *run, peer *ended)
{
    pthread_join(ended->thread, NULL);
    close(ended->socket);
    if (!ended->is_sound)
        note_trouble(run, &ended->error);
    gp_dispatch *list = ended->unfinished;
    if (ended->is_sound && list &&
        ((pid_t)ended->process == run->child || !gp_dispatch_has_job(list))) {
        list = run->unfinished;
        run->unfinished = ended->unfinished;
    }
    deliver_unfinished(run, list, run->stop_signal ?: gp_interrupted(), ended->is_sound);
    free(ended);
}

static void reap_peers(runner *run)
{
    eventfd_t count;
    eventfd_read(run->wake_up, &count);
    for (peer **link = &run->peers; *link;) {
        peer *each = *link;
        if (each->has_ended) {
            *link = each->next;
            end_peer(run, each);
            continue;
        }
        /* One that outlives a program which was told to stop is left alone. */
        if (run->has_ended && (run->stop_signal || gp_interrupted()))
            shutdown(each->socket, SHUT_RDWR);
        link = &each->next;
    }
}

/* A shell tells of its command's signal in its own status. */
static int signal_of(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    return number > 0 && number < SIGRTMIN ? number : 0;
}

static void watch(runner *run)
{
    const gp_watcher *watcher = run->listener.watcher;
    int *status = &run->end->status;
    while (!run->has_ended || run->peers) {
        struct pollfd ready[] = {
            {run->layer.listener, POLLIN}, {run->wake_up, POLLIN}, {run->signals, POLLIN}};
        poll(ready, GP_COUNT(ready) - run->has_ended, TICK_MS);
        if (!run->has_ended) {
            take_signals(run);
            run->has_ended = waitpid(run->child, status, WNOHANG) == run->child;
            if (run->has_ended) {
                take_signals(run);
                release_signals();
            }
        }
        accept_peers(run);
        reap_peers(run);
        watcher->tick(watcher->context, run->listener.tally->dispatches);
    }
    deliver_unfinished(run, run->unfinished, signal_of(*status), true);
}

static bool start(runner *run, const gp_program *program, gp_error *error)
{
    sigset_t held = program_signals();
    run->signals = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    run->wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (run->signals < 0 || run->wake_up < 0 ||
        fcntl(run->layer.listener, F_SETFL, O_NONBLOCK) != 0)
        return gp_fail_errno(error, "cannot watch a program");
    run->listener.own_variables = run->layer.environment;
    run->listener.tally = gp_tally_create(&run->listener.tally_file, error);
    if (!run->listener.tally || !start_monitor(run, error))
        return false;
    gp_process_options options = {program->arguments, run->layer.environment,
                                  .own_signals = program->signals};
    run->child = gp_process_start(&options, error);
    return run->child > 0;
}

static void finish(runner *run)
{
    gp_tally *tally = run->listener.tally;
    if (tally) {
        run->end->dispatches = tally->dispatches;
        run->end->repeats = tally->repeats;
        run->end->overflowed = tally->overflowed;
        run->end->withheld = tally->withheld;
    }
    run->end->was_stopped = run->stop_signal != 0;
    gp_tally_unmap(tally);
    if (run->monitor > 0)
        gp_process_kill(run->monitor);
    const int descriptors[] = {run->signals, run->wake_up, run->monitor_socket,
                               run->listener.tally_file};
    for (size_t i = 0; i < GP_COUNT(descriptors); i++) {
        if (descriptors[i] > 0)
            close(descriptors[i]);
    }
    gp_layer_uninstall(&run->layer);
}

bool gp_program_run(gp_arena *arena, const gp_program *program, const gp_watcher *watcher,
                    gp_program_end *end, gp_error *error)
{
    *end = (gp_program_end){0};
    runner run = {end, {watcher, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena}};
    bool ok = gp_layer_install(arena, &run.layer, error);
    if (ok) {
        ok = start(&run, program, error);
        if (ok)
            watch(&run);
        finish(&run);
    }
    release_signals();
    return ok;
}
