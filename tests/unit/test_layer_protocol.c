#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "layer/protocol.h"
#include "sample_job.h"
#include "testing.h"

typedef struct {
    int layer, parent;
} socket_pair;

static socket_pair connect_pair(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return (socket_pair){ends[0], ends[1]};
}

static gp_layer_message pass(const gp_layer_message *message)
{
    socket_pair pair = connect_pair();
    gp_layer_message received;
    assert_ok(gp_layer_send(pair.layer, message, &test_error));
    assert_ok(gp_layer_receive(test_arena, pair.parent, &received, &test_error));
    assert_int_equal(received.kind, message->kind);
    close(pair.layer);
    close(pair.parent);
    return received;
}

/* The bytes of a message alone, without the descriptor that came with them. */
static gp_bytes bytes_of(const gp_layer_message *message)
{
    static uint8_t bytes[1 << 14];
    socket_pair pair = connect_pair();
    assert_ok(gp_layer_send(pair.layer, message, &test_error));
    ssize_t size = read(pair.parent, bytes, sizeof bytes);
    assert_in_range(size, 1, sizeof bytes - 1);
    close(pair.layer);
    close(pair.parent);
    return (gp_bytes){bytes, (size_t)size};
}

static bool receive_from(gp_bytes bytes, gp_layer_message *message)
{
    socket_pair pair = connect_pair();
    assert_int_equal(write(pair.layer, bytes.data, bytes.size), bytes.size);
    close(pair.layer);
    bool ok = gp_layer_receive(test_arena, pair.parent, message, &test_error);
    close(pair.parent);
    return ok;
}

TEST(a_dispatch_arrives_with_its_contents_and_labels)
{
    const char *labels[] = {"frame", "blur"};
    gp_layer_message sent = {GP_LAYER_DISPATCH, .number = 1ull << 40, .labels = {labels, 2},
                             .job = sample_job()};
    gp_resource *resource = &sent.job.resources[0];
    resource->is_output = true;
    gp_layer_message received = pass(&sent);
    assert_int_equal(received.number, sent.number);
    assert_int_equal(received.labels.count, 2);
    assert_string_equal(received.labels.items[1], "blur");
    assert_true(received.job.resources[0].is_output);
    assert_int_equal(received.job.resources[0].contents.size, SAMPLE_WORDS * sizeof(uint32_t));
    assert_memory_equal(received.job.resources[0].contents.data, resource->contents.data,
                        resource->contents.size);
    gp_layer_message_release(&received);
}

TEST(outputs_keep_their_places_around_empty_ones)
{
    gp_bytes outputs[] = {{0}, {(const uint8_t *)"abc", 3}, {0}, {(const uint8_t *)"de", 2}, {0}};
    gp_layer_message received =
        pass(&(gp_layer_message){GP_LAYER_DONE, .outputs = outputs, .output_count = 5});
    assert_int_equal(received.output_count, 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(received.outputs[i].size, outputs[i].size);
    assert_memory_equal(received.outputs[1].data, "abc", 3);
    assert_memory_equal(received.outputs[3].data, "de", 2);
    gp_layer_message_release(&received);
}

TEST(a_message_that_is_cut_short_is_the_end)
{
    gp_bytes whole = bytes_of(&(gp_layer_message){GP_LAYER_OFFER, .number = 7, .name = "blur"});
    for (size_t size = 0; size <= whole.size; size++) {
        gp_layer_message received;
        assert_ok(receive_from((gp_bytes){whole.data, size}, &received));
        assert_int_equal(received.kind, size == whole.size ? GP_LAYER_OFFER : GP_LAYER_END);
    }
}

TEST(a_job_without_its_contents_and_a_huge_size_are_refused)
{
    gp_layer_message received;
    gp_bytes bare = bytes_of(&(gp_layer_message){GP_LAYER_DISPATCH, .job = sample_job()});
    assert_fails_with(receive_from(bare, &received), "lacks contents");
    assert_fails_with(receive_from((gp_bytes){(const uint8_t *)"text", 4}, &received), "claims");
}

TEST(sending_raises_no_signal)
{
    socket_pair pair = connect_pair();
    gp_layer_message message = {GP_LAYER_DISPATCH, .job = sample_job()};
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max}), 0);
    bool was_sent = gp_layer_send(pair.layer, &message, &test_error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails_with(was_sent, "limit on a file's size");

    close(pair.parent);
    assert_fails_with(gp_layer_send(pair.layer, &message, &test_error), "cannot send");
    close(pair.layer);
}

TEST(the_tally_is_shared_and_counts_on_when_it_is_full)
{
    int descriptor;
    gp_tally *own = gp_tally_create(&descriptor, &test_error);
    assert_ok(own);
    gp_layer_message welcome = pass(&(gp_layer_message){GP_LAYER_WELCOME, .tally = descriptor});
    gp_tally *other = gp_tally_map(welcome.tally, &test_error);
    assert_ok(other);

    /* These two start at the same slot. */
    assert_int_equal(gp_tally_add(own, 5), 1);
    assert_int_equal(gp_tally_add(other, 5 + GP_TALLY_DISTINCT), 1);
    assert_int_equal(gp_tally_add(other, 5), 2);
    for (uint64_t key = 100; own->distinct_count < GP_TALLY_DISTINCT / 2; key++)
        assert_int_equal(gp_tally_add(own, key), 1);
    assert_int_equal(gp_tally_add(own, 50), 0);
    assert_int_equal(gp_tally_add(own, 5), 3);
    assert_int_equal(gp_tally_count(other, 5 + GP_TALLY_DISTINCT), 1);
    assert_int_equal(gp_tally_count(other, 50), 0);

    gp_tally_unmap(own);
    gp_tally_unmap(other);
    close(descriptor);
    close(welcome.tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_dispatch_arrives_with_its_contents_and_labels),
        ARENA_TEST(outputs_keep_their_places_around_empty_ones),
        ARENA_TEST(a_message_that_is_cut_short_is_the_end),
        ARENA_TEST(a_job_without_its_contents_and_a_huge_size_are_refused),
        ARENA_TEST(sending_raises_no_signal),
        ARENA_TEST(the_tally_is_shared_and_counts_on_when_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
