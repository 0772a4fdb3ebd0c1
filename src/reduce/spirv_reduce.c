/*
 * Runs spirv-reduce with our warm workers as its test. It joins its arguments unquoted into a shell
 * command, so it runs inside a private directory and sees only names that we chose. The test, a
 * function of that same shell, passes each candidate's name to us over the standard input that it
 * inherits, a socket, and exits with our answer.
 */
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/process.h"
#include "base/scratch.h"
#include "reduce/search.h"

static const char test[] = "ask() { echo \"$1\" >&0 && read -r answer && exit \"$answer\"; }; ask";

typedef struct {
    gp_search *search;
    gp_scratch directory;
    int socket;
} session;

static bool has_empty_struct(gp_arena *arena, gp_spirv code)
{
    gp_module *module;
    return gp_module_scan(arena, code, &module, NULL) && gp_declares(module, SpvOpTypeStruct, 0);
}

typedef struct {
    const char *path;
    bool must_gain; /* at once, with the code that it makes dead */
} proposal;

static bool make_from_file(gp_draft *draft)
{
    const proposal *proposed = draft->context;
    gp_arena *scratch = draft->scratch;
    gp_error *error = draft->error;
    gp_bytes bytes;
    gp_spirv code;
    if (!gp_file_read(scratch, proposed->path, GP_SPIRV_MAX_BYTES, &bytes, error) ||
        !gp_spirv_load(scratch, bytes.data, bytes.size, &code, error))
        return false;
    /* It is valid, but compilers never make one, and it trips drivers that were sound till then. */
    if (has_empty_struct(scratch, code) &&
        !has_empty_struct(scratch, gp_search_code(draft->search)))
        return gp_fail(error, GP_ERROR_INPUT, "a struct has lost its last member");
    if (!proposed->must_gain)
        return gp_draft_set_code(draft, code);
    gp_edit edit;
    return gp_edit_begin(scratch, code, &(gp_survey){0}, &edit, error) &&
           gp_draft_finish_edit(draft, &edit);
}

/* Sets `name` to "" when spirv-reduce has ended. */
static bool receive_name(const session *s, char *name, size_t size, gp_error *error)
{
    struct pollfd readable = {.fd = s->socket, .events = POLLIN};
    gp_wait_result waited = gp_wait(&readable, 1, s->search->deadline);
    if (waited == GP_WAIT_FAILED)
        return gp_fail_errno(error, "cannot wait for spirv-reduce");
    if (waited != GP_WAIT_READY)
        return gp_fail_interrupted(error);
    ssize_t length = recv(s->socket, name, size - 1, 0);
    name[GP_MAX(length, 0)] = '\0';
    name[strcspn(name, "\n")] = '\0';
    return true;
}

/*
 * Its way down may lead through modules that are no smaller. In a small one, our passes have made
 * all such edits at once, and they would be most of its runs. Its first test is of its input.
 */
static bool answer_tests(const session *s, gp_error *error)
{
    bool is_polished = gp_spirv_instruction_count(gp_search_code(s->search)) <= GP_SMALL_MODULE &&
                       !s->search->keeps_names;
    for (bool is_first = true;; is_first = false) {
        char name[NAME_MAX];
        if (!receive_name(s, name, sizeof name, error))
            return false;
        if (name[0] == '\0')
            return true;
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", s->directory.path, gp_path_name(name));
        proposal proposed = {path, is_polished && !is_first};
        gp_candidates one = {"spirv-reduce", make_from_file, &proposed, 1, !proposed.must_gain};
        size_t found = gp_search_try(s->search, one);
        unlink(path);
        if (s->search->end || send(s->socket, found == 0 ? "0\n" : "1\n", 2, MSG_NOSIGNAL) < 0)
            return true;
    }
}

static pid_t start(session *s, gp_error *error)
{
    gp_spirv code = gp_search_code(s->search);
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/in.spv", s->directory.path);
    if (!gp_file_write(path, code.words, code.count * sizeof *code.words, error))
        return -1;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        gp_fail_errno(error, "cannot make a socket");
        return -1;
    }
    const char *arguments[] = {
        "spirv-reduce", "--scalar-block-layout", "in.spv", "-o", "out.spv", "--", test, NULL};
    gp_process_options options = {arguments, .directory = s->directory.path, .input = ends[1]};
    pid_t child = gp_process_start(&options, error);
    close(ends[1]);
    s->socket = ends[0];
    return child;
}

void gp_reduce_by_spirv_reduce(gp_search *search)
{
    session s = {.search = search, .socket = -1};
    if (search->end || !gp_search_check(search, gp_scratch_create(&s.directory, &search->trouble)))
        return;
    /* If it gives up or dies, what it has found so far is ours already. */
    pid_t child = start(&s, &search->trouble);
    gp_search_check(search, child > 0 && answer_tests(&s, &search->trouble));
    if (child > 0)
        gp_process_kill(child);
    if (s.socket >= 0)
        close(s.socket);
    gp_scratch_remove(&s.directory);
}
