#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

static const int interrupt_signals[] = {SIGINT, SIGTERM, SIGHUP};
static const double longest_poll_seconds = 3600;

static atomic_int noted_signal;

/* Never read, so once a signal has written to it, it wakes every wait. */
static int wake_pipe[2] = {-1, -1};

static void note_signal(int number)
{
    int saved_errno = errno;
    noted_signal = number;
    ssize_t written = write(wake_pipe[1], "", 1);
    (void)written; /* a full pipe is readable already */
    errno = saved_errno;
}

bool gp_interrupt_defer(gp_error *error)
{
    if (gp_interrupt_is_deferred())
        return true;
    if (pipe2(wake_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return gp_fail_errno(error, "cannot make a pipe");
    const struct sigaction noting = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < GP_COUNT(interrupt_signals); i++) {
        /* What nohup has set to be ignored stays ignored. */
        struct sigaction current;
        sigaction(interrupt_signals[i], NULL, &current);
        if (interrupt_signals[i] != SIGHUP || current.sa_handler != SIG_IGN)
            sigaction(interrupt_signals[i], &noting, NULL);
    }
    return true;
}

bool gp_interrupt_is_deferred(void)
{
    return wake_pipe[0] >= 0;
}

int gp_interrupted(void)
{
    return atomic_load_explicit(&noted_signal, memory_order_relaxed);
}

void gp_interrupt_block(sigset_t *saved)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < GP_COUNT(interrupt_signals); i++)
        sigaddset(&blocked, interrupt_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, saved);
}

void gp_interrupt_restore(const sigset_t *saved)
{
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

static gp_wait_result poll_until(struct pollfd *descriptors, size_t count, double deadline)
{
    while (!gp_interrupted()) {
        double left = deadline - gp_now();
        left = GP_MIN(GP_MAX(left, 0), longest_poll_seconds);
        struct timespec timeout = {.tv_sec = (time_t)left};
        timeout.tv_nsec = (long)((left - (double)timeout.tv_sec) * 1e9);
        int ready = ppoll(descriptors, count, &timeout, NULL);
        if (ready < 0 && errno != EINTR)
            return GP_WAIT_FAILED;
        if (ready > 0 && !gp_interrupted())
            return GP_WAIT_READY;
        if (ready == 0 && gp_now() >= deadline)
            return GP_WAIT_TIMEOUT;
    }
    return GP_WAIT_INTERRUPTED;
}

gp_wait_result gp_wait(struct pollfd *descriptors, size_t count, double deadline)
{
    struct pollfd *all = calloc(count + 1, sizeof *all);
    if (!all)
        return GP_WAIT_FAILED;
    for (size_t i = 0; i < count; i++)
        all[i] = descriptors[i];
    all[count] = (struct pollfd){.fd = wake_pipe[0], .events = POLLIN};
    gp_wait_result result = poll_until(all, count + 1, deadline);
    for (size_t i = 0; i < count; i++)
        descriptors[i].revents = all[i].revents;
    free(all);
    return result;
}
