#include "reference/check/races.h"

#include <inttypes.h>

#include "reference/check/accesses.h"
#include "reference/check/diagnosis.h"

/* For each granule of an object: as many bytes as the narrowest access to it so far. */
typedef struct gp_access_history {
    gp_access_list writes, reads;
    uint32_t atomics; /* counted from 1 */
    uint32_t group;   /* whose Workgroup memory it is */
} history;

/* What a number of atomics did to one location. */
typedef struct {
    uint64_t sites;
    gp_atomic_kind kind;
    bool has_mixed_kinds;
    bool changed_value;
} atomic_effects;

/* For runs for bounds, which must know where the order of atomics matters. */
typedef struct {
    atomic_effects recent;  /* since the last barrier that ordered all before it */
    atomic_effects earlier; /* which another workgroup still comes in between */
    uint32_t last_time;     /* of any atomic in the workgroup */
    uint32_t earlier_time;  /* likewise, of the earlier ones */
    bool spans_workgroups;
    bool has_unordered_accesses, has_unordered_writes;
} contention;

enum {
    WIDEST_GRANULE_SHIFT = 4,
    SCOPE_COUNT = GP_SCOPE_DEVICE - GP_SCOPE_INVOCATION + 1,
};

typedef struct gp_atomic_record {
    /* By whether they write, and by scope, so that an atomic can pass over a whole list. */
    gp_access_list lists[2][SCOPE_COUNT];
    uint64_t offset;
    unsigned size;
    uint32_t group; /* of the last */
    contention contention;
} atomic_record;

/* ---- Histories ---- */

static void include_view(gp_byte_range *range, const gp_memory_view *view)
{
    /* So that no granule lies across an end. */
    const uint64_t granule = 1U << WIDEST_GRANULE_SHIFT;
    uint64_t begin = view->offset / granule * granule;
    range->begin = range->end ? GP_MIN(range->begin, begin) : begin;
    range->end = GP_MAX(range->end, gp_align_up(view->offset + view->size, granule));
}

bool gp_races_begin_dispatch(gp_machine *machine, uint64_t group_count)
{
    const gp_kernel *kernel = machine->kernel;
    for (const gp_memory_view *view = kernel->views; view < kernel->views + kernel->view_count;
         view++) {
        if (view->object == GP_NO_OBJECT)
            continue;
        if (view->is_written)
            include_view(&machine->objects[view->object].writable, view);
        if (view->has_atomics && !kernel->screens_atomics)
            include_view(&machine->objects[view->object].watched, view);
    }
    machine->has_histories = false;
    for (size_t i = 0; i < machine->object_count; i++) {
        gp_object *object = &machine->objects[i];
        bool is_shared =
            kernel->lane_count > 1 || (group_count > 1 && object != machine->workgroup);
        const gp_byte_range whole = {0, object->size};
        if (object->is_addressable && kernel->writes_by_address)
            object->writable = whole;
        object->may_be_written = object->writable.end > 0;
        object->is_contested = object->may_be_written && is_shared;
        if (machine->needs_history[i] || (object->is_addressable && object->watched.end > 0))
            object->watched = whole;
        if (!object->is_contested)
            object->watched = (gp_byte_range){0};
        machine->has_histories |= object->watched.end > 0;
    }
    return !machine->has_histories || (gp_ordering_begin_dispatch(machine, group_count) &&
                                       gp_accesses_begin_dispatch(machine));
}

void gp_races_watch_alike(gp_object *object, const gp_object *model)
{
    object->may_be_written = model->may_be_written;
    object->is_contested = model->is_contested;
    object->writable = model->writable;
    object->watched = model->watched;
}

void gp_races_end_dispatch(gp_machine *machine)
{
    for (size_t i = 0; i < machine->object_count; i++)
        gp_object_end_dispatch(&machine->heap, &machine->objects[i]);
    gp_heap_free(&machine->heap, machine->atomics);
    machine->atomics = NULL;
    machine->atomic_count = machine->atomic_capacity = 0;
    gp_accesses_end_dispatch(machine);
    gp_ordering_end_dispatch(machine);
}

static bool refine_granules(gp_machine *machine, gp_object *object, unsigned shift)
{
    uint64_t count = (object->size + (1U << shift) - 1) >> shift;
    history *finer = gp_heap_alloc(&machine->heap, count, sizeof *finer);
    if (!finer)
        return gp_stop_for_memory(machine);
    bool ok = true;
    for (uint64_t i = 0; ok && object->histories && i < count; i++) {
        unsigned steps = object->granule_shift - shift;
        finer[i] = object->histories[i >> steps];
        ok = i % (1U << steps) == 0 || (gp_accesses_copy(machine, &finer[i].writes) &&
                                        gp_accesses_copy(machine, &finer[i].reads));
    }
    gp_heap_free(&machine->heap, object->histories);
    object->histories = finer;
    object->granule_shift = shift;
    return ok;
}

static atomic_record *record_of(const gp_machine *machine, const history *granule)
{
    return granule->atomics ? &machine->atomics[granule->atomics - 1] : NULL;
}

/* Each workgroup has new Workgroup memory, although it is kept in an earlier one's object. */
static void renew(gp_machine *machine, history *granule)
{
    granule->group = machine->group;
    gp_accesses_clear(machine, &granule->writes);
    gp_accesses_clear(machine, &granule->reads);
    atomic_record *record = record_of(machine, granule);
    if (!record || record->group == machine->group)
        return;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        gp_accesses_clear(machine, &record->lists[false][scope]);
        gp_accesses_clear(machine, &record->lists[true][scope]);
    }
    record->group = machine->group;
    record->contention = (contention){0};
}

/* The first of the `*count` histories of a location, or NULL. */
static history *histories_of(gp_machine *machine, const gp_location *location, unsigned *count)
{
    gp_object *object = location->object;
    unsigned shift =
        (unsigned)__builtin_ctzll(location->offset | location->size | 1U << WIDEST_GRANULE_SHIFT);
    if ((!object->histories || shift < object->granule_shift) &&
        !refine_granules(machine, object, shift))
        return NULL;
    *count = location->size >> object->granule_shift;
    history *granules = &object->histories[location->offset >> object->granule_shift];
    for (unsigned i = 0; object == machine->workgroup && i < *count; i++)
        if (granules[i].group != machine->group)
            renew(machine, &granules[i]);
    return granules;
}

/* ---- Reports ---- */

static const char *action_of(bool is_write, bool is_atomic)
{
    static const char *const actions[2][2] = {{"read", "atomic read"}, {"write", "atomic write"}};
    return actions[is_write][is_atomic];
}

/* Why what may look like synchronisation is none; or NULL. */
static const char *explain(const gp_machine *machine, const gp_current_access *current,
                           const gp_rival *rival)
{
    const gp_access *earlier = &rival->access;
    if (earlier->is_atomic && current->is_atomic)
        return "their scopes are too narrow, or their widths differ";
    if (!rival->is_before &&
        gp_lacks_acquire(machine, current->location->view->memory_class, earlier))
        return "the earlier one was released, but nothing acquires it, as a memory barrier before "
               "the later one would";
    if (!rival->is_before)
        return earlier->is_atomic || current->is_atomic
                   ? "only one of them is atomic, and coherent or volatile does not make up for "
                     "that"
                   : NULL;
    if (!machine->kernel->has_vulkan_memory_model)
        return "one happens before the other, but the memory is not Coherent";
    if (earlier->coherence == GP_SCOPE_NONE || current->location->coherence == GP_SCOPE_NONE)
        return "one happens before the other, but they are not both NonPrivate (coherent in GLSL)";
    return "one happens before the other, but the write is not made available and visible in a "
           "scope that holds both";
}

static bool stop_at_race(gp_machine *machine, const gp_location *location, const gp_rival *rival)
{
    const gp_kernel *kernel = machine->kernel;
    uint64_t byte = location->offset - location->view->offset;
    const char *view = gp_describe_view(machine, location->view);
    if (kernel->is_strict && rival->is_before)
        return gp_stop(machine, GP_OUTCOME_INCONCLUSIVE,
                       "a barrier lies between two accesses to byte %" PRIu64
                       " of %s, but they are not %s",
                       byte, view,
                       kernel->has_vulkan_memory_model ? "made available and visible" : "Coherent");
    /* Only the sanitizer follows which atomic read which. */
    machine->is_in_doubt =
        machine->has_read_atomic && kernel->released_classes >> location->view->memory_class & 1;
    return gp_stop(machine, machine->is_in_doubt ? GP_OUTCOME_INCONCLUSIVE : GP_OUTCOME_UNDEFINED,
                   "data race %s on byte %" PRIu64 " of %s%s",
                   rival->access.group == machine->group ? "in a workgroup" : "between workgroups",
                   byte, view, machine->is_in_doubt ? ", unless atomics order the accesses" : "");
}

static bool report(gp_machine *machine, const gp_current_access *current, const gp_rival *rival)
{
    const gp_location *location = current->location;
    const gp_access *earlier = &rival->access;
    gp_race race = {action_of(current->writes, current->is_atomic),
                    action_of(earlier->is_write, earlier->is_atomic),
                    {earlier->place, earlier->group, earlier->lane},
                    explain(machine, current, rival)};
    if (machine->log) {
        if (!machine->has_lost_barrier)
            gp_note_race(machine, location, &race);
        return machine->stop == GP_RUNNING;
    }
    stop_at_race(machine, location, rival);
    gp_buffer_printf(&machine->details, "%s ", race.earlier_action);
    gp_show_actor(machine, "by", race.earlier);
    gp_buffer_printf(&machine->details, "%s ", race.action);
    gp_show_actor(machine, "by", gp_current_actor(machine, location->origin));
    if (race.explanation)
        gp_buffer_printf(&machine->details, "%s\n", race.explanation);
    return false;
}

/* ---- Checks ---- */

GP_ALWAYS_INLINE bool check_list(gp_machine *machine, gp_access_list *list,
                                 const gp_current_access *current, gp_sync_scope exempt)
{
    if (!*list)
        return true;
    gp_rival rival;
    bool races = current->writes && !current->is_atomic
                     ? gp_accesses_overwrite(machine, list, current, &rival)
                     : gp_accesses_find_rival(machine, *list, current, exempt, &rival);
    return !races || report(machine, current, &rival);
}

static bool covers(const atomic_record *record, const gp_location *location)
{
    return record->offset == location->offset && record->size == location->size;
}

/* Atomics are ordered with each other only on the same bytes, and within both their scopes. */
static bool check_atomics(gp_machine *machine, atomic_record *record,
                          const gp_current_access *current)
{
    const gp_location *location = current->location;
    bool are_mutual = current->is_atomic && covers(record, location);
    for (int writes = !current->writes; writes < 2; writes++)
        for (gp_sync_scope scope = GP_SCOPE_INVOCATION; scope <= GP_SCOPE_DEVICE; scope++)
            if (!check_list(machine, &record->lists[writes][scope - GP_SCOPE_INVOCATION], current,
                            are_mutual ? GP_MIN(scope, location->coherence) : GP_SCOPE_INVOCATION))
                return false;
    return true;
}

GP_ALWAYS_INLINE bool check_granule(gp_machine *machine, history *granule,
                                    gp_current_access *current)
{
    atomic_record *record = record_of(machine, granule);
    /* Another invocation's read may come later in another order, so a verdict relies on none. */
    if (!machine->kernel->is_strict) {
        current->earlier_reads[0] = granule->reads;
        current->earlier_reads[1] = record ? record->lists[false][SCOPE_COUNT - 1] : 0;
    }
    return check_list(machine, &granule->writes, current, GP_SCOPE_INVOCATION) &&
           (!current->writes ||
            check_list(machine, &granule->reads, current, GP_SCOPE_INVOCATION)) &&
           (!record || check_atomics(machine, record, current));
}

static bool is_watched(const gp_location *location)
{
    return gp_byte_range_meets(location->object->watched, location->offset,
                               location->offset + location->size);
}

static bool screen(gp_machine *machine, const gp_location *location, bool is_write, bool is_atomic)
{
    return gp_screen_lane(
        machine, &(gp_screened_access){location->object, location->view->memory_class, is_write,
                                       location->size, location->offset, .is_atomic = is_atomic});
}

static bool check_plain_access(gp_machine *machine, const gp_location *location, bool is_write)
{
    gp_current_access current = {location, !is_write, is_write};
    unsigned count = 0;
    history *granules = histories_of(machine, location, &count);
    for (unsigned i = 0; i < count; i++) {
        history *granule = &granules[i];
        if (!check_granule(machine, granule, &current) ||
            !gp_accesses_add(machine, is_write ? &granule->writes : &granule->reads, &current))
            return false;
    }
    return granules != NULL;
}

bool gp_races_read(gp_machine *machine, const gp_location *location)
{
    return is_watched(location) ? check_plain_access(machine, location, false)
                                : screen(machine, location, false, false);
}

bool gp_races_write(gp_machine *machine, const gp_location *location, gp_value value)
{
    if (!is_watched(location))
        return screen(machine, location, true, false);
    machine->writes_same_value =
        machine->log && gp_object_holds(location->object, location->offset, location->size, value);
    return check_plain_access(machine, location, true);
}

/* Returns the new record's number, or 0. */
static uint32_t add_record(gp_machine *machine, const gp_location *location)
{
    if (!GP_HEAP_GROW(&machine->heap, machine->atomics, machine->atomic_capacity,
                      machine->atomic_count + 1)) {
        gp_stop_for_memory(machine);
        return 0;
    }
    machine->atomics[machine->atomic_count] = (atomic_record){
        .offset = location->offset, .size = location->size, .group = machine->group};
    return ++machine->atomic_count;
}

/* An atomic write makes its location available, and so goes on with the last write's chain. */
static void widen_last_write(gp_machine *machine, const history *granule,
                             const gp_current_access *current)
{
    gp_access *write = gp_accesses_latest(machine, granule->writes);
    if (write && write->coherence != GP_SCOPE_NONE &&
        write->coherence >= gp_distance(machine, write->group, write->lane) &&
        !machine->kernel->has_domain_operations)
        write->coherence = (uint8_t)GP_MAX(write->coherence, current->location->coherence);
}

/* Checks an atomic against all that it races with, and returns its location's record or NULL. */
static atomic_record *admit_atomic(gp_machine *machine, gp_current_access *current)
{
    const gp_location *location = current->location;
    unsigned count = 0;
    history *granules = histories_of(machine, location, &count);
    if (!granules)
        return NULL;
    for (unsigned i = 0; i < count; i++) {
        if (!check_granule(machine, &granules[i], current))
            return NULL;
        if (current->writes && machine->log)
            widen_last_write(machine, &granules[i], current);
    }

    uint32_t number = granules[0].atomics;
    if (number == 0 || !covers(&machine->atomics[number - 1], location))
        number = add_record(machine, location);
    for (unsigned i = 0; i < count; i++)
        granules[i].atomics = number;
    return record_of(machine, granules);
}

/* ---- Atomics whose order matters ---- */

static bool are_same_kind(const gp_atomic_kind *a, const gp_atomic_kind *b)
{
    return a->operation == b->operation && a->value == b->value && a->comparator == b->comparator &&
           a->doubt == b->doubt;
}

static void add_effects(atomic_effects *effects, const atomic_effects *more)
{
    effects->sites |= more->sites;
    effects->changed_value |= more->changed_value;
    effects->has_mixed_kinds |= more->has_mixed_kinds;
    if (!effects->kind.operation)
        effects->kind = more->kind;
    else if (more->kind.operation && !are_same_kind(&effects->kind, &more->kind))
        effects->has_mixed_kinds = true;
}

/* Leaves in `recent` just the atomics that may come before or after the current one. */
static void sort_out_effects(const gp_machine *machine, const gp_location *location,
                             atomic_record *record)
{
    contention *seen = &record->contention;
    uint32_t ordered = gp_ordered_time(machine, location->view->memory_class, machine->group);
    seen->spans_workgroups |= record->group != machine->group;
    if (seen->spans_workgroups || (seen->earlier_time && ordered <= seen->earlier_time)) {
        add_effects(&seen->recent, &seen->earlier);
    } else if (seen->last_time < ordered) {
        add_effects(&seen->earlier, &seen->recent);
        *seen = (contention){.earlier = seen->earlier, .earlier_time = seen->last_time};
    }
    seen->last_time = machine->clock;
}

static bool has_unordered(const gp_machine *machine, const atomic_record *record, bool writes,
                          const gp_current_access *current)
{
    gp_rival rival;
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        if (gp_accesses_find_rival(machine, record->lists[writes][scope], current,
                                   GP_SCOPE_INVOCATION, &rival))
            return true;
    return false;
}

static bool weigh_order(gp_machine *machine, atomic_record *record,
                        const gp_current_access *current, const gp_atomic_access *atomic,
                        bool *order_matters)
{
    contention *seen = &record->contention;
    sort_out_effects(machine, current->location, record);
    add_effects(&seen->recent,
                &(atomic_effects){atomic->site, atomic->kind, false, atomic->changes_value});
    bool follows_write =
        seen->has_unordered_writes || has_unordered(machine, record, true, current);
    seen->has_unordered_writes |= follows_write && current->writes;
    seen->has_unordered_accesses = seen->has_unordered_accesses || follows_write ||
                                   has_unordered(machine, record, false, current);

    /* Atomics that all leave the value alone in this order do so in every order. */
    const atomic_effects *effects = &seen->recent;
    *order_matters =
        effects->changed_value && effects->has_mixed_kinds && seen->has_unordered_writes;
    uint64_t *contended = &machine->kernel->contended_sites;
    if (effects->changed_value && seen->has_unordered_accesses && (effects->sites & ~*contended)) {
        *contended |= effects->sites;
        return gp_stop_for_restart(machine);
    }
    return true;
}

static bool check_atomic(gp_machine *machine, const gp_location *location,
                         const gp_atomic_access *atomic, bool *order_matters)
{
    if (!is_watched(location))
        return screen(machine, location, true, true);
    /* A comparison that fails here may succeed in another order. */
    bool writes = machine->log ? atomic->event.writes : atomic->kind.operation != NULL;
    gp_current_access current = {location, atomic->event.reads, writes, true};
    atomic_record *record = admit_atomic(machine, &current);
    if (!record ||
        (!machine->log && !weigh_order(machine, record, &current, atomic, order_matters)))
        return false;
    record->group = machine->group;
    return gp_accesses_add(
        machine, &record->lists[writes][location->coherence - GP_SCOPE_INVOCATION], &current);
}

bool gp_races_atomic(gp_machine *machine, const gp_location *location,
                     const gp_atomic_access *atomic, bool *order_matters)
{
    if (!machine->has_histories || !machine->log)
        return check_atomic(machine, location, atomic, order_matters);
    return gp_ordering_begin_atomic(machine, location, atomic->event) &&
           check_atomic(machine, location, atomic, order_matters) &&
           gp_ordering_end_atomic(machine, location, atomic->event);
}
