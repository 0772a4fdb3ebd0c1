/* The queue's protocol, with servers in processes of their own. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "executor/queue_files.h"
#include "executor/server.h"
#include "sample_job.h"
#include "testing.h"

static gp_queue queue;
static pid_t servers[2];
static size_t server_count;

static void log_name(const char *job_name, const gp_report *report)
{
    (void)report;
    FILE *log = fopen(test_path("log"), "a");
    fprintf(log, "%s;", job_name);
    fclose(log);
}

static void start_server(const char *driver_variable)
{
    fflush(NULL);
    pid_t child = fork();
    if (child != 0) {
        servers[server_count++] = child;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const char *manifest = getenv(driver_variable);
    gp_executors executors;
    if (gp_interrupt_defer(&test_error) &&
        gp_executors_open(&manifest, 1, &executors, &test_error)) {
        gp_server server = {.executor = executors.items[0], .validate = true, .log = log_name};
        gp_serve_queue(&server, queue.directory, &test_error);
        gp_executors_close(&executors);
    }
    exit(0);
}

static int set_up(void **state)
{
    test_set_up(state);
    server_count = 0;
    assert_ok(gp_queue_open(test_path("queue"), &queue, &test_error));
    return 0;
}

static int tear_down(void **state)
{
    for (size_t i = 0; i < server_count; i++) {
        kill(servers[i], SIGTERM);
        gp_process_wait(servers[i]);
    }
    return test_tear_down(state);
}

static size_t count_files(void)
{
    gp_queue_file *files;
    size_t count;
    assert_ok(gp_queue_list(test_arena, &queue, NULL, SIZE_MAX, &files, &count, &test_error));
    return count;
}

#define assert_soon(condition)                                                                     \
    for (double deadline = gp_now() + 30; !(condition); usleep(2000))                              \
    assert_true(gp_now() < deadline)

static bool submit(const gp_request *request, size_t wanted, gp_answer *answer)
{
    gp_executors client;
    assert_ok(gp_executors_open_queue(queue.directory, (gp_queue_options){.report_count = wanted},
                                      &client, &test_error));
    bool ok = gp_executors_ask(test_arena, client.items, 1, request, answer, &test_error);
    gp_executors_close(&client);
    return ok;
}

static bool ask(const gp_job *job, size_t wanted, double timeout, gp_report **reports,
                size_t *count)
{
    gp_answer answer = {0};
    bool ok = submit(&(gp_request){job, timeout}, wanted, &answer);
    *reports = answer.reports;
    *count = answer.count;
    return ok;
}

static void write_file(const gp_queue_file *file, gp_queue_file_kind kind, gp_bytes bytes)
{
    gp_queue_path path = gp_queue_path_of(&queue, file, kind);
    assert_ok(gp_file_write(path.text, bytes.data, bytes.size, &test_error));
}

static gp_bytes request_bytes(const char *name)
{
    gp_frame frame = {.kind = GP_FRAME_REQUEST, .job = sample_job(), .timeout = 30};
    frame.job.name = name;
    gp_buffer out = {0};
    assert_ok(gp_wire_write(&out, &frame, &test_error));
    size_t size = out.size;
    return (gp_bytes){(uint8_t *)gp_buffer_finish(&out, test_arena), size};
}

/* As if from a client on another machine, which is trusted to be there without a lock. */
static gp_queue_file leave_foreign_job(gp_priority priority, gp_bytes bytes)
{
    gp_queue elsewhere = {.host = queue.host + 1};
    gp_queue_file job = {.kind = GP_QUEUE_JOB};
    gp_queue_new_id(&elsewhere, priority, &job);
    write_file(&job, GP_QUEUE_JOB, bytes);
    return job;
}

static void sweep(void)
{
    gp_queue_file *files;
    size_t count;
    assert_ok(gp_queue_list(test_arena, &queue, NULL, SIZE_MAX, &files, &count, &test_error));
    gp_queue_sweep(&queue, files, count);
}

TEST(each_executor_answers_and_the_job_is_removed)
{
    start_server("SWIFTSHADER");
    start_server("LAVAPIPE");
    gp_job job = sample_job();
    gp_report *reports;
    size_t count;
    assert_ok(ask(&job, 2, 60, &reports, &count));
    assert_int_equal(count, 2);
    assert_contains(reports[0].executor, "lavapipe@");
    assert_contains(reports[1].executor, "swiftshader@");
    assert_multiplied(&reports[0], SAMPLE_FACTOR);
    assert_multiplied(&reports[1], SAMPLE_FACTOR);
    assert_int_equal(count_files(), 0);

    struct stat status;
    assert_int_equal(stat(queue.directory, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
}

TEST(twin_servers_are_one_executor_and_run_a_job_once)
{
    start_server("SWIFTSHADER");
    start_server("SWIFTSHADER");
    gp_job job = sample_job();
    gp_report *reports;
    size_t count;
    assert_ok(ask(&job, 1, 60, &reports, &count));
    assert_fails_with(ask(&job, 2, 1.2, &reports, &count), "1 of 2 reports came within 1.2 s");
    assert_contains(test_error.message, "swiftshader@");
    assert_contains(test_error.message, "two on the same count once");
    assert_int_equal(count, 1);
    assert_string_equal(gp_file_read_text(test_arena, test_path("log"), 99, NULL),
                        "sample;sample;");
}

TEST(reductions_go_before_older_bulk_jobs)
{
    leave_foreign_job(GP_PRIORITY_BULK, request_bytes("bulk 1"));
    leave_foreign_job(GP_PRIORITY_BULK, request_bytes("bulk 2"));
    leave_foreign_job(GP_PRIORITY_REDUCTION, request_bytes("reduction"));
    start_server("SWIFTSHADER");
    const char *log = NULL;
    assert_soon((log = gp_file_read_text(test_arena, test_path("log"), 99, NULL)) &&
                strstr(log, "2;"));
    assert_string_equal(log, "reduction;bulk 1;bulk 2;");
}

static gp_report wait_for_report(const gp_queue_file *job)
{
    for (double deadline = gp_now() + 30; gp_now() < deadline; usleep(2000)) {
        gp_queue_file *files;
        size_t count;
        assert_ok(gp_queue_list(test_arena, &queue, NULL, SIZE_MAX, &files, &count, &test_error));
        for (size_t i = 0; i < count; i++) {
            gp_frame frame;
            if (files[i].kind == GP_QUEUE_REPORT && strcmp(files[i].id, job->id) == 0 &&
                gp_queue_read(test_arena, &queue, &files[i], &frame, &test_error))
                return frame.report;
        }
    }
    return (gp_report){.message = "no report came"};
}

TEST(a_server_checks_jobs_like_any_input)
{
    gp_bytes cut = request_bytes("cut");
    cut.size--;
    gp_queue_file truncated = leave_foreign_job(GP_PRIORITY_BULK, cut);
    gp_bytes future = request_bytes("future");
    ((uint8_t *)future.data)[8] = 9;
    gp_queue_file newer = leave_foreign_job(GP_PRIORITY_BULK, future);
    start_server("SWIFTSHADER");
    assert_contains(wait_for_report(&truncated).message, "cut short");
    assert_contains(wait_for_report(&newer).message, "version 9");

    gp_job job = sample_job();
    job.shaders[0].code.count--; /* OpFunctionEnd */
    job.skip_validation = true;
    gp_report *reports;
    size_t count;
    assert_ok(ask(&job, 1, 60, &reports, &count));
    assert_int_equal(reports[0].outcome, GP_OUTCOME_INVALID);
    assert_contains(reports[0].message, "a server without --no-validate refused multiply");
}

TEST(a_job_on_this_machine_lasts_as_long_as_its_lock)
{
    gp_queue_file job = {.executor = "0123456789abcdef"};
    gp_queue_new_id(&queue, GP_PRIORITY_BULK, &job);
    write_file(&job, GP_QUEUE_JOB, request_bytes("job"));
    write_file(&job, GP_QUEUE_CLAIM, (gp_bytes){0});
    write_file(&job, GP_QUEUE_REPORT, (gp_bytes){0});
    write_file(&job, GP_QUEUE_NEW, (gp_bytes){0});
    const char *stranger = test_path("queue/notes.job");
    assert_ok(gp_file_write(stranger, "", 0, &test_error));

    gp_queue_path path = gp_queue_path_of(&queue, &job, GP_QUEUE_JOB);
    int lock = open(path.text, O_WRONLY);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    sweep();
    assert_int_equal(count_files(), 3);
    close(lock);
    sweep();
    assert_int_equal(count_files(), 0);
    assert_int_equal(access(stranger, F_OK), 0);
}

TEST(a_job_from_another_machine_lasts_as_long_as_its_heartbeat)
{
    gp_queue_file job = leave_foreign_job(GP_PRIORITY_BULK, request_bytes("job"));
    sweep();
    assert_int_equal(count_files(), 1);
    const struct timespec an_hour_ago[2] = {{time(NULL) - 3600, 0}, {time(NULL) - 3600, 0}};
    gp_queue_path path = gp_queue_path_of(&queue, &job, GP_QUEUE_JOB);
    assert_int_equal(utimensat(AT_FDCWD, path.text, an_hour_ago, 0), 0);
    sweep();
    assert_int_equal(count_files(), 0);
}

TEST(a_queue_without_servers_says_so)
{
    gp_job job = sample_job();
    gp_report *reports;
    size_t count;
    assert_fails_with(ask(&job, 1, 0.01, &reports, &count), "no server answered");
    assert_int_equal(count_files(), 0);
}

TEST(a_client_lists_its_own_files_and_few_others)
{
    gp_queue_file job = {0};
    for (int i = 0; i < 50; i++) {
        gp_queue_new_id(&queue, 0, &job);
        assert_ok(
            gp_file_write(gp_queue_path_of(&queue, &job, GP_QUEUE_JOB).text, "", 0, &test_error));
    }
    gp_queue_file *files;
    size_t count;
    assert_ok(gp_queue_list(test_arena, &queue, &job, 0, &files, &count, &test_error));
    assert_int_equal(count, 1);
    assert_string_equal(files[0].id, job.id);
    assert_ok(gp_queue_list(test_arena, &queue, &job, 5, &files, &count, &test_error));
    assert_int_equal(count, 6);
}

TEST(a_server_notifies_the_client_of_the_job_that_it_answered)
{
    gp_queue_file job = leave_foreign_job(GP_PRIORITY_BULK, request_bytes("job"));
    gp_queue_listen(&queue, &job);
    struct pollfd notified = {.fd = queue.watch, .events = POLLIN};
    gp_queue_file other;
    gp_queue_new_id(&queue, GP_PRIORITY_BULK, &other);
    gp_queue_notify(&other);
    assert_int_equal(poll(&notified, 1, 0), 0);

    start_server("SWIFTSHADER");
    assert_int_equal(poll(&notified, 1, 30000), 1);
    assert_int_equal(count_files(), 2);
    assert_ok(gp_queue_wait(&queue, gp_now(), gp_now(), &test_error));
    assert_int_equal(poll(&notified, 1, 0), 0);
    gp_queue_close(&queue);
}

static bool give_up(void *files_seen, gp_error *error)
{
    *(size_t *)files_seen = count_files();
    return gp_fail(error, GP_ERROR_INPUT, "second thoughts");
}

TEST(a_failure_meanwhile_withdraws_the_job)
{
    size_t files_seen = 0;
    gp_job job = sample_job();
    gp_request request = {&job, 60, give_up, .context = &files_seen};
    assert_fails_with(submit(&request, 1, &(gp_answer){0}), "second thoughts");
    assert_int_equal(files_seen, 1);
    assert_int_equal(count_files(), 0);
}

#define QUEUE_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        QUEUE_TEST(each_executor_answers_and_the_job_is_removed),
        QUEUE_TEST(twin_servers_are_one_executor_and_run_a_job_once),
        QUEUE_TEST(reductions_go_before_older_bulk_jobs),
        QUEUE_TEST(a_server_checks_jobs_like_any_input),
        QUEUE_TEST(a_job_on_this_machine_lasts_as_long_as_its_lock),
        QUEUE_TEST(a_job_from_another_machine_lasts_as_long_as_its_heartbeat),
        QUEUE_TEST(a_queue_without_servers_says_so),
        QUEUE_TEST(a_client_lists_its_own_files_and_few_others),
        QUEUE_TEST(a_server_notifies_the_client_of_the_job_that_it_answered),
        QUEUE_TEST(a_failure_meanwhile_withdraws_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
