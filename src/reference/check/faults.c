#include "reference/check/faults.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "data/format.h"
#include "job/resource.h"
#include "reference/check/diagnosis.h"
#include "reference/ops/rounding.h"
#include "reference/run/scheduler.h"

/* An instruction, and the place of the call that it is in. Places are counted from 1. */
typedef struct gp_place {
    uint32_t origin, caller;
} place;

/* One invocation at one place. */
typedef struct {
    uint32_t place, step, group, lane;
} moment;

/* What became of a value: a read, a store, or the result of an operation. */
typedef struct gp_note {
    moment when;
    gp_element element;
    bool has_element;
    gp_numbers *operands;
    size_t operand_count;
} note;

/* What the keys of the log's index are for. */
enum {
    KEY_PLACE,
    KEY_READ,
    KEY_NOT_FINITE,
    KEY_UNDEFINED_RESULT,
    KEY_STORE,
    KEY_LATE_WRITE, /* the first to its bytes, in a race with their reads */
    KEY_FAULT_BY_ORIGIN,
    KEY_FAULT_BY_LINE = KEY_FAULT_BY_ORIGIN + GP_FAULT_KIND_COUNT,
};

enum {
    /* Past this many notes, reads are told apart by their instruction alone. */
    MOST_NAMED_READS = 1 << 16,
    NO_NOTE = GP_ORIGIN_MAX,
};

const char *gp_fault_kind_name(gp_fault_kind kind)
{
    static const char *const names[GP_FAULT_KIND_COUNT] = {
        [GP_FAULT_RACE] = "race",
        [GP_FAULT_OUT_OF_RANGE] = "out-of-range",
        [GP_FAULT_UNINITIALISED] = "uninitialised",
        [GP_FAULT_UNDEFINED_VALUE] = "undefined-value",
        [GP_FAULT_DIVERGENT_BARRIER] = "divergent-barrier",
        [GP_FAULT_MISALIGNED] = "misaligned",
        [GP_FAULT_ALIASING] = "aliasing",
        [GP_FAULT_FORBIDDEN_ACCESS] = "forbidden-access",
        [GP_FAULT_NON_UNIFORM] = "non-uniform",
        [GP_FAULT_IMAGE_TYPE] = "image-type",
        [GP_FAULT_ENDLESS_LOOP] = "endless-loop",
        [GP_FAULT_UNDEFINED_BEHAVIOUR] = "undefined-behaviour",
        [GP_FAULT_SUBGROUP_SIZE] = "subgroup-size",
        [GP_FAULT_NOT_FINITE] = "not-finite",
    };
    return names[kind];
}

gp_fault_log *gp_fault_log_create(void)
{
    gp_arena *arena = gp_arena_create();
    gp_fault_log *log = arena ? GP_NEW(arena, gp_fault_log) : NULL;
    if (log)
        log->arena = log->index.arena = arena;
    else
        gp_arena_destroy(arena);
    return log;
}

void gp_fault_log_destroy(gp_fault_log *log)
{
    if (log)
        gp_arena_destroy(log->arena);
}

/* Passes on an allocation, and stops the machine if it failed. */
static void *require(gp_machine *machine, const void *allocation)
{
    if (!allocation)
        gp_stop_for_memory(machine);
    return (void *)allocation;
}

/* An entry of the index, which starts as 0. */
static uint64_t *entry_for(gp_machine *machine, uint64_t use, uint64_t a, uint64_t b)
{
    uint64_t key[] = {use, a, b};
    return require(machine, gp_map_insert(&machine->log->index, key, sizeof key, NULL));
}

/* ---- Places and events ---- */

static uint32_t place_in(gp_machine *machine, uint32_t caller, uint32_t origin)
{
    gp_fault_log *log = machine->log;
    uint64_t *number = entry_for(machine, KEY_PLACE, caller, origin);
    if (number && *number == 0 &&
        require(machine, GP_PUSH(log->arena, log->places, log->place_count))) {
        log->places[log->place_count - 1] = (place){origin, caller};
        *number = log->place_count;
    }
    return number ? (uint32_t)*number : 0;
}

uint32_t gp_find_place(gp_machine *machine, uint32_t origin)
{
    uint32_t caller = 0;
    for (uint32_t i = 0; i < gp_call_depth(machine); i++)
        caller = place_in(machine, caller, gp_call_origin(machine, i));
    machine->place.origin = origin;
    return machine->place.number = place_in(machine, caller, origin);
}

static place place_of(const gp_fault_log *log, uint32_t number)
{
    return number ? log->places[number - 1] : (place){GP_ORIGIN_MAX, 0};
}

static moment now(gp_machine *machine, uint32_t origin)
{
    return (moment){gp_current_place(machine, origin),
                    (uint32_t)(machine->step - machine->job->steps), machine->group, machine->lane};
}

static const gp_kernel *kernel_at(const gp_machine *machine, moment when)
{
    return gp_kernel_for(machine, &machine->job->steps[when.step]);
}

static gp_site site_at(const gp_machine *machine, uint32_t origin)
{
    const gp_site *site = gp_site_of(machine, origin);
    return site ? *site : (gp_site){.opcode = "?"};
}

/* The sanitizer fills subgroups in order, so a lane is a LocalInvocationIndex. */
static gp_event event_at(gp_machine *machine, const char *action, moment when)
{
    const gp_fault_log *log = machine->log;
    place at = place_of(log, when.place);
    gp_event event = {action, site_at(machine, at.origin), .step = when.step};
    gp_workgroup_id(&machine->job->steps[when.step], when.group, event.workgroup);
    gp_split_index(when.lane, kernel_at(machine, when)->reflection.workgroup_size,
                   event.invocation);

    gp_site *callers = NULL;
    while (at.caller != 0 &&
           require(machine, GP_PUSH(machine->arena, callers, event.caller_count))) {
        at = place_of(log, at.caller);
        callers[event.caller_count - 1] = site_at(machine, at.origin);
    }
    event.callers = callers;
    return event;
}

gp_event gp_current_event(gp_machine *machine, const char *action, uint32_t origin)
{
    return event_at(machine, action, now(machine, origin));
}

/* ---- Faults ---- */

static uint64_t line_key(const gp_machine *machine, uint32_t origin)
{
    gp_site site = site_at(machine, origin);
    return site.file ? gp_hash(site.file, strlen(site.file), site.line)
                     : (uint64_t)site.shader << 32 | site.position;
}

/* Returns the fault's number, counted from 1; or 0 if there is no room for it. */
static uint64_t find_fault(gp_machine *machine, gp_fault_kind kind, uint32_t origin, uint32_t other)
{
    gp_fault_log *log = machine->log;
    uint64_t first = line_key(machine, origin);
    uint64_t second = line_key(machine, other);
    gp_logged_fault logged = {{kind}, {kind, GP_MIN(first, second), GP_MAX(first, second)}};
    uint64_t *number = entry_for(machine, KEY_FAULT_BY_LINE + kind, logged.key[1], logged.key[2]);
    if (number && *number == 0 && log->fault_count < GP_MAX_FAULTS &&
        require(machine, GP_PUSH(log->arena, log->faults, log->fault_count))) {
        logged.fault.message = "";
        logged.fault.resource = GP_NO_RESOURCE;
        log->faults[log->fault_count - 1] = logged;
        *number = log->fault_count;
    }
    return number ? *number : 0;
}

/* The fault that this one counts towards, or NULL. It is new if its count is 1. */
static gp_fault *count_fault(gp_machine *machine, gp_fault_kind kind, uint32_t origin,
                             uint32_t other)
{
    if (machine->is_worker) {
        machine->stop = GP_STOP_RESTART;
        return NULL;
    }
    uint64_t *entry = entry_for(machine, KEY_FAULT_BY_ORIGIN + kind, origin, other);
    uint64_t number = entry ? *entry : 0;
    if (number == 0) {
        number = find_fault(machine, kind, origin, other);
        entry = entry_for(machine, KEY_FAULT_BY_ORIGIN + kind, origin, other);
    }
    if (!entry || number == 0)
        return NULL;
    *entry = number;
    gp_fault *fault = &machine->log->faults[number - 1].fault;
    fault->count++;
    return fault;
}

/* `key` has the two origins that tell the fault from others of its kind. */
static gp_fault *note_at(gp_machine *machine, gp_fault_kind kind, uint32_t origin,
                         const char *action, const uint32_t key[2])
{
    gp_fault *fault = count_fault(machine, kind, key[0], key[1]);
    if (!fault)
        return NULL;
    bool is_new = fault->count == 1;
    if (machine->registers.acts_for_all)
        fault->count += machine->registers.active.count - 1;
    if (is_new)
        fault->event = gp_current_event(machine, action, origin);
    return is_new ? fault : NULL;
}

gp_fault *gp_note_fault(gp_machine *machine, gp_fault_kind kind, uint32_t origin,
                        const char *action)
{
    bool is_write = action && strcmp(action, "write") == 0;
    return note_at(machine, kind, origin, action ?: "execution",
                   (uint32_t[]){origin, is_write ? GP_ORIGIN_MAX : origin});
}

static gp_fault *latest(const gp_machine *machine)
{
    return &machine->log->faults[machine->log->fault_count - 1].fault;
}

bool gp_describe_fault(gp_machine *machine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = require(machine, gp_arena_vprintf(machine->arena, format, arguments));
    va_end(arguments);
    if (message) {
        gp_text_make_printable(message);
        latest(machine)->message = message;
    }
    return false;
}

/* Says that the latest fault is about this element. */
static gp_element_name attach(gp_machine *machine, const gp_kernel *kernel, gp_element element)
{
    gp_fault *fault = latest(machine);
    gp_element_name name = gp_name_element(machine, kernel, element);
    fault->element = name.text;
    if (element.view && element.view->object < machine->job->resource_count) {
        fault->resource = element.view->object;
        fault->offset = element.view->offset + element.offset;
    }
    return name;
}

static const char *name_part(gp_arena *arena, const gp_resource *resource, uint64_t offset)
{
    const char *name = resource->name ? resource->name : "a resource";
    const gp_format *format = gp_format_by_vulkan(resource->format);
    size_t size = format ? format->size : gp_scalar_size(resource->type);
    if (size == 0)
        return gp_arena_printf(arena, "byte %" PRIu64 " of %s", offset, name);
    if (resource->kind != GP_RESOURCE_IMAGE)
        return gp_arena_printf(arena, "%s[%" PRIu64 "]", name, offset / size);
    const gp_image_shape *image = &resource->image;
    uint32_t level = 0;
    while (level + 1 < image->mip_levels && offset >= gp_level_offset(image, format, level + 1))
        level++;
    if (level > 0)
        name = gp_arena_printf(arena, "level %u of %s", level, name) ?: name;
    uint32_t at[3];
    gp_split_index(
        (uint32_t)((offset - gp_level_offset(image, format, level)) / size / image->samples),
        (uint32_t[]){gp_level_extent(image, level, 0), gp_level_extent(image, level, 1), 1}, at);
    if (image->dimensions < 3 && image->layers <= 1)
        return gp_arena_printf(arena, "texel (%u, %u) of %s", at[0], at[1], name);
    return gp_arena_printf(arena, "texel (%u, %u, %u) of %s", at[0], at[1], at[2], name);
}

/* For what no variable's layout names: a texel, or what a device address leads to. */
static const char *name_bytes(gp_machine *machine, uint32_t resource, uint64_t offset)
{
    gp_fault *fault = latest(machine);
    if (resource >= machine->job->resource_count)
        return "memory";
    fault->resource = resource;
    fault->offset = offset;
    const char *text = name_part(machine->scratch, &machine->job->resources[resource], offset);
    return text ? text : "?";
}

const char *gp_name_location(gp_machine *machine, const gp_location *location)
{
    const char *name = attach(machine, machine->kernel, gp_element_at(location)).text;
    return name ? name
                : name_bytes(machine, (uint32_t)(location->object - machine->objects),
                             location->offset);
}

static bool is_uninitialised(gp_tag tag)
{
    return gp_tag_kind(tag) == GP_VALUE_UNDEFINED &&
           (gp_tag_reason(tag) == GP_REASON_UNINITIALISED ||
            gp_tag_reason(tag) == GP_REASON_UNINITIALISED_READ);
}

static void note_late_write(gp_machine *machine, const gp_location *location)
{
    gp_value old =
        gp_object_read(&machine->arith, location->object, location->offset, location->size);
    if (is_uninitialised(old.tag))
        entry_for(machine, KEY_LATE_WRITE, location->view->object, location->offset);
}

void gp_note_race(gp_machine *machine, const gp_location *location, const gp_race *race)
{
    const gp_actor earlier = race->earlier;
    uint32_t earlier_origin = place_of(machine->log, earlier.origin).origin;
    gp_fault *fault = count_fault(machine, GP_FAULT_RACE, location->origin, earlier_origin);
    if (!fault)
        return;
    if (strstr(race->action, "write"))
        note_late_write(machine, location);
    bool are_writes =
        strcmp(race->action, "write") == 0 && strcmp(race->earlier_action, "write") == 0;
    fault->wrote_same_value =
        (fault->count == 1 || fault->wrote_same_value) && are_writes && machine->writes_same_value;
    if (fault->count > 1)
        return;
    moment when = now(machine, location->origin);
    fault->explanation = race->explanation;
    fault->event = event_at(machine, race->action, when);
    fault->cause = event_at(machine, race->earlier_action,
                            (moment){earlier.origin, when.step, earlier.group, earlier.lane});
    gp_describe_fault(machine, "data race on %s, %s", gp_name_location(machine, location),
                      earlier.group == machine->group ? "in a workgroup" : "between workgroups");
}

void gp_note_access_outside(gp_machine *machine, uint32_t origin, const char *action,
                            gp_element element)
{
    if (!gp_note_fault(machine, GP_FAULT_OUT_OF_RANGE, origin, action))
        return;
    gp_element_name name = attach(machine, machine->kernel, element);
    if (name.text && name.array)
        gp_describe_fault(machine, "out-of-range %s of %s, where %s has %" PRIu64 " element%s",
                          action, name.text, name.array, name.length, name.length == 1 ? "" : "s");
    else
        gp_describe_fault(machine,
                          "out-of-range %s of %s, at byte %" PRIu64 " of %s, which has %" PRIu64
                          " bytes",
                          action, name.text ? name.text : "memory", element.offset,
                          gp_describe_view(machine, element.view), element.view->size);
}

bool gp_note_index_outside(gp_machine *machine, uint32_t origin, gp_element array, int64_t index,
                           uint64_t length)
{
    if (array.view && !array.view->layout)
        return false;
    gp_fault *fault = gp_note_fault(machine, GP_FAULT_OUT_OF_RANGE, origin, "index");
    if (!fault)
        return true;
    const char *name = attach(machine, machine->kernel, array).text;
    name = name ? name : "an array";
    fault->element = gp_arena_printf(machine->arena, "%s[%" PRId64 "]", name, index);
    if (!require(machine, fault->element))
        return true;
    if (length == 0)
        gp_describe_fault(machine, "out-of-range index in %s", fault->element);
    else
        gp_describe_fault(machine, "out-of-range index in %s, where %s has %" PRIu64 " element%s",
                          fault->element, name, length, length == 1 ? "" : "s");
    return true;
}

/* ---- Notes on values ---- */

/* Returns the note's number, or NO_NOTE. `*added` is the note if it is new, else NULL. */
static uint32_t find_note(gp_machine *machine, const uint64_t key[3], uint32_t origin, note **added)
{
    gp_fault_log *log = machine->log;
    moment when = now(machine, origin);
    uint64_t *entry = entry_for(machine, key[0], key[1], key[2]);
    *added = NULL;
    if (entry && *entry == 0 && log->note_count < NO_NOTE) {
        *added = require(machine, GP_PUSH(log->arena, log->notes, log->note_count));
        if (*added)
            (*added)->when = when;
        *entry = *added ? log->note_count : 0;
    }
    return entry && *entry ? (uint32_t)*entry - 1 : NO_NOTE;
}

static const note *noted(const gp_fault_log *log, uint64_t use, uint64_t a, uint64_t b)
{
    uint64_t key[] = {use, a, b};
    const uint64_t *number = gp_map_find(&log->index, key, sizeof key);
    return number && *number ? &log->notes[*number - 1] : NULL;
}

static const note *note_behind(const gp_machine *machine, gp_tag tag)
{
    bool has_note =
        gp_tag_kind(tag) == GP_VALUE_TRACED || gp_tag_reason(tag) == GP_REASON_UNINITIALISED_READ;
    return machine->log && has_note && gp_tag_origin(tag) < machine->log->note_count
               ? &machine->log->notes[gp_tag_origin(tag)]
               : NULL;
}

uint32_t gp_source_of(const gp_machine *machine, gp_tag tag)
{
    const note *source = note_behind(machine, tag);
    return source ? place_of(machine->log, source->when.place).origin : gp_tag_origin(tag);
}

gp_tag gp_note_read(gp_machine *machine, uint32_t origin, gp_tag tag, gp_element element)
{
    if (gp_tag_kind(tag) != GP_VALUE_UNDEFINED || gp_tag_reason(tag) != GP_REASON_UNINITIALISED)
        return tag;
    if (machine->has_lost_barrier && element.view)
        return GP_STAND_IN_TAG;
    bool is_named = machine->log->note_count < MOST_NAMED_READS;
    uint64_t which = is_named ? element.offset ^ (uintptr_t)element.view << 16 : UINT64_MAX;
    note *added;
    uint32_t number = find_note(
        machine, (uint64_t[]){KEY_READ, gp_current_place(machine, origin), which}, origin, &added);
    if (added) {
        added->element = element;
        added->has_element = is_named;
    }
    return gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_UNINITIALISED_READ, number);
}

gp_numbers gp_make_numbers(gp_arena *arena, gp_shape shape, const gp_value *values)
{
    uint64_t *bits = GP_NEW_ARRAY(arena, uint64_t, gp_shape_count(shape));
    gp_numbers numbers = {shape.type, bits ? gp_shape_count(shape) : 0, bits};
    for (uint32_t i = 0; i < numbers.count; i++) {
        bits[i] = values[i].bits;
        numbers.undefined |= (uint32_t)!gp_tag_is_exact(values[i].tag) << i;
    }
    return numbers;
}

static uint32_t note_result(gp_machine *machine, const uint64_t key[3],
                            const gp_operation *operation, const gp_value *const operands[])
{
    note *added;
    uint32_t number = find_note(machine, key, operation->origin, &added);
    unsigned count = gp_op_operand_count(operation->op);
    if (added)
        added->operands = require(machine, GP_NEW_ARRAY(machine->arena, gp_numbers, count));
    for (unsigned i = 0; added && added->operands && i < count; i++)
        added->operands[added->operand_count++] =
            gp_make_numbers(machine->arena, operation->operands[i], operands[i]);
    return number;
}

gp_tag gp_note_not_finite(gp_machine *machine, const gp_operation *operation,
                          const gp_value *const operands[])
{
    uint64_t key[] = {KEY_NOT_FINITE, gp_current_place(machine, operation->origin), 0};
    return gp_tag_make(GP_VALUE_TRACED, GP_REASON_NONE,
                       note_result(machine, key, operation, operands));
}

void gp_note_undefined_result(gp_machine *machine, const gp_operation *operation,
                              const gp_value *const operands[], gp_tag tag)
{
    if (gp_tag_origin(tag) == operation->origin && !is_uninitialised(tag))
        note_result(machine, (uint64_t[]){KEY_UNDEFINED_RESULT, tag, 0}, operation, operands);
}

static gp_fault_kind kind_of(gp_tag tag)
{
    if (gp_tag_kind(tag) == GP_VALUE_TRACED)
        return GP_FAULT_NOT_FINITE;
    return is_uninitialised(tag) ? GP_FAULT_UNINITIALISED : GP_FAULT_UNDEFINED_VALUE;
}

static void blame_result(gp_machine *machine, const note *result)
{
    if (!result)
        return;
    gp_fault *fault = latest(machine);
    fault->cause = event_at(machine, "result", result->when);
    fault->operands = result->operands;
    fault->operand_count = result->operand_count;
}

/* Gives the latest fault the cause of an undefined value, and returns words for that value. */
static const char *explain(gp_machine *machine, gp_tag tag)
{
    gp_fault *fault = latest(machine);
    const note *read = note_behind(machine, tag);
    const char *name = NULL;
    if (read) {
        fault->cause = event_at(machine, "read", read->when);
        machine->log->faults[machine->log->fault_count - 1].read = read->element;
        if (read->has_element)
            name = attach(machine, kernel_at(machine, read->when), read->element).text;
    } else {
        fault->origin = gp_site_of(machine, gp_tag_origin(tag));
        blame_result(machine, noted(machine->log, KEY_UNDEFINED_RESULT, tag, 0));
    }
    const char *text = "an uninitialised value";
    if (name)
        text = gp_arena_printf(machine->scratch, "the uninitialised value of %s", name);
    else if (!is_uninitialised(tag))
        text = gp_arena_printf(machine->scratch, "an undefined value, from %s,",
                               gp_reason_text(gp_tag_reason(tag)));
    return text ? text : "?";
}

/* However often a value is used, the fault lies where it comes from. */
void gp_note_undefined_use(gp_machine *machine, uint32_t origin, gp_tag tag, const char *use)
{
    uint32_t source = gp_source_of(machine, tag);
    if (note_at(machine, kind_of(tag), origin, "use", (uint32_t[]){source, source}))
        gp_describe_fault(machine, "%s %s", explain(machine, tag), use);
}

/* The tag by which a stored value is known; 0 if it is not to be reported. */
static gp_tag reported_tag(const gp_machine *machine, gp_tag tag)
{
    if (gp_tag_kind(tag) == GP_VALUE_TRACED)
        return tag;
    tag = gp_tag_blame(&machine->arith, tag);
    return gp_tag_kind(tag) == GP_VALUE_UNDEFINED ? tag : 0;
}

bool gp_note_store(gp_machine *machine, const gp_location *location, gp_tag tag)
{
    if (machine->is_worker)
        return gp_stop_for_restart(machine);
    note *added;
    uint64_t key[] = {KEY_STORE, (uint64_t)(location->object - machine->objects),
                      reported_tag(machine, tag)};
    uint32_t number = find_note(machine, key, location->origin, &added);
    if (added) {
        added->element = gp_element_at(location);
        uint64_t *anywhere = entry_for(machine, KEY_STORE, GP_NO_RESOURCE, key[2]);
        if (anywhere && *anywhere == 0)
            *anywhere = number + 1;
    }
    return machine->stop == GP_RUNNING;
}

/* A scalar in a resource. Its tag is 0 unless it is to be reported. */
typedef struct {
    uint32_t resource;
    uint64_t offset;
    unsigned size;
    gp_value value;
} leftover;

static leftover leftover_at(gp_machine *machine, uint32_t resource, uint64_t offset)
{
    const gp_object *object = &machine->objects[resource];
    leftover left = {resource, offset,
                     offset < object->size ? gp_object_tagged_size(object, offset) : 0};
    if (left.size > 0)
        left.value = gp_object_read(&machine->arith, object, offset, left.size);
    left.value.tag = reported_tag(machine, left.value.tag);
    return left;
}

static void describe_leftover(gp_machine *machine, leftover left, const note *store)
{
    /* The element of the store that is shown is best, unless it has been overwritten since. */
    const gp_memory_view *view = store->element.view;
    leftover stored = leftover_at(machine, left.resource, view->offset + store->element.offset);
    left = stored.value.tag == left.value.tag ? stored : left;
    gp_element element = {view, left.offset - view->offset};
    bool is_in_view = view->object == left.resource && element.offset < view->size;
    const char *name =
        is_in_view ? attach(machine, kernel_at(machine, store->when), element).text : NULL;
    name = name ?: name_bytes(machine, left.resource, left.offset);

    gp_fault *fault = latest(machine);
    fault->event = event_at(machine, "store", store->when);
    if (fault->kind != GP_FAULT_NOT_FINITE) {
        gp_describe_fault(machine, "%s is left in %s", explain(machine, left.value.tag), name);
        return;
    }
    const gp_layout *scalar = gp_scalar_at(view, store->element.offset);
    gp_scalar_type type = scalar && gp_scalar_is_encoded(scalar->scalar)
                              ? scalar->scalar
                              : gp_scalar_float(left.size);
    blame_result(machine, note_behind(machine, left.value.tag));
    gp_describe_fault(machine, "%s is left in %s",
                      isnan(gp_scalar_to_double(type, left.value.bits)) ? "a NaN" : "an infinity",
                      name);
}

static void note_leftover(gp_machine *machine, leftover left)
{
    /* What a copy has brought here was stored in another resource. */
    gp_tag tag = left.value.tag;
    const note *store = noted(machine->log, KEY_STORE, left.resource, tag)
                            ?: noted(machine->log, KEY_STORE, GP_NO_RESOURCE, tag);
    uint32_t source = gp_source_of(machine, tag);
    const gp_fault *fault = store ? count_fault(machine, kind_of(tag), source, source) : NULL;
    if (fault && fault->count == 1)
        describe_leftover(machine, left, store);
}

bool gp_note_leftovers(gp_machine *machine)
{
    for (uint32_t resource = 0; resource < machine->job->resource_count; resource++) {
        const gp_object *object = &machine->objects[resource];
        for (uint64_t offset = 0;
             (offset = gp_object_next_tagged(object, offset)) < object->size;) {
            leftover left = leftover_at(machine, resource, offset);
            if (left.value.tag)
                note_leftover(machine, left);
            offset += GP_MAX(left.size, 1);
        }
    }
    return machine->stop == GP_RUNNING;
}

bool gp_is_echo(const gp_fault_log *log, const gp_logged_fault *logged)
{
    const gp_memory_view *view = logged->read.view;
    if (!view)
        return false;
    uint64_t key[] = {KEY_LATE_WRITE, view->object, view->offset + logged->read.offset};
    return gp_map_find(&log->index, key, sizeof key) != NULL;
}
