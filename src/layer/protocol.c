/*
 * A message is its length, as 4 bytes, and tagged fields. One descriptor may come with it: the
 * tally, or a file in memory with the contents or outputs, so that those are copied only once.
 */
#include "layer/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "job/wire/codec.h"

enum {
    MAX_FIELDS_SIZE = 2 * GP_SPIRV_MAX_BYTES,
    PIECE_ALIGNMENT = 64,
};

/* A resource's contents or an output, which follow each other in the file. */
typedef struct {
    uint64_t size;
    bool is_output;
} piece;

typedef struct {
    gp_layer_message message;
    piece *pieces;
    size_t piece_count;
} envelope;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} attachment;

static void code_text(gp_codec *codec, const char **text)
{
    gp_codec_text(codec, 1, text);
}

static void code_range(gp_codec *codec, gp_address_range *range)
{
    gp_codec_u64(codec, 1, &range->start);
    gp_codec_u64(codec, 2, &range->size);
}

static void code_piece(gp_codec *codec, piece *item)
{
    gp_codec_u64(codec, 1, &item->size);
    gp_codec_bool(codec, 2, &item->is_output);
}

static void code_policy(gp_codec *codec, gp_layer_policy *policy)
{
    gp_codec_bool(codec, 1, &policy->offers_repeats);
    gp_codec_bool(codec, 3, &policy->substitutes);
    gp_codec_bytes(codec, 4, &policy->profile);
}

#define CODE_WITHIN(codec, tag, code, value)                                                       \
    do {                                                                                           \
        size_t mark;                                                                               \
        if (gp_codec_open(codec, tag, &mark)) {                                                    \
            code(codec, value);                                                                    \
            gp_codec_close(codec, mark);                                                           \
        }                                                                                          \
    } while (0)

static bool has_job(const gp_layer_message *message)
{
    return message->kind == GP_LAYER_COMPILE || message->kind == GP_LAYER_DISPATCH;
}

static void code_envelope(gp_codec *codec, envelope *sent)
{
    gp_layer_message *message = &sent->message;
    GP_CODEC_ENUM(codec, 1, message->kind, GP_LAYER_LOST);
    gp_codec_u32(codec, 2, &message->process);
    GP_CODEC_ARRAY(codec, 3, message->environment.items, message->environment.count, code_text);
    if (message->kind == GP_LAYER_WELCOME)
        CODE_WITHIN(codec, 4, code_policy, &message->policy);
    gp_codec_u32(codec, 5, &message->device);
    if (message->kind == GP_LAYER_DEVICE)
        CODE_WITHIN(codec, 6, gp_codec_device, &message->description);
    gp_codec_u64(codec, 7, &message->pipeline);
    gp_codec_u64(codec, 8, &message->number);
    gp_codec_u64(codec, 9, &message->key);
    gp_codec_bool(codec, 10, &message->is_repeat);
    gp_codec_optional_text(codec, 11, &message->name);
    GP_CODEC_ARRAY(codec, 12, message->labels.items, message->labels.count, code_text);
    if (message->kind == GP_LAYER_UNCHECKED)
        gp_codec_text(codec, 13, &message->reason);
    if (has_job(message))
        CODE_WITHIN(codec, 14, gp_codec_job, &message->job);
    GP_CODEC_ARRAY(codec, 17, message->left_out, message->left_out_count, code_range);
    GP_CODEC_ARRAY(codec, 18, sent->pieces, sent->piece_count, code_piece);
    gp_codec_bool(codec, 19, &message->has_absent_images);
}

/* ---- Sending ---- */

static bool add_piece(gp_bytes bytes, int *file, gp_error *error)
{
    if (bytes.size == 0)
        return true;
    if (*file < 0)
        *file = memfd_create("gpuprobe-contents", MFD_CLOEXEC);
    off_t end = *file < 0 ? -1 : lseek(*file, 0, SEEK_END);
    uint64_t start = gp_align_up((uint64_t)end, PIECE_ALIGNMENT);
    /* A write past this limit would end the program with a signal. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + bytes.size > limit.rlim_cur)
        return gp_fail(error, GP_ERROR_LIMIT, "%zu bytes are past the limit on a file's size",
                       bytes.size);
    return (end >= 0 && lseek(*file, (off_t)start, SEEK_SET) >= 0 &&
            gp_write_all(*file, bytes.data, bytes.size)) ||
           gp_fail_errno(error, "cannot keep %zu bytes in memory", bytes.size);
}

/* Moves the contents or the outputs into a file, which is made if there are any. */
static bool pack(gp_arena *arena, envelope *sent, int *file, gp_error *error)
{
    gp_layer_message *message = &sent->message;
    gp_job *job = &message->job;
    sent->piece_count = has_job(message) ? job->resource_count : message->output_count;
    sent->pieces = GP_NEW_ARRAY(arena, piece, sent->piece_count);
    if (!sent->pieces || !GP_COPY_ARRAY(arena, job->resources, job->resource_count))
        return gp_fail_memory(error);
    for (size_t i = 0; i < sent->piece_count; i++) {
        gp_bytes bytes = has_job(message) ? job->resources[i].contents : message->outputs[i];
        if (!add_piece(bytes, file, error))
            return false;
        sent->pieces[i].size = bytes.size;
        if (has_job(message)) {
            sent->pieces[i].is_output = job->resources[i].is_output;
            job->resources[i].contents = (gp_bytes){0};
        }
    }
    return true;
}

static bool send_bytes(int socket, gp_bytes bytes, int attached, gp_error *error)
{
    while (bytes.size > 0) {
        attachment control = {0};
        struct iovec part = {(void *)bytes.data, bytes.size};
        struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
        if (attached >= 0) {
            control.header = (struct cmsghdr){
                .cmsg_len = CMSG_LEN(sizeof(int)),
                .cmsg_level = SOL_SOCKET,
                .cmsg_type = SCM_RIGHTS,
            };
            memcpy(control.bytes + CMSG_LEN(0), &attached, sizeof attached);
            header.msg_control = &control;
            header.msg_controllen = sizeof control;
        }
        ssize_t sent = sendmsg(socket, &header, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return gp_fail_errno(error, "cannot send a message");
        bytes = (gp_bytes){bytes.data + sent, bytes.size - (size_t)sent};
        attached = -1;
    }
    return true;
}

static bool send_envelope(int socket, envelope *sent, int attached, gp_error *error)
{
    gp_buffer out = {0};
    gp_codec codec = {.out = &out, .error = error};
    gp_buffer_add_u32(&out, 0);
    code_envelope(&codec, sent);
    bool ok = !codec.failed && gp_buffer_check(&out, error);
    if (ok) {
        uint32_t size = (uint32_t)(out.size - sizeof size);
        memcpy(out.data, &size, sizeof size);
        ok = send_bytes(socket, gp_buffer_bytes(&out), attached, error);
    }
    gp_buffer_release(&out);
    return ok;
}

bool gp_layer_send(int socket, const gp_layer_message *message, gp_error *error)
{
    envelope sent = {*message};
    if (!has_job(message) && message->output_count == 0)
        return send_envelope(socket, &sent, message->kind == GP_LAYER_WELCOME ? message->tally : -1,
                             error);
    int file = -1;
    gp_arena *arena = gp_arena_create();
    bool ok = arena ? pack(arena, &sent, &file, error) && send_envelope(socket, &sent, file, error)
                    : gp_fail_memory(error);
    if (file >= 0)
        close(file);
    gp_arena_destroy(arena);
    return ok;
}

/* ---- Receiving ---- */

/* False if the stream ends first, as it may anywhere when a program is killed. */
static bool receive_bytes(int socket, void *data, size_t size, int *attached)
{
    for (size_t done = 0; done < size;) {
        attachment control = {0};
        struct iovec part = {(char *)data + done, size - done};
        struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
        if (*attached < 0) {
            header.msg_control = &control;
            header.msg_controllen = CMSG_LEN(sizeof(int));
        }
        ssize_t received = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
        if (received < 0 && errno == EINTR)
            continue;
        if (received <= 0)
            return false;
        if (header.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
            memcpy(attached, control.bytes + CMSG_LEN(0), sizeof *attached);
        done += (size_t)received;
    }
    return true;
}

static bool map_file(int file, gp_bytes *mapping, gp_error *error)
{
    struct stat status;
    void *data = fstat(file, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, file, 0)
                     : MAP_FAILED;
    if (data == MAP_FAILED)
        return gp_fail_errno(error, "cannot map a message's contents");
    *mapping = (gp_bytes){data, (size_t)status.st_size};
    return true;
}

static bool unpack(gp_arena *arena, envelope *sent, gp_error *error)
{
    gp_layer_message *message = &sent->message;
    gp_job *job = &message->job;
    if (has_job(message) && (sent->piece_count != job->resource_count || job->step_count != 1))
        return gp_fail(error, GP_ERROR_INPUT, "damaged message: its job is not whole");
    message->output_count = has_job(message) ? 0 : sent->piece_count;
    message->outputs = GP_NEW_ARRAY(arena, gp_bytes, message->output_count);
    if (!message->outputs)
        return gp_fail_memory(error);

    gp_cursor cursor = {.bytes = message->mapping};
    for (size_t i = 0; i < sent->piece_count; i++) {
        gp_bytes bytes = {(const uint8_t *)"", sent->pieces[i].size};
        if (bytes.size > 0) {
            gp_cursor_take(&cursor, gp_align_up(cursor.offset, PIECE_ALIGNMENT) - cursor.offset);
            bytes.data = gp_cursor_take(&cursor, bytes.size);
        }
        if (has_job(message)) {
            job->resources[i].contents = bytes;
            job->resources[i].is_output = sent->pieces[i].is_output;
        } else {
            message->outputs[i] = bytes;
        }
    }
    if (cursor.overrun)
        return gp_fail(error, GP_ERROR_INPUT, "damaged message: it lacks contents");
    return gp_wire_check_job(job, error);
}

static bool receive_envelope(gp_arena *arena, int socket, envelope *sent, int *attached,
                             gp_error *error)
{
    uint32_t size;
    if (!receive_bytes(socket, &size, sizeof size, attached))
        return true;
    if (size > MAX_FIELDS_SIZE)
        return gp_fail(error, GP_ERROR_LIMIT, "damaged message: it claims %u bytes", size);
    gp_buffer in = {0};
    gp_codec codec = {.arena = arena, .error = error};
    if (!gp_buffer_extend(&in, size)) {
        codec.failed = !gp_fail_memory(error);
    } else if (receive_bytes(socket, in.data, size, attached)) {
        codec.in.bytes = gp_buffer_bytes(&in);
        code_envelope(&codec, sent);
    }
    gp_buffer_release(&in);
    return !codec.failed;
}

bool gp_layer_receive(gp_arena *arena, int socket, gp_layer_message *message, gp_error *error)
{
    envelope sent = {0};
    int attached = -1;
    bool ok = receive_envelope(arena, socket, &sent, &attached, error);
    if (ok && sent.message.kind == GP_LAYER_WELCOME) {
        sent.message.tally = attached;
    } else if (attached >= 0) {
        ok = ok && map_file(attached, &sent.message.mapping, error);
        close(attached);
    }
    ok = ok && unpack(arena, &sent, error);
    *message = sent.message;
    if (!ok)
        gp_layer_message_release(message);
    return ok;
}

void gp_layer_message_release(gp_layer_message *message)
{
    if (message->mapping.data)
        munmap((void *)message->mapping.data, message->mapping.size);
    message->mapping = (gp_bytes){0};
}
