#include <inttypes.h>

#include "reference/check/diagnosis.h"
#include "reference/check/races.h"

/* Who has touched one byte in this dispatch. */
typedef struct gp_users {
    const gp_memory_view *first, *other; /* rivals */
    bool include_writer, include_exclusive, span_references;
} users;

static bool are_two_references(const gp_kernel *kernel, const gp_memory_view *a,
                               const gp_memory_view *b)
{
    return kernel->is_strict && a->binding != b->binding;
}

static bool has_rival(const gp_machine *machine, const gp_memory_view *view)
{
    const gp_kernel *kernel = machine->kernel;
    for (const gp_memory_view *other = kernel->views; other < kernel->views + kernel->view_count;
         other++)
        if (other->object == view->object && other->offset < view->offset + view->size &&
            view->offset < other->offset + other->size &&
            (other->source != view->source || are_two_references(kernel, view, other)))
            return true;
    return machine->objects[view->object].is_addressable;
}

static bool watch(gp_machine *machine, gp_object *object)
{
    if (machine->is_worker)
        return false;
    object->users = gp_heap_alloc(&machine->heap, object->size, sizeof(users));
    return object->users || gp_stop_for_memory(machine);
}

bool gp_aliasing_begin_dispatch(gp_machine *machine)
{
    const gp_kernel *kernel = machine->kernel;
    for (size_t i = 0; kernel->has_exclusive_addresses && i < machine->object_count; i++) {
        gp_object *object = &machine->objects[i];
        if (object->is_addressable && object->may_be_written && !watch(machine, object))
            return false;
    }
    for (size_t i = 0; i < kernel->view_count; i++) {
        const gp_memory_view *view = &kernel->views[i];
        bool is_watched = view->binding && (view->is_exclusive || kernel->is_strict);
        gp_object *object = is_watched ? &machine->objects[view->object] : NULL;
        if (object && object->may_be_written && !object->users && has_rival(machine, view) &&
            !watch(machine, object))
            return false;
    }
    return true;
}

static const char *describe_breach(const gp_kernel *kernel, const users *byte)
{
    if (byte->span_references)
        return "but a write through one descriptor or address is not seen through another";
    if (!kernel->is_strict)
        return "although one is Restrict";
    return "although they are not both Aliased, or one is Restrict or NonWritable";
}

static bool stop_at_overlap(gp_machine *machine, const gp_location *location, const users *byte)
{
    const gp_memory_view *view = location->view;
    const gp_memory_view *rival = view == byte->other ? byte->first : byte->other;
    if (machine->log) {
        gp_fault_at(machine, GP_FAULT_ALIASING, location->origin,
                    "%s is written, and is also used through %s, although one is Restrict",
                    gp_name_location(machine, location), gp_describe_view(machine, rival));
        return machine->stop == GP_RUNNING;
    }
    /* Of two addresses it is not known whether one was made from the other. */
    bool is_certain = view->binding || rival->binding;
    return gp_stop_at(machine, is_certain ? GP_OUTCOME_UNDEFINED : GP_OUTCOME_INCONCLUSIVE,
                      location->origin,
                      "byte %" PRIu64 " of %s is written, and is also used as %s, %s",
                      location->offset - view->offset, gp_describe_view(machine, view),
                      gp_describe_view(machine, rival), describe_breach(machine->kernel, byte));
}

bool gp_aliasing_check(gp_machine *machine, const gp_location *location, bool is_write)
{
    const gp_memory_view *view = location->view;
    for (unsigned i = 0; i < location->size; i++) {
        users *byte = &location->object->users[location->offset + i];
        if (!byte->first)
            byte->first = view;
        bool is_other_reference = are_two_references(machine->kernel, byte->first, view);
        if (is_other_reference || byte->first->source != view->source)
            byte->other = view;
        byte->span_references |= is_other_reference;
        byte->include_writer |= is_write;
        byte->include_exclusive |= view->is_exclusive;
        if (byte->other && byte->include_writer &&
            (byte->include_exclusive || byte->span_references))
            return stop_at_overlap(machine, location, byte);
    }
    return true;
}
