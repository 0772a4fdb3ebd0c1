#include "load/yaml/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/hash.h"
#include "data/npy.h"
#include "data/scalar.h"
#include "load/yaml/text.h"

enum {
    /* Past these many bytes values go in a file or in hex, which cost a reader far less. */
    LONGEST_LIST = 256 << 10,
    LONGEST_LISTS = 2 << 20,
    ALWAYS_LISTED = 256,
    /* Fewer values than this are not worth an item of their own in the job's `expect`. */
    SHORTEST_RUN = 64,
    LONGEST_GAP = 8,
    HEX_BYTES_PER_WORD = 32,
};

/* A list of values as gp_read_items reads it. */
typedef struct {
    gp_job_writer *w;
    gp_scalar_type type; /* which need not be stated */
    uint64_t position;
    bool is_expectation;
} list;

void gp_write_key(gp_job_writer *w, const char *key)
{
    gp_yaml_write_string(&w->yaml, key);
}

void gp_write_number(gp_job_writer *w, const char *key, uint64_t value, uint64_t unsaid)
{
    if (value != unsaid) {
        gp_write_key(w, key);
        gp_write_scalar(w, GP_TYPE_U64, value);
    }
}

void gp_write_text(gp_job_writer *w, const char *key, const char *text)
{
    if (text) {
        gp_write_key(w, key);
        gp_yaml_write_string(&w->yaml, text);
    }
}

void gp_write_flag(gp_job_writer *w, const char *key, bool value)
{
    if (value) {
        gp_write_key(w, key);
        gp_yaml_write_plain(&w->yaml, "true");
    }
}

void gp_write_numbers(gp_job_writer *w, const char *key, const uint32_t *values, size_t count)
{
    gp_write_key(w, key);
    gp_yaml_begin_sequence(&w->yaml, GP_YAML_FLOW);
    for (size_t i = 0; i < count; i++)
        gp_yaml_write_integer(&w->yaml, values[i]);
    gp_yaml_end_sequence(&w->yaml);
}

void gp_write_real(gp_job_writer *w, const char *key, gp_scalar_type type, double value)
{
    gp_write_key(w, key);
    gp_write_scalar(w, type, gp_scalar_from_double(type, value));
}

void gp_write_item_of(gp_job_writer *w, const char *key, gp_yaml_style style, bool *is_open)
{
    if (!*is_open) {
        gp_write_key(w, key);
        gp_yaml_begin_sequence(&w->yaml, style);
    }
    *is_open = true;
}

/* Other YAML readers take a number for a float only as ".inf", ".nan", "1.0e-05" or "-0.0". */
void gp_write_scalar(gp_job_writer *w, gp_scalar_type type, uint64_t bits)
{
    gp_scalar_text value = gp_scalar_format(type, bits);
    const char *text = value.text;
    int split = (int)strcspn(text, "ein");
    bool needs_point = !strpbrk(text, ".x") && (text[split] || strcmp(text, "-0") == 0);
    bool is_word = text[split] == 'i' || text[split] == 'n';
    char spelling[sizeof value.text + 2];
    snprintf(spelling, sizeof spelling, "%.*s%s%s", split, text,
             !needs_point ? ""
             : is_word    ? "."
                          : ".0",
             text + split);
    gp_yaml_write_plain(&w->yaml, spelling);
}

void gp_write_hex(gp_job_writer *w, gp_bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    gp_buffer text = {0};
    for (size_t i = 0; i < bytes.size; i++) {
        if (i > 0 && i % HEX_BYTES_PER_WORD == 0)
            gp_buffer_add_char(&text, ' ');
        gp_buffer_add_char(&text, digits[bytes.data[i] >> 4]);
        gp_buffer_add_char(&text, digits[bytes.data[i] & 15]);
    }
    w->out_of_memory |= text.failed;
    gp_yaml_write_string(&w->yaml, gp_buffer_text(&text));
    gp_buffer_release(&text);
}

void gp_write_tolerance(gp_job_writer *w, gp_tolerance tolerance)
{
    gp_write_key(w, "tolerance");
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
    gp_write_real(w, "abs", GP_TYPE_F64, tolerance.absolute);
    gp_write_real(w, "rel", GP_TYPE_F64, tolerance.relative);
    gp_yaml_end_mapping(&w->yaml);
}

static void move_to(list *l, uint64_t offset)
{
    size_t step = gp_scalar_size(l->type);
    uint64_t gap = offset - l->position;
    bool is_small = l->is_expectation && gap <= LONGEST_GAP * step && gap % step == 0 &&
                    l->position % step == 0;
    for (uint64_t skipped = 0; is_small && skipped < gap; skipped += step)
        gp_yaml_write_plain(&l->w->yaml, "any");
    if (gap != 0 && !is_small) {
        gp_yaml_begin_mapping(&l->w->yaml, GP_YAML_FLOW);
        gp_write_number(l->w, "at", offset, UINT64_MAX);
        gp_yaml_end_mapping(&l->w->yaml);
    }
    l->position = offset;
}

static void begin_item(list *l, uint64_t offset, gp_scalar_type type)
{
    move_to(l, offset);
    l->position += gp_scalar_size(type);
    if (type != l->type) {
        gp_yaml_begin_mapping(&l->w->yaml, GP_YAML_FLOW);
        gp_write_key(l->w, gp_scalar_name(type));
    }
}

static void end_item(list *l, gp_scalar_type type)
{
    if (type != l->type)
        gp_yaml_end_mapping(&l->w->yaml);
}

static void write_value(list *l, uint64_t offset, gp_scalar_type type, const uint8_t *bytes)
{
    begin_item(l, offset, type);
    gp_write_scalar(l->w, type, gp_scalar_load(type, bytes));
    end_item(l, type);
}

static void write_address(list *l, const gp_address *address)
{
    gp_job_writer *w = l->w;
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
    gp_write_text(w, "address", w->names[address->target]);
    gp_write_number(w, "offset", address->target_offset, 0);
    gp_yaml_end_mapping(&w->yaml);
    l->position += sizeof(uint64_t);
}

/* A fixed address stands in the bytes, where the loader finds it again. */
static bool is_in_bytes(const gp_job *job, const gp_address *address, gp_bytes holder)
{
    uint64_t start = job->resources[address->target].address;
    return start != 0 && gp_scalar_load(GP_TYPE_U64, holder.data + address->offset) ==
                             start + address->target_offset;
}

/* For each eight bytes of a holder, the address that lies there. NULL if it has none. */
static const gp_address **index_addresses(gp_job_writer *w, gp_address holder, gp_bytes bytes)
{
    size_t size = bytes.size;
    const gp_address **by_slot = NULL;
    for (size_t i = 0; i < w->job->address_count && !w->out_of_memory; i++) {
        const gp_address *address = &w->job->addresses[i];
        if (address->in_push != holder.in_push || address->holder != holder.holder ||
            address->offset >= size || is_in_bytes(w->job, address, bytes))
            continue;
        by_slot = by_slot ? by_slot : GP_NEW_ARRAY(w->arena, const gp_address *, size / 8 + 1);
        w->out_of_memory |= !by_slot;
        if (by_slot)
            by_slot[address->offset / 8] = address;
    }
    return by_slot;
}

/* Padding is written too, in the list's type where that fits, so that every bit comes back. */
static gp_scalar_type type_at(const uint8_t *types, size_t offset, size_t size,
                              gp_scalar_type usual)
{
    gp_scalar_type type = types[offset] ? types[offset] : usual;
    size_t step = gp_scalar_size(type);
    bool fits = offset % step == 0 && step <= size - offset;
    for (size_t i = 1; fits && i < step; i++)
        fits = types[offset + i] == GP_TYPE_UNKNOWN;
    return fits ? type : GP_TYPE_U8;
}

static void write_bytes(list *l, const gp_view *view, const gp_address **addresses)
{
    gp_bytes bytes = view->resource->contents;
    const uint8_t *types = gp_view_types(l->w->arena, view);
    l->w->out_of_memory |= !types;
    gp_yaml_begin_sequence(&l->w->yaml, GP_YAML_FLOW);
    while (types && l->position < bytes.size) {
        size_t offset = l->position;
        if (addresses && offset % 8 == 0 && addresses[offset / 8])
            write_address(l, addresses[offset / 8]);
        else
            write_value(l, offset, type_at(types, offset, bytes.size, view->type),
                        bytes.data + offset);
    }
    gp_yaml_end_sequence(&l->w->yaml);
}

void gp_write_push(gp_job_writer *w, uint32_t step, const gp_layout *block)
{
    gp_resource push = {.contents = w->job->steps[step].pipeline.push};
    gp_window window = {block, 0, push.contents.size};
    gp_view view = {
        .resource = &push, .type = GP_TYPE_U32, .windows = &window, .window_count = block != NULL};
    view.has_only_windows = true;
    write_bytes(&(list){.w = w}, &view,
                index_addresses(w, (gp_address){.in_push = true, .holder = step}, push.contents));
}

static size_t longest_list(const gp_job_writer *w)
{
    return w->files && w->files->longest_list ? w->files->longest_list : LONGEST_LIST;
}

/* Whether so many bytes more may be written as a list. */
static bool take_room(gp_job_writer *w, size_t size)
{
    bool fits = size <= ALWAYS_LISTED ||
                (size <= longest_list(w) && w->listed_size + size <= LONGEST_LISTS);
    w->listed_size += fits ? size : 0;
    return fits;
}

static bool is_stored(gp_job_writer *w, const char *path, gp_bytes contents)
{
    for (size_t i = 0; i < w->files->count; i++) {
        if (strcmp(w->files->items[i].path, path) == 0)
            return true;
    }
    gp_bytes old;
    return !gp_file_is_stream(path) && gp_file_read(w->arena, path, contents.size, &old, NULL) &&
           old.size == contents.size && memcmp(old.data, contents.data, old.size) == 0;
}

/* A file is named by its contents, so a new one never takes the place of another job's. */
static void write_file(gp_job_writer *w, const char *key, gp_scalar_type type, gp_bytes values)
{
    gp_data_files *files = w->files;
    gp_buffer encoded = {0};
    gp_npy_encode(type, values, &(uint64_t){values.size / gp_scalar_size(type)}, 1, &encoded);
    size_t size = encoded.size;
    gp_output output = {.kind = GP_FILE_NPY, .is_derived = true};
    output.path = gp_arena_printf(files->arena, "%s-%016" PRIx64 ".npy", files->stem,
                                  gp_hash(encoded.data, size, 0));
    bool ok = output.path && !encoded.failed;
    if (ok && !is_stored(w, output.path, gp_buffer_bytes(&encoded))) {
        output.contents = (gp_bytes){gp_arena_copy(files->arena, encoded.data, size), size};
        ok = output.contents.data && GP_APPEND(files->arena, files->items, files->count, output);
    }
    gp_buffer_release(&encoded);
    w->out_of_memory |= !ok;
    gp_write_text(w, key, ok ? gp_path_name(output.path) : "");
}

void gp_write_contents(gp_job_writer *w, uint32_t resource)
{
    const gp_view *view = &w->views[resource];
    gp_bytes bytes = view->resource->contents;
    size_t step = gp_scalar_size(view->type);
    const gp_address **addresses = index_addresses(w, (gp_address){.holder = resource}, bytes);
    if (bytes.size == 0)
        return;
    if (!addresses && memcmp(bytes.data, bytes.data + step, bytes.size - step) == 0) {
        gp_write_key(w, "fill");
        gp_write_scalar(w, view->type, gp_scalar_load(view->type, bytes.data));
    } else if (addresses || take_room(w, bytes.size)) {
        gp_write_key(w, "data");
        write_bytes(&(list){.w = w, .type = view->type}, view, addresses);
    } else if (w->files) {
        write_file(w, "file", view->type, bytes);
    } else {
        gp_write_key(w, "hex");
        gp_write_hex(w, bytes);
    }
}

static void write_range(list *l, const gp_expectation *range)
{
    gp_job_writer *w = l->w;
    begin_item(l, range->offset, range->type);
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
    gp_write_key(w, "min");
    gp_write_scalar(w, range->type, gp_expectation_value(range, 0));
    gp_write_key(w, "max");
    gp_write_scalar(w, range->type, gp_expectation_value(range, 1));
    gp_write_flag(w, "nan", range->may_be_nan);
    gp_yaml_end_mapping(&w->yaml);
    end_item(l, range->type);
}

static void write_expectation(list *l, const gp_expectation *e)
{
    if (e->kind == GP_EXPECT_WITHIN) {
        write_range(l, e);
        return;
    }
    for (size_t i = 0; i < gp_expectation_length(e); i++)
        write_value(l, e->offset + i * gp_expectation_stride(e), e->type,
                    e->values.data + i * gp_scalar_size(e->type));
}

static bool are_alike(gp_tolerance a, gp_tolerance b)
{
    return a.absolute == b.absolute && a.relative == b.relative;
}

static bool has_usual_tolerance(const gp_job *job, const gp_expectation *e)
{
    return are_alike(e->tolerance,
                     gp_scalar_is_float(e->type) ? job->tolerance : (gp_tolerance){0});
}

/* What a resource's expectations have in common. */
typedef struct {
    size_t count;
    size_t size;    /* of all their values */
    bool are_plain; /* an entry's list can hold each */
    bool are_usual; /* in their tolerance */
    bool are_alike;
} summary;

static summary summarise(const gp_job *job, uint32_t resource)
{
    summary s = {.are_plain = true, .are_usual = true, .are_alike = true};
    const gp_expectation *first = gp_first_expectation(job, resource);
    for (const gp_expectation *e = first; e && e < job->expectations + job->expectation_count;
         e++) {
        if (e->resource != resource)
            continue;
        s.count++;
        s.size += e->values.size;
        s.are_plain &= (e->kind == GP_EXPECT_EQUAL || e->kind == GP_EXPECT_WITHIN) &&
                       (e->offset | e->stride) % gp_scalar_size(e->type) == 0 &&
                       e->offset + (gp_expectation_length(e) - 1) * gp_expectation_stride(e) +
                               gp_scalar_size(e->type) <=
                           job->resources[resource].contents.size;
        s.are_usual &= has_usual_tolerance(job, e);
        s.are_alike &= are_alike(e->tolerance, first->tolerance);
    }
    return s;
}

bool gp_can_list_expected(const gp_job_writer *w, uint32_t resource, bool is_used)
{
    const gp_expectation *first = gp_first_expectation(w->job, resource);
    if (!first)
        return true;
    summary s = summarise(w->job, resource);
    const gp_resource *holder = &w->job->resources[resource];
    bool is_partly_compared =
        holder->expected_size > 0 && holder->expected_size < holder->contents.size;
    bool is_for_files = w->files && s.size > longest_list(w) && !is_partly_compared &&
                        s.size / s.count >= SHORTEST_RUN * sizeof(uint32_t);
    return s.are_plain && (s.are_usual || s.are_alike) && (is_used || !first->allows_unused) &&
           !is_for_files;
}

static void write_compared_values(gp_job_writer *w, const gp_expectation *e)
{
    gp_write_number(w, "offset", e->offset, 0);
    gp_write_number(w, "stride", e->stride, 0);
    gp_write_flag(w, "nan", e->may_be_nan);
    if (!has_usual_tolerance(w->job, e))
        gp_write_tolerance(w, e->tolerance);
    if (w->files && !take_room(w, e->values.size)) {
        write_file(w, "file", e->type, e->values);
        return;
    }
    gp_write_key(w, "values");
    gp_yaml_begin_sequence(&w->yaml, GP_YAML_FLOW);
    for (size_t i = 0; i < e->values.size / gp_scalar_size(e->type); i++)
        gp_write_scalar(w, e->type, gp_expectation_value(e, i));
    gp_yaml_end_sequence(&w->yaml);
}

static void write_comparison(gp_job_writer *w, const gp_expectation *e)
{
    gp_yaml_begin_mapping(&w->yaml, GP_YAML_FLOW);
    gp_write_text(w, "of", w->names[e->resource]);
    gp_write_text(w, "compare", e->kind == GP_EXPECT_EQUAL ? NULL : gp_comparison_words[e->kind]);
    if (e->type && e->type != w->views[e->resource].type)
        gp_write_text(w, "type", gp_scalar_name(e->type));
    if (gp_expectation_has_other(e))
        gp_write_text(w, "other", w->names[e->other]);
    else
        write_compared_values(w, e);
    if (e->kind > GP_EXPECT_SAME_BYTES)
        gp_write_real(w, "limit", GP_TYPE_F64, e->limit);
    gp_yaml_end_mapping(&w->yaml);
}

void gp_write_expectation_list(gp_job_writer *w)
{
    bool is_open = false;
    for (size_t i = 0; i < w->job->expectation_count; i++) {
        if (!w->is_listed_apart[w->job->expectations[i].resource])
            continue;
        gp_write_item_of(w, "expect", GP_YAML_BLOCK, &is_open);
        write_comparison(w, &w->job->expectations[i]);
    }
    if (is_open)
        gp_yaml_end_sequence(&w->yaml);
}

/* A last `any` leaves open all that follows, where a mere end leaves it to be compared. */
static void leave_rest_open(list *l, size_t expected_size)
{
    size_t step = gp_scalar_size(l->type);
    if (gp_align_up(l->position, step) + step <= expected_size)
        gp_yaml_write_plain(&l->w->yaml, "any");
}

void gp_write_expectations(gp_job_writer *w, uint32_t resource)
{
    const gp_job *job = w->job;
    list l = {.w = w, .type = w->views[resource].type, .is_expectation = true};
    const gp_expectation *first =
        w->is_listed_apart[resource] ? NULL : gp_first_expectation(job, resource);
    size_t expected_size =
        GP_MIN(job->resources[resource].expected_size, job->resources[resource].contents.size);
    if (!first && expected_size < gp_scalar_size(l.type))
        return;
    gp_write_key(w, "expect");
    gp_yaml_begin_sequence(&w->yaml, GP_YAML_FLOW);
    for (size_t i = 0; first && i < job->expectation_count; i++)
        if (job->expectations[i].resource == resource)
            write_expectation(&l, &job->expectations[i]);
    leave_rest_open(&l, expected_size);
    gp_yaml_end_sequence(&w->yaml);
    if (first && !summarise(job, resource).are_usual)
        gp_write_tolerance(w, first->tolerance);
}
