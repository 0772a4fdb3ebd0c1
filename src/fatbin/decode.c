/* Decodes an entry in little more memory than the result takes. */
#include <gpuprobe/fatbin.h>

#include <elf.h>
#include <inttypes.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ZSTD_STATIC_LINKING_ONLY /* for constants; no experimental function is called */
#include <zstd.h>

#include "base/cursor.h"
#include "fatbin/file.h"

enum {
    ZSTD_READ_SIZE = 256 * 1024,
    HUGE_PAGE_SIZE = 2 * 1024 * 1024,
    LZ4_LONG_LENGTH = 15,
    MAX_PADDING = 8,
};

struct gp_fatbin_decoder {
    ZSTD_DCtx *zstd;
    uint8_t *output;
    size_t capacity;
    uint8_t input[ZSTD_READ_SIZE];
};

gp_fatbin_decoder *gp_fatbin_decoder_create(gp_error *error)
{
    gp_fatbin_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder)
        decoder->zstd = ZSTD_createDCtx();
    if (!decoder || !decoder->zstd) {
        free(decoder);
        gp_fail_memory(error);
        return NULL;
    }
    /* The output is zstd's window, so it keeps no copy and any window size costs nothing. */
    ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_stableOutBuffer, 1);
    ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOWLOG_MAX);
    return decoder;
}

static void release_output(gp_fatbin_decoder *decoder)
{
    if (decoder->output)
        munmap(decoder->output, decoder->capacity);
    decoder->output = NULL;
    decoder->capacity = 0;
}

void gp_fatbin_decoder_destroy(gp_fatbin_decoder *decoder)
{
    if (!decoder)
        return;
    release_output(decoder);
    ZSTD_freeDCtx(decoder->zstd);
    free(decoder);
}

/* Makes room for `size` bytes and a NUL. Pages that are never written cost nothing. */
static bool reserve(gp_fatbin_decoder *decoder, size_t size, gp_error *error)
{
    if (size < decoder->capacity)
        return true;
    release_output(decoder);
    size_t capacity = (size / HUGE_PAGE_SIZE + 1) * HUGE_PAGE_SIZE;
    void *output = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (output == MAP_FAILED)
        return gp_fail(error, GP_ERROR_MEMORY, "out of memory for a module of %zu bytes", size);
    /* Huge pages save a fault for every 4 KiB, but one that is partly used would waste memory. */
    (void)madvise(output, capacity - HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    decoder->output = output;
    decoder->capacity = capacity;
    return true;
}

static bool check_decoded_size(const gp_fatbin_entry *entry, uint64_t size, gp_error *error)
{
    return size == entry->decoded_size ||
           gp_fail(error, GP_ERROR_INPUT,
                   "the entry declares %" PRIu64 " bytes, but its stream holds %" PRIu64,
                   entry->decoded_size, size);
}

static bool read_stored(gp_fatbin_decoder *decoder, const gp_fatbin_file *file,
                        const gp_fatbin_entry *entry, gp_error *error)
{
    return reserve(decoder, entry->decoded_size, error) &&
           gp_fatbin_read(file, entry->payload_offset, decoder->output, entry->decoded_size, error);
}

/* A length of 15 in a token goes on in the bytes that follow, up to the first below 255. */
static size_t read_lz4_length(gp_cursor *block, size_t length)
{
    for (bool goes_on = length == LZ4_LONG_LENGTH; goes_on;) {
        uint8_t more = gp_cursor_u8(block);
        length += more;
        goes_on = more == UINT8_MAX;
    }
    return length;
}

/* liblz4 takes this invalid offset for a run of zeros, which only in PTX gives it away. */
static bool has_zero_lz4_offset(gp_bytes bytes)
{
    gp_cursor block = {.bytes = bytes};
    while (gp_cursor_left(&block) > 0) {
        uint8_t token = gp_cursor_u8(&block);
        gp_cursor_take(&block, read_lz4_length(&block, token >> 4));
        if (gp_cursor_u16(&block) == 0)
            return !block.overrun;
        read_lz4_length(&block, token & LZ4_LONG_LENGTH);
    }
    return false;
}

/* In place, as lz4.h describes: with this margin the output never overtakes the block. */
static bool decode_lz4(gp_fatbin_decoder *decoder, const gp_fatbin_file *file,
                       const gp_fatbin_entry *entry, gp_error *error)
{
    size_t block_size = entry->payload_size;
    size_t room = GP_MAX(entry->decoded_size, block_size) + block_size / UINT8_MAX + 64;
    if (!reserve(decoder, room, error))
        return false;
    uint8_t *block = decoder->output + room - block_size;
    if (!gp_fatbin_read(file, entry->payload_offset, block, block_size, error))
        return false;
    if (entry->kind != GP_FATBIN_KIND_PTX && has_zero_lz4_offset((gp_bytes){block, block_size}))
        return gp_fail(error, GP_ERROR_INPUT, "the LZ4 block has a match at offset 0");
    int size = LZ4_decompress_safe((const char *)block, (char *)decoder->output, (int)block_size,
                                   (int)entry->decoded_size);
    if (size < 0)
        return gp_fail(error, GP_ERROR_INPUT,
                       "the LZ4 block is corrupt, or holds more than the %" PRIu64
                       " bytes declared",
                       entry->decoded_size);
    return check_decoded_size(entry, (uint64_t)size, error);
}

/* Sets `unfinished` if the piece ends inside a frame. */
static bool feed_zstd(ZSTD_DCtx *zstd, ZSTD_inBuffer piece, ZSTD_outBuffer *output,
                      bool *unfinished, gp_error *error)
{
    /* This ends: zstd fails once a few calls have made no progress. */
    while (piece.pos < piece.size) {
        size_t result = ZSTD_decompressStream(zstd, output, &piece);
        if (ZSTD_isError(result))
            return gp_fail(error, GP_ERROR_INPUT, "the zstd stream cannot be decoded: %s",
                           ZSTD_getErrorName(result));
        *unfinished = result != 0;
    }
    return true;
}

/* A frame usually states its size too, which exposes a wrong one before it is allocated. */
static bool check_frame_size(const gp_fatbin_file *file, const gp_fatbin_entry *entry,
                             gp_error *error)
{
    uint8_t header[ZSTD_FRAMEHEADERSIZE_MAX];
    size_t header_size = GP_MIN(entry->payload_size, sizeof header);
    if (!gp_fatbin_read(file, entry->payload_offset, header, header_size, error))
        return false;
    unsigned long long size = ZSTD_getFrameContentSize(header, header_size);
    if (size == ZSTD_CONTENTSIZE_ERROR)
        return gp_fail(error, GP_ERROR_INPUT, "the payload is not a zstd frame");
    return size == ZSTD_CONTENTSIZE_UNKNOWN || check_decoded_size(entry, size, error);
}

static bool decode_zstd(gp_fatbin_decoder *decoder, const gp_fatbin_file *file,
                        const gp_fatbin_entry *entry, gp_error *error)
{
    if (!check_frame_size(file, entry, error) || !reserve(decoder, entry->decoded_size, error))
        return false;
    ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only);
    ZSTD_outBuffer output = {.dst = decoder->output, .size = entry->decoded_size};
    bool unfinished = true;
    for (uint64_t done = 0; done < entry->payload_size; done += ZSTD_READ_SIZE) {
        size_t size = GP_MIN(entry->payload_size - done, ZSTD_READ_SIZE);
        ZSTD_inBuffer piece = {.src = decoder->input, .size = size};
        if (!gp_fatbin_read(file, entry->payload_offset + done, decoder->input, size, error) ||
            !feed_zstd(decoder->zstd, piece, &output, &unfinished, error))
            return false;
    }
    if (unfinished)
        return gp_fail(error, GP_ERROR_INPUT, "the zstd stream is cut short");
    return check_decoded_size(entry, output.pos, error);
}

static bool decode_payload(gp_fatbin_decoder *decoder, const gp_fatbin_file *file,
                           const gp_fatbin_entry *entry, gp_error *error)
{
    if (entry->compression == GP_FATBIN_ZSTD)
        return decode_zstd(decoder, file, entry, error);
    if (entry->compression == GP_FATBIN_LZ4)
        return decode_lz4(decoder, file, entry, error);
    return read_stored(decoder, file, entry, error);
}

static bool leaves_block_open(const char *text)
{
    size_t depth = 0;
    for (; (text = strpbrk(text, "{}")); text++) {
        if (*text == '{')
            depth++;
        else if (depth > 0)
            depth--;
    }
    return depth > 0;
}

/* In an unfinished download, the missing part reads as zeros. */
static bool check_ending(const char *text, size_t length, gp_error *error)
{
    bool ends_line = text[length - 1] == '\n' || text[length - 1] == '}';
    if (ends_line && !leaves_block_open(text))
        return true;
    return gp_fail(error, GP_ERROR_INPUT, "the PTX breaks off in %s after %zu bytes",
                   ends_line ? "an open block" : "mid-line", length);
}

static bool trim_ptx(gp_fatbin_module *module, gp_error *error)
{
    size_t padded_size = module->size;
    while (module->size > 0 && module->bytes[module->size - 1] == '\0')
        module->size--;
    if (module->size == 0)
        return gp_fail(error, GP_ERROR_INPUT, "the PTX is nothing but NULs");
    size_t length = strlen(module->bytes);
    if (length < module->size)
        return gp_fail(error, GP_ERROR_INPUT, "the PTX is corrupt: its byte %zu is a NUL", length);
    return padded_size - length <= MAX_PADDING || check_ending(module->bytes, length, error);
}

static bool check_cubin(const gp_fatbin_module *module, gp_error *error)
{
    return strncmp(module->bytes, ELFMAG, SELFMAG) == 0 ||
           gp_fail(error, GP_ERROR_INPUT, "the cubin is not an ELF file");
}

bool gp_fatbin_decode(gp_fatbin_decoder *decoder, const gp_fatbin_file *file,
                      const gp_fatbin_entry *entry, gp_fatbin_module *module, gp_error *error)
{
    if (!gp_fatbin_can_decode(entry))
        return gp_fail(error, GP_ERROR_UNSUPPORTED,
                       "the entry is protected, or of an unknown kind or compression");
    if (GP_MAX(entry->decoded_size, entry->payload_size) > GP_FATBIN_MAX_MODULE_SIZE)
        return gp_fail(error, GP_ERROR_LIMIT, "the entry is larger than any that a scan gives");
    if (!decode_payload(decoder, file, entry, error)) {
        /* Room for a size that was wrong must not be kept from other threads. */
        release_output(decoder);
        return false;
    }
    decoder->output[entry->decoded_size] = '\0';
    *module = (gp_fatbin_module){(const char *)decoder->output, entry->decoded_size};
    return entry->kind == GP_FATBIN_KIND_PTX ? trim_ptx(module, error) : check_cubin(module, error);
}
