#include "vulkan/fault.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "vulkan/worker.h"

static void *faulting_address(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (void *)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (void *)context->uc_mcontext.pc;
#else
    (void)context;
    return NULL;
#endif
}

/*
 * An offset in a library tells two crashes apart and is the same in every run. Inside the C library
 * it is not: where memcpy faults depends on the size.
 */
static void write_place(void *address)
{
    char line[256];
    Dl_info library;
    if (!dladdr(address, &library) || !library.dli_fname)
        snprintf(line, sizeof line, "\n" GP_WORKER_FAULT_MARK "generated code\n");
    else if (gp_text_starts_with(gp_path_name(library.dli_fname), "libc.so"))
        snprintf(line, sizeof line, "\n" GP_WORKER_FAULT_MARK "the C library\n");
    else
        snprintf(line, sizeof line, "\n" GP_WORKER_FAULT_MARK "%.100s+0x%tx\n",
                 gp_path_name(library.dli_fname), (char *)address - (char *)library.dli_fbase);
    gp_write_all(STDERR_FILENO, line, strlen(line));
}

/*
 * dladdr and snprintf are not safe in a handler, but the process is lost anyway, and the parent's
 * timeout covers a deadlock. Of several threads that fault at once, the first speaks and ends all.
 */
static void die(int number, siginfo_t *info, void *context)
{
    static volatile char is_dying;
    (void)info;
    while (__atomic_test_and_set(&is_dying, __ATOMIC_SEQ_CST))
        pause();
    prctl(PR_SET_DUMPABLE, 0);
    if (number != SIGABRT)
        write_place(faulting_address(context));
    signal(number, SIG_DFL);
    raise(number);
}

void gp_vk_report_faults(void)
{
    /* The handler does not run in a driver's thread that blocks the signal or has lost its stack.
     */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    /* A compiler that recurses too deeply has no stack left for the handler. */
    static char spare_stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);

    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
    struct sigaction action = {.sa_sigaction = die, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < GP_COUNT(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}
