#include "reference/aliasing.h"

#include <inttypes.h>

#include "reference/diagnosis.h"

/* Who has touched one byte in this dispatch. */
typedef struct gp_users {
    const gp_memory_view *first, *other; /* of different variables */
    bool include_writer, include_exclusive;
} users;

static bool has_rival(const gp_machine *machine, const gp_memory_view *view)
{
    const gp_kernel *kernel = machine->kernel;
    for (size_t i = 0; i < kernel->view_count; i++)
        if (kernel->views[i].object == view->object && kernel->views[i].variable != view->variable)
            return true;
    return machine->objects[view->object].is_addressable;
}

bool gp_aliasing_begin_dispatch(gp_machine *machine)
{
    const gp_kernel *kernel = machine->kernel;
    for (size_t i = 0; i < kernel->view_count; i++) {
        const gp_memory_view *view = &kernel->views[i];
        gp_object *object = view->is_exclusive ? &machine->objects[view->object] : NULL;
        if (!object || !object->may_be_written || object->users || !has_rival(machine, view))
            continue;
        object->users = gp_heap_alloc(&machine->heap, object->size, sizeof(users));
        if (!object->users)
            return gp_stop_for_memory(machine);
    }
    return true;
}

void gp_aliasing_end_dispatch(gp_machine *machine)
{
    for (size_t i = 0; i < machine->object_count; i++) {
        gp_heap_free(&machine->heap, machine->objects[i].users);
        machine->objects[i].users = NULL;
    }
}

static bool stop_at_overlap(gp_machine *machine, const gp_location *location, const users *byte)
{
    const gp_memory_view *view = location->view;
    const gp_memory_view *rival =
        view->variable == byte->first->variable ? byte->other : byte->first;
    return gp_stop_at(machine, GP_OUTCOME_UNDEFINED, location->origin,
                      "byte %" PRIu64 " of %s is written, and is also used as %s, although %s",
                      location->offset - view->offset, gp_describe_view(machine, view),
                      gp_describe_view(machine, rival),
                      machine->kernel->is_strict ? "they are not both Aliased" : "one is Restrict");
}

bool gp_aliasing_check(gp_machine *machine, const gp_location *location, bool is_write)
{
    const gp_memory_view *view = location->view;
    for (unsigned i = 0; i < location->size; i++) {
        users *byte = &location->object->users[location->offset + i];
        if (!byte->first)
            byte->first = view;
        else if (byte->first->variable != view->variable)
            byte->other = view;
        byte->include_writer |= is_write;
        byte->include_exclusive |= view->is_exclusive;
        if (byte->other && byte->include_writer && byte->include_exclusive)
            return stop_at_overlap(machine, location, byte);
    }
    return true;
}
