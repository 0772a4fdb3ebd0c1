#include <math.h>
#include <string.h>

#include "reference/check/diagnosis.h"
#include "reference/run/machine.h"
#include "reference/run/shared.h"

/* Quoting an instruction costs a disassembly, and finding its line a walk over the module. */
enum {
    MAX_QUOTED_REASONS = 4,
    MAX_PLACED_REASONS = 256
};

/* No type is known, so runs are compared in words: wider for a double, narrower at the end. */
static unsigned compared_size(const gp_object *a, const gp_object *b, uint64_t offset)
{
    if (gp_object_tagged_size(a, offset) == 8 || gp_object_tagged_size(b, offset) == 8)
        return 8;
    return a->size - offset >= 4 ? 4 : 1;
}

static bool merge_object(gp_machine *machine, gp_object *agreed, const gp_object *latest,
                         gp_tag differs)
{
    if (agreed->is_borrowed || (!agreed->places && !latest->places &&
                                memcmp(agreed->bytes, latest->bytes, agreed->size) == 0))
        return true;
    gp_arith *arith = &machine->arith;
    for (uint64_t offset = 0; offset < agreed->size;) {
        unsigned size = compared_size(agreed, latest, offset);
        gp_value before = gp_object_read(arith, agreed, offset, size);
        gp_value now = gp_object_read(arith, latest, offset, size);
        if ((before.bits != now.bits || before.tag != now.tag) &&
            !gp_object_write(&machine->heap, agreed, offset, size,
                             gp_value_either(arith, before, now, size * 8, differs)))
            return gp_stop_for_memory(machine);
        offset += size;
    }
    return true;
}

bool gp_results_add_run(gp_machine *machine, gp_reason reason)
{
    if (!machine->agreed) {
        machine->agreed = machine->objects;
        machine->objects = NULL;
        return true;
    }
    gp_tag differs = gp_tag_make(GP_VALUE_UNKNOWN, reason, GP_ORIGIN_MAX);
    for (size_t i = 0; i < machine->job->resource_count; i++)
        if (!merge_object(machine, &machine->agreed[i], &machine->objects[i], differs))
            return false;
    return true;
}

typedef struct {
    gp_machine *machine;
    uint32_t resource;
    gp_contents *contents;
    gp_map known; /* from a resource and a tag to its place in `reasons` */
    const char **reasons;
    size_t reason_count;
} reporter;

static const char *describe_doubt(const reporter *state, gp_tag tag)
{
    const gp_machine *machine = state->machine;
    const char *cause = gp_reason_text(gp_tag_reason(tag));
    uint32_t source = gp_source_of(machine, tag);
    if (source == GP_ORIGIN_MAX || state->reason_count > MAX_PLACED_REASONS)
        return cause;
    const char *origin =
        gp_describe_origin(machine, source, state->reason_count <= MAX_QUOTED_REASONS);
    const char *store = gp_shared_first_store(machine, state->resource, tag);
    return gp_arena_printf(machine->arena, "%s, at %s%s%s", cause, origin, store ? "; " : "",
                           store ? store : "");
}

/* NULL if memory ran out. */
static const char *reason_for(reporter *state, gp_tag tag)
{
    uint32_t key[] = {state->resource, tag};
    bool added = false;
    uint64_t *place = gp_map_insert(&state->known, key, sizeof key, &added);
    if (!place || (added && !GP_PUSH(state->known.arena, state->reasons, state->reason_count)))
        return NULL;
    if (added) {
        *place = state->reason_count - 1;
        state->reasons[*place] = describe_doubt(state, tag);
    }
    return state->reasons[*place];
}

static void add_span(gp_contents *contents, gp_span span)
{
    if (contents->span_count > 0 && span.kind != GP_SPAN_INTERVAL) {
        gp_span *last = &contents->spans[contents->span_count - 1];
        if (last->kind == span.kind && last->reason == span.reason &&
            last->offset + last->size == span.offset) {
            last->size += span.size;
            return;
        }
    }
    contents->spans[contents->span_count++] = span;
}

/* A span takes more memory than all else of its value, so the array must not grow by doubling. */
static size_t count_most_spans(const gp_object *object, uint64_t size)
{
    size_t count = 0;
    gp_tag last = 0;
    for (uint64_t at = 0, end = 0; (at = gp_object_next_tagged(object, end)) < size;) {
        gp_value_kind kind = gp_tag_kind(object->tags[at]);
        unsigned tagged = gp_object_tagged_size(object, at);
        bool continues = kind >= GP_VALUE_UNKNOWN && at == end && object->tags[at] == last;
        count += kind == GP_VALUE_PACKED ? tagged : !continues;
        last = object->tags[at];
        end = at + tagged;
    }
    return count;
}

static bool report_value(reporter *state, gp_value value, uint64_t offset, unsigned size)
{
    const gp_arith *arith = &state->machine->arith;
    gp_value_kind kind = gp_tag_kind(value.tag);
    gp_span span = {.kind = GP_SPAN_INTERVAL, .offset = offset, .size = size};
    if (gp_tag_is_exact(value.tag))
        return true;
    if (kind == GP_VALUE_PACKED) {
        unsigned width = gp_value_part_width(arith, value.tag);
        for (unsigned bit = 0; bit < size * 8; bit += width)
            if (!report_value(state, gp_value_part(arith, value, size * 8, bit, width),
                              offset + bit / 8, width / 8))
                return false;
        return true;
    }
    if (kind == GP_VALUE_BOUNDED) {
        gp_bounds bounds = gp_value_bounds(arith, value.tag);
        span.low = bounds.low;
        span.high = bounds.high;
        span.encoded_type = gp_scalar_is_encoded(bounds.type) ? bounds.type : GP_TYPE_UNKNOWN;
        span.may_be_nan = isnan(bounds.low);
        add_span(state->contents, span);
        return true;
    }
    span.kind = kind == GP_VALUE_UNDEFINED ? GP_SPAN_UNDEFINED : GP_SPAN_UNSPECIFIED;
    span.reason = reason_for(state, value.tag);
    add_span(state->contents, span);
    return span.reason != NULL;
}

static uint64_t count_written(const bool *written, uint64_t offset, uint64_t size)
{
    uint64_t count = 0;
    for (uint64_t i = offset; i < offset + size; i++)
        count += written[i];
    return count;
}

static void count_specified_bytes(const reporter *state)
{
    const bool *written = state->machine->written[state->resource];
    const gp_contents *contents = state->contents;
    gp_report *report = state->machine->report;
    report->written_size += count_written(written, 0, contents->bytes.size);
    for (size_t i = 0; i < contents->span_count; i++) {
        const gp_span *span = &contents->spans[i];
        if (span->kind != GP_SPAN_INTERVAL)
            report->unspecified_size += count_written(written, span->offset, span->size);
    }
}

static bool report_resource(reporter *state)
{
    gp_machine *machine = state->machine;
    const gp_object *object = &machine->agreed[state->resource];
    /* Further samples and mip levels are not read back. */
    size_t size = machine->job->resources[state->resource].contents.size;
    const gp_contents *earlier = machine->report->contents;
    const uint8_t *bytes = earlier ? earlier[state->resource].bytes.data : NULL;
    if (!bytes && machine->sanitizer)
        bytes = machine->job->resources[state->resource].contents.data;
    if (!bytes || (bytes != object->bytes && memcmp(bytes, object->bytes, size) != 0)) {
        uint8_t *kept = GP_NEW_ARRAY(machine->arena, uint8_t, size);
        if (!kept)
            return false;
        gp_machine_copy(machine, kept, (gp_bytes){object->bytes, size});
        bytes = kept;
    }
    state->contents->bytes = (gp_bytes){bytes, size};
    size_t most_spans = count_most_spans(object, size);
    if (most_spans > 0 &&
        !(state->contents->spans = GP_NEW_ARRAY(machine->arena, gp_span, most_spans)))
        return false;

    for (uint64_t offset = 0; (offset = gp_object_next_tagged(object, offset)) < size;) {
        unsigned tagged = gp_object_tagged_size(object, offset);
        if (tagged && !report_value(state, gp_object_read(&machine->arith, object, offset, tagged),
                                    offset, tagged))
            return false;
        offset += GP_MAX(tagged, 1);
    }
    if (machine->options.strict)
        count_specified_bytes(state);
    return true;
}

bool gp_results_report(gp_machine *machine)
{
    size_t count = machine->job->resource_count;
    gp_contents *contents = GP_NEW_ARRAY(machine->arena, gp_contents, count);
    if (!contents)
        return gp_stop_for_memory(machine);

    reporter state = {.machine = machine, .known = {.arena = machine->scratch}};
    for (; state.resource < count; state.resource++) {
        state.contents = &contents[state.resource];
        if (!report_resource(&state))
            return gp_stop_for_memory(machine);
    }
    machine->report->contents = contents;
    machine->report->contents_count = count;
    return true;
}
