#include "executor/worker_launch.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "vulkan/worker.h"

/* The executable, kept open once it is known to run. */
static int worker_file = -1;
static pthread_mutex_t worker_file_lock = PTHREAD_MUTEX_INITIALIZER;

static gp_bytes worker_image(void)
{
    return (gp_bytes){gp_worker_image, (size_t)(gp_worker_image_end - gp_worker_image)};
}

/* The file loses its name before it is filled, and the kernel runs it only if no one can write. */
static int open_temporary_copy(const char *directory, gp_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" GP_WORKER_NAME "-XXXXXX", directory);
    sigset_t saved;
    gp_interrupt_block(&saved);
    int writable = mkostemp(path, O_CLOEXEC);
    int readable = writable < 0 ? -1 : open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (writable >= 0)
        unlink(path);
    gp_interrupt_restore(&saved);

    gp_bytes image = worker_image();
    if (readable < 0 || fchmod(writable, S_IRWXU) != 0 ||
        !gp_write_all(writable, image.data, image.size)) {
        gp_fail_errno(error, "cannot write the worker to %s", directory);
        if (readable >= 0)
            close(readable);
        readable = -1;
    }
    if (writable >= 0)
        close(writable);
    return readable;
}

static pid_t try_file(int file, gp_process_options *options, gp_error *error)
{
    if (file < 0)
        return -1;
    options->program = file;
    pid_t child = gp_process_start(options, error);
    if (child > 0)
        worker_file = file;
    else
        close(file);
    return child;
}

/* Hardened systems forbid running a file in memory, or one in /tmp. */
static pid_t launch_first(gp_process_options *options, gp_error *error)
{
    pid_t child = try_file(gp_memory_file(GP_WORKER_NAME, worker_image(), error), options, error);
    const char *directories[] = {getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), "/tmp"};
    for (size_t i = 0; child < 0 && i < GP_COUNT(directories); i++) {
        if (directories[i] && directories[i][0])
            child = try_file(open_temporary_copy(directories[i], error), options, error);
    }
    if (child < 0)
        gp_error_prefix(error, "drivers need the dynamic C library, and a TMPDIR that may hold "
                               "programs");
    return child;
}

pid_t gp_worker_launch(const char *manifest, size_t device, int frames, int chatter,
                       gp_error *error)
{
    char index[32];
    char driver_files[PATH_MAX + 32];
    char icd_filenames[PATH_MAX + 32];
    snprintf(index, sizeof index, "%zu", device);
    snprintf(driver_files, sizeof driver_files, "VK_DRIVER_FILES=%s", manifest);
    snprintf(icd_filenames, sizeof icd_filenames, "VK_ICD_FILENAMES=%s", manifest);
    const char *const environment[] = {
        driver_files,
        icd_filenames, /* the same, for loaders before 1.3.207 */
        "VK_ADD_DRIVER_FILES",
        /* An overlay's fault is not the driver's. Older loaders know only each layer's switch. */
        "VK_LOADER_LAYERS_DISABLE=~implicit~",
        "NODEVICE_SELECT=1",
        "DISABLE_LAYER_NV_OPTIMUS_1=1",
        "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1=1",
        /* A cache on disk hides a compiler's crash, and a fuzzer would flood it. */
        "MESA_SHADER_CACHE_DISABLE=true",
        "__GL_SHADER_DISK_CACHE=0",
        "AMD_VK_USE_PIPELINE_CACHE=false",
        NULL,
    };
    gp_process_options options = {
        .arguments = (const char *const[]){GP_WORKER_NAME, index, NULL},
        .environment = environment,
        .input = frames,
        .output = chatter,
        .errors = chatter,
    };
    pthread_mutex_lock(&worker_file_lock);
    options.program = worker_file;
    pid_t child =
        worker_file < 0 ? launch_first(&options, error) : gp_process_start(&options, error);
    pthread_mutex_unlock(&worker_file_lock);
    return child;
}
