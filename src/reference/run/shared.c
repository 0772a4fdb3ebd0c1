#include "reference/run/shared.h"

#include <inttypes.h>
#include <string.h>

#include "reference/check/diagnosis.h"

enum {
    /* robustBufferAccess2 may round a uniform buffer's range up to a multiple of this. */
    ROBUST_SIZE_ALIGNMENT = 256,
    /* Without it, a read that is less far than this from one outside may count as outside too. */
    ROBUST_NEIGHBOURHOOD = 16,
};

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

static const char *action(const gp_request *request)
{
    return request->is_write ? "write" : "read";
}

static bool is_absent(const gp_reference_options *options, uint64_t address)
{
    for (size_t i = 0; i < options->absent_buffer_count; i++) {
        if (address - options->absent_buffers[i].start < options->absent_buffers[i].size)
            return true;
    }
    return false;
}

static bool is_present(const gp_machine *machine, uint64_t address, uint32_t resource)
{
    return resource < machine->job->resource_count &&
           address - gp_resource_address(machine, resource) < machine->objects[resource].size;
}

static bool check_alignment(gp_machine *machine, uint32_t origin, uint64_t address,
                            const gp_request *request)
{
    if (address % request->alignment != 0)
        gp_fault_in(machine, GP_FAULT_MISALIGNED, origin, action(request),
                    "%s through an address that is not aligned to %u bytes, as it promises",
                    action(request), request->alignment);
    return machine->stop == GP_RUNNING;
}

static bool locate_address(gp_machine *machine, uint64_t address, const gp_request *request,
                           gp_location *location)
{
    uint32_t resource = gp_resource_near(machine, address);
    if (!is_present(machine, address, resource) && is_absent(&machine->options, address))
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED,
                       "it computes the address of a buffer that was not captured");
    if (resource >= machine->job->resource_count || !machine->objects[resource].is_addressable)
        return gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, location->origin, action(request),
                           "out-of-range %s through an address that lies in no buffer",
                           action(request));

    location->view = request->address_view;
    location->object = &machine->objects[resource];
    location->offset = address - gp_resource_address(machine, resource);
    machine->accesses += location->object->is_contested;
    if (!fits(location->offset, request->size, location->object->size))
        return gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, location->origin, action(request),
                           "out-of-range %s through an address: byte %" PRId64
                           " of a buffer of %" PRIu64 " bytes",
                           action(request), (int64_t)location->offset, location->object->size);
    /* Of an address that we chose, only the offset means anything. */
    return check_alignment(machine, location->origin,
                           machine->options.addresses ? address : location->offset, request);
}

static void stop_outside(gp_machine *machine, uint32_t origin, const gp_memory_view *view,
                         uint64_t offset, const gp_request *request)
{
    if (!view->variable)
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, origin, action(request),
                    "%s through a null pointer", action(request));
    else if (view->object == GP_NO_OBJECT && view->memory_class == GP_CLASS_IMAGE &&
             machine->options.has_absent_images)
        gp_stop(machine, GP_OUTCOME_UNSUPPORTED,
                "it uses an image that is unbound, in another layout or another queue family's");
    else if (view->object == GP_NO_OBJECT)
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, origin, action(request),
                    "%s of an unbound descriptor of %s", action(request),
                    gp_describe_view(machine, view));
    else if (machine->log && offset < GP_OFFSET_OUTSIDE)
        gp_note_access_outside(machine, origin, action(request),
                               (gp_element){view, offset, request->type});
    else if (offset >= GP_OFFSET_OUTSIDE)
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, origin, action(request),
                    "out-of-range %s outside %s", action(request), gp_describe_view(machine, view));
    else
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, origin, action(request),
                    "out-of-range %s at byte %" PRIu64 " of %s, which has %" PRIu64 " bytes",
                    action(request), offset, gp_describe_view(machine, view), view->size);
}

gp_reach gp_shared_stop_at_stray_write(gp_machine *machine, uint32_t origin,
                                       const gp_memory_view *view)
{
    gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, origin,
               "robust access lets an out-of-range write land anywhere in %s",
               gp_describe_view(machine, view));
    return GP_REACH_STOPPED;
}

/* A compiler may hand a stored value on to a later load, although the store itself is dropped. */
gp_reach gp_shared_reach_checked(gp_machine *machine, const gp_memory_view *view, bool is_write)
{
    gp_object *object = &machine->objects[view->object];
    object->has_dropped_write |= is_write;
    bool may_see_write = !is_write && object->has_dropped_write && machine->kernel->is_strict;
    return may_see_write ? GP_REACH_ANYTHING : GP_REACH_NOTHING;
}

/* Reads that this one casts doubt on may have given their values already. */
static gp_reach read_outside(gp_machine *machine, gp_memory_view *view, uint64_t offset,
                             uint64_t size)
{
    uint64_t trusted = offset - GP_MIN(offset, ROBUST_NEIGHBOURHOOD - 1);
    if (!machine->kernel->is_strict || view->robustness != GP_ROBUST_SAFE ||
        fits(offset, size, view->size) || trusted >= view->size - view->doubted_tail)
        return GP_REACH_ANYTHING;
    view->doubted_tail = view->size - trusted;
    machine->stop = GP_STOP_RESTART;
    return GP_REACH_STOPPED;
}

static gp_reach reach_outside(gp_machine *machine, uint32_t origin, gp_memory_view *view,
                              gp_value pointer, const gp_request *request)
{
    uint64_t offset = pointer.bits & GP_OFFSET_MASK;
    /* To the sanitizer, a write outside is a fault even where it does no harm. */
    if (view->robustness == GP_ROBUST_NONE || request->is_unchecked || request->address_view ||
        (machine->log && request->is_write && !view->binding->is_null)) {
        stop_outside(machine, origin, view, pointer.tag ? GP_OFFSET_OUTSIDE : offset, request);
        return GP_REACH_STOPPED;
    }
    if (machine->log)
        return GP_REACH_NOTHING;
    /* A driver may compute the offset in 32 bits, and Vulkan forbids that to wrap. */
    if (view->memory_class == GP_CLASS_BUFFER && !fits(offset, request->size, UINT64_C(1) << 32)) {
        gp_fault_in(machine, GP_FAULT_OUT_OF_RANGE, origin, action(request),
                    "out-of-range %s past the 4 GiB that robust access covers of %s",
                    action(request), gp_describe_view(machine, view));
        return GP_REACH_STOPPED;
    }
    bool is_uniform = view->binding->kind == GP_BINDING_UNIFORM_BUFFER ||
                      view->binding->kind == GP_BINDING_UNIFORM_BUFFER_DYNAMIC;
    uint64_t slack = (is_uniform ? ROBUST_SIZE_ALIGNMENT : 4) - 1;
    bool is_checked = view->robustness == GP_ROBUST_ZERO ||
                      (view->memory_class == GP_CLASS_IMAGE && request->is_write &&
                       view->binding->kind == GP_BINDING_STORAGE_IMAGE);
    if (is_checked && pointer.tag == 0 && offset >= ((view->size + slack) & ~slack))
        return gp_shared_reach_checked(machine, view, request->is_write);
    return request->is_write ? gp_shared_stop_at_stray_write(machine, origin, view)
                             : read_outside(machine, view, offset, request->size);
}

gp_reach gp_shared_locate(gp_machine *machine, uint32_t origin, gp_value pointer,
                          const gp_request *request, gp_location *location)
{
    const gp_kernel *kernel = machine->kernel;
    bool is_in_view = !request->address_view || gp_is_view_address(pointer.bits);
    uint64_t number = pointer.bits >> GP_VIEW_SHIFT & (GP_MAX_VIEWS - 1);
    gp_memory_view *view = &kernel->views[number < kernel->view_count ? number : 0];
    location->origin = origin;
    location->coherence = request->coherence;

    /* An access chain gives this tag to a pointer that left its array under robustness. */
    bool strayed = gp_tag_kind(pointer.tag) == GP_VALUE_UNKNOWN && !request->address_view &&
                   gp_tag_reason(pointer.tag) == GP_REASON_OUT_OF_RANGE && view->robustness;
    bool is_address = request->address_view && pointer.tag == GP_ADDRESS_TAG;
    if (!strayed && !is_address &&
        !gp_require_exact(machine, origin, pointer, "is used as a pointer"))
        return GP_REACH_STOPPED;
    if (!is_in_view)
        return locate_address(machine, pointer.bits, request, location) ? GP_REACH_INSIDE
                                                                        : GP_REACH_STOPPED;

    uint64_t offset = pointer.bits & GP_OFFSET_MASK;
    uint64_t limit = view->size - (request->is_write ? 0 : view->doubted_tail);
    if (strayed || view->object == GP_NO_OBJECT || !fits(offset, request->size, limit))
        return reach_outside(machine, origin, view, pointer, request);
    if (request->address_view && !check_alignment(machine, origin, offset, request))
        return GP_REACH_STOPPED;
    location->view = view;
    location->object = &machine->objects[view->object];
    location->offset = view->offset + offset;
    machine->accesses += location->object->is_contested;
    return GP_REACH_INSIDE;
}

/* Makes the offsets relative to the buffer that the lowest address lies in. */
static bool locate_addresses(gp_machine *machine, uint32_t high, const gp_request *request,
                             gp_batch_location *location)
{
    gp_registers *file = &machine->registers;
    uint64_t lowest = (uint64_t)high << 32 | location->range.least;
    uint32_t resource = gp_resource_near(machine, lowest);
    if (resource >= machine->job->resource_count || !machine->objects[resource].is_addressable)
        return false;
    location->view = request->address_view;
    location->object = &machine->objects[resource];
    location->start = lowest - gp_resource_address(machine, resource);

    uint32_t *offsets = file->scratch[1];
    file->tools->fill(offsets, 0 - location->range.least, &file->span);
    file->tools->index(offsets, offsets, location->offsets, 1, &file->span);
    location->offsets = offsets;
    location->range = (gp_plane_range){0, location->range.greatest - location->range.least};
    uint64_t bits = (machine->options.addresses ? lowest : location->start) |
                    file->tools->all_bits(offsets, &file->span);
    return (request->alignment & (request->alignment - 1)) == 0 && bits % request->alignment == 0 &&
           fits(location->start, location->range.greatest + request->size, location->object->size);
}

static bool locate_in_view(gp_machine *machine, uint32_t high, const gp_request *request,
                           gp_batch_location *location)
{
    const gp_kernel *kernel = machine->kernel;
    const gp_registers *file = &machine->registers;
    uint64_t number = (uint64_t)high << 32 >> GP_VIEW_SHIFT & (GP_MAX_VIEWS - 1);
    uint32_t alignment = request->address_view ? request->alignment : 1;
    if (alignment > 1 && ((alignment & (alignment - 1)) != 0 ||
                          file->tools->all_bits(location->offsets, &file->span) % alignment != 0))
        return false;
    if (number >= kernel->view_count || ((uint64_t)high << 32 & GP_OFFSET_MASK) != 0)
        return false;
    const gp_memory_view *view = location->view = &kernel->views[number];
    if (view->object == GP_NO_OBJECT)
        return false;
    location->object = &machine->objects[view->object];
    location->start = view->offset;
    return fits(location->range.greatest, request->size, view->size - view->doubted_tail);
}

bool gp_shared_locate_batch(gp_machine *machine, gp_cell pointer, const gp_request *request,
                            gp_batch_location *location)
{
    gp_registers *file = &machine->registers;
    uint32_t high;
    if (gp_is_tagged(file, pointer) || !gp_common_high(file, pointer, &high))
        return false;
    location->offsets = gp_low_plane(file, pointer, 0);
    uint32_t first = location->offsets[file->list[0]];
    location->range = file->cells[pointer].is_varying
                          ? file->tools->range(location->offsets, &file->span)
                          : (gp_plane_range){first, first};
    bool is_in_view = !request->address_view || gp_is_view_address((uint64_t)high << 32);
    if (!(is_in_view ? locate_in_view : locate_addresses)(machine, high, request, location))
        return false;
    machine->accesses += location->object->is_contested;
    return !gp_batch_meets(location, request->size, location->object->watched) &&
           !location->object->users && !(request->is_write && location->object->is_borrowed);
}

static uint64_t store_key(uint32_t resource, gp_tag tag)
{
    return (uint64_t)resource << 32 | tag;
}

/* Remembers who stored a doubtful value, in case it is still there at the end. */
static void note_store(gp_machine *machine, const gp_location *location, uint64_t key)
{
    machine->last_noted_store = key;
    if (machine->stores.count >= GP_MAX_NOTED_STORES || machine->options.brief)
        return;
    bool added = false;
    uint64_t *slot = gp_map_insert(&machine->stores, &key, sizeof key, &added);
    if (!slot || !added)
        return;
    const char *line = gp_describe_line(machine, location->origin);
    const char *who = gp_describe_invocation(machine, gp_current_actor(machine, location->origin));
    machine->store_notes[machine->stores.count - 1] = gp_arena_printf(
        machine->scratch, "first stored by %s%s%s", who, line ? " at " : "", line ? line : "");
    *slot = machine->stores.count - 1;
}

const char *gp_shared_first_store(const gp_machine *machine, uint32_t resource, gp_tag tag)
{
    uint64_t key = store_key(resource, tag);
    const uint64_t *slot = gp_map_find(&machine->stores, &key, sizeof key);
    return slot ? machine->store_notes[*slot] : NULL;
}

bool gp_shared_put(gp_machine *machine, const gp_location *location, gp_value value)
{
    gp_object *object = location->object;
    if (object->is_borrowed)
        return gp_stop_at(machine, GP_OUTCOME_INVALID, location->origin,
                          "a pointer leads out of its variable");
    if (object->users && !gp_aliasing_check(machine, location, true))
        return false;

    uint32_t number = (uint32_t)(object - machine->objects);
    gp_trace *trace = machine->kernel->trace;
    if (trace && number == trace->watched_resource &&
        trace->watched_offset - location->offset < location->size)
        trace->last_store = location->origin - machine->kernel->first_origin;
    if (machine->log && value.tag && object != machine->workgroup) {
        if (!gp_note_store(machine, location, value.tag))
            return false;
    } else if (gp_tag_kind(value.tag) >= GP_VALUE_UNKNOWN && object != machine->workgroup &&
               store_key(number, value.tag) != machine->last_noted_store) {
        note_store(machine, location, store_key(number, value.tag));
    }

    if (machine->written && number < machine->job->resource_count)
        memset(machine->written[number] + location->offset, true, location->size);
    machine->changes += !gp_object_holds(object, location->offset, location->size, value);
    return gp_object_write(&machine->heap, object, location->offset, location->size, value) ||
           gp_stop_for_memory(machine);
}

bool gp_shared_write(gp_machine *machine, const gp_location *location, gp_value value)
{
    return (!location->object->is_contested || gp_races_write(machine, location, value)) &&
           gp_shared_put(machine, location, value);
}
