#include <string.h>

#include "base/bits.h"
#include "reference/check/diagnosis.h"
#include "reference/check/races.h"

/* The stamps of the last write, and of the read that is hardest to order; 0 for none. */
typedef struct gp_marks {
    uint32_t write, read;
} marks;

enum {
    WIDEST_GRANULE_SHIFT = 4,
    /*
     * Marks are cleared for a block of bytes at a time, when it is first touched. A new page that
     * was read before it is written would fault twice, and interrupt all other threads.
     */
    BLOCK_SHIFT = 11,
};

/* Added to the stamp of a write that atomics made. */
#define BY_ATOMICS (UINT32_C(1) << 31)

/* Far enough below that so that no stamp reaches it. */
#define LAST_EPOCH (BY_ATOMICS - 4 * GP_MAX_LANES)

void gp_screen_begin_dispatch(gp_machine *machine)
{
    for (int i = 0; i < GP_CLASS_COUNT; i++)
        machine->epochs[i] = (gp_epoch){.current = 1};
}

/* An epoch has a stamp for each lane, and one more that stands for several. */
static void renew(const gp_machine *machine, gp_epoch *epoch)
{
    if (epoch->current < LAST_EPOCH)
        epoch->current += machine->kernel->lane_count + 1;
}

static void begin_workgroup(gp_machine *machine, gp_memory_class memory_class)
{
    gp_epoch *epoch = &machine->epochs[memory_class];
    renew(machine, epoch);
    epoch->group = epoch->released = epoch->ordered = epoch->current;
}

void gp_screen_switch_workgroup(gp_machine *machine)
{
    begin_workgroup(machine, GP_CLASS_BUFFER);
    begin_workgroup(machine, GP_CLASS_IMAGE);
}

void gp_screen_begin_workgroup(gp_machine *machine)
{
    for (gp_memory_class i = 0; i < GP_CLASS_COUNT; i++)
        begin_workgroup(machine, i);
    /* Earlier workgroups had Workgroup memory of their own. */
    machine->epochs[GP_CLASS_WORKGROUP].group = 1;
}

void gp_screen_release(gp_machine *machine, gp_memory_class memory_class)
{
    /* No barrier helps such accesses, and without new epochs an invocation keeps its stamp. */
    if (machine->kernel->has_incoherent_accesses[memory_class])
        return;
    gp_epoch *epoch = &machine->epochs[memory_class];
    renew(machine, epoch);
    epoch->released = epoch->current;
}

void gp_screen_acquire(gp_machine *machine, gp_memory_class memory_class)
{
    machine->epochs[memory_class].ordered = machine->epochs[memory_class].released;
}

bool gp_screen_give_up(gp_machine *machine, const gp_object *object)
{
    machine->needs_history[object - machine->objects] = true;
    return gp_stop_for_restart(machine);
}

static uint64_t count_blocks(const gp_object *object)
{
    return gp_align_up(object->size, 1U << BLOCK_SHIFT) >> BLOCK_SHIFT;
}

static uint64_t end_of(const gp_object *object, uint64_t block)
{
    return GP_MIN((block + 1) << BLOCK_SHIFT, object->size);
}

static bool refine_granules(gp_machine *machine, gp_object *object, unsigned shift)
{
    gp_screen *screen = &object->screen;
    uint64_t blocks = count_blocks(object);
    if (!screen->is_touched)
        screen->is_touched = gp_heap_alloc(&machine->heap, blocks, sizeof(bool));
    marks *finer =
        screen->is_touched
            ? gp_heap_reserve(&machine->heap, ((object->size >> shift) + 1) * sizeof *finer)
            : NULL;
    if (!finer)
        return gp_stop_for_memory(machine);
    for (uint64_t block = 0; screen->marks && block < blocks; block++)
        for (uint64_t at = block << BLOCK_SHIFT;
             screen->is_touched[block] && at < end_of(object, block); at += 1U << shift)
            finer[at >> shift] = screen->marks[at >> screen->granule_shift];
    gp_heap_free(&machine->heap, screen->marks);
    screen->marks = finer;
    screen->granule_shift = shift;
    return true;
}

static void touch(gp_object *object, uint64_t offset, uint64_t size)
{
    gp_screen *screen = &object->screen;
    unsigned shift = screen->granule_shift;
    for (uint64_t block = offset >> BLOCK_SHIFT; block << BLOCK_SHIFT < offset + size; block++) {
        if (screen->is_touched[block])
            continue;
        uint64_t first = block << BLOCK_SHIFT >> shift;
        uint64_t last = (end_of(object, block) - 1) >> shift;
        memset(screen->marks + first, 0, (last - first + 1) * sizeof(marks));
        screen->is_touched[block] = true;
    }
}

static void touch_lanes(const gp_registers *file, const gp_screened_access *access)
{
    uint64_t spread = access->range.greatest - access->range.least;
    if (spread >> BLOCK_SHIFT < file->active.count)
        touch(access->object, access->start + access->range.least, spread + access->size);
    else
        GP_EACH_ACTIVE (lane, file)
            touch(access->object, access->start + access->offsets[lane], access->size);
}

/* `alignment` has the bits of all offsets. */
static bool prepare(gp_machine *machine, const gp_screened_access *access, uint32_t alignment)
{
    gp_screen *screen = &access->object->screen;
    if (access->is_atomic &&
        (!machine->kernel->screens_atomics || (access->start | alignment) % access->size != 0))
        return gp_screen_give_up(machine, access->object);
    if (machine->epochs[access->memory_class].current >= LAST_EPOCH ||
        (screen->marks && screen->memory_class != access->memory_class))
        return gp_screen_give_up(machine, access->object);
    screen->memory_class = (uint8_t)access->memory_class;
    unsigned shift = (unsigned)__builtin_ctzll(access->start | alignment | access->size |
                                               1U << WIDEST_GRANULE_SHIFT);
    return (screen->marks && shift >= screen->granule_shift) ||
           refine_granules(machine, access->object, shift);
}

/* The epoch, in the form that the tests below want. */
typedef struct {
    uint32_t group, ordered_count, several;
} window;

static window window_of(const gp_machine *machine, gp_memory_class memory_class)
{
    const gp_epoch *epoch = &machine->epochs[memory_class];
    return (window){epoch->group, epoch->ordered - epoch->group,
                    epoch->current + machine->kernel->lane_count};
}

static inline bool is_unordered(window now, uint32_t earlier, uint32_t own)
{
    return (earlier != 0) & (earlier != own) & (earlier - now.group >= now.ordered_count);
}

/* Each returns whether the access may race. */
static inline bool mark_read(window now, marks *granule, uint32_t own)
{
    uint32_t read = granule->read;
    /* Another workgroup's read is never ordered, so it stays. */
    uint32_t joint = read < now.group ? read : now.several;
    granule->read = is_unordered(now, read, own) ? joint : own;
    return is_unordered(now, granule->write & ~BY_ATOMICS, own);
}

static inline bool mark_write(window now, marks *granule, uint32_t own)
{
    bool may_race = is_unordered(now, granule->write & ~BY_ATOMICS, own);
    may_race |= is_unordered(now, granule->read, own);
    granule->write = own;
    return may_race;
}

static inline bool mark_atomic(window now, marks *granule, uint32_t own)
{
    uint32_t write = granule->write;
    bool is_atomic = write & BY_ATOMICS;
    bool may_race =
        (!is_atomic && is_unordered(now, write, own)) || is_unordered(now, granule->read, own);
    /* A plain write must still meet later workgroups' atomics, as a read does. */
    if (!is_atomic && granule->read == 0)
        granule->read = write;
    /* What is harder to order stays: another workgroup's atomic, or this invocation's own write. */
    if (is_atomic ? (write & ~BY_ATOMICS) >= now.group : write != own)
        granule->write = now.several | BY_ATOMICS;
    return may_race;
}

bool gp_screen_lane(gp_machine *machine, const gp_screened_access *access)
{
    /* Only a batch's atomics are atomic to other threads too. */
    if (access->is_atomic && gp_is_shared_by_threads(machine, access->object))
        return gp_screen_give_up(machine, access->object);
    if (!prepare(machine, access, 0))
        return false;
    touch(access->object, access->start, access->size);
    const gp_screen *screen = &access->object->screen;
    window now = window_of(machine, access->memory_class);
    uint32_t own = machine->epochs[access->memory_class].current + machine->lane;
    marks *granule = screen->marks + (access->start >> screen->granule_shift);
    bool may_race = false;
    for (unsigned i = 0; i < access->size >> screen->granule_shift; i++)
        may_race |= (access->is_atomic  ? mark_atomic
                     : access->is_write ? mark_write
                                        : mark_read)(now, granule + i, own);
    return !may_race || gp_screen_give_up(machine, access->object);
}

bool gp_screen_batch(gp_machine *machine, const gp_screened_access *access)
{
    const gp_registers *file = &machine->registers;
    const uint32_t *offsets = access->offsets;
    bool is_one_place = access->range.least == access->range.greatest;
    if (!prepare(machine, access,
                 is_one_place ? access->range.least : file->tools->all_bits(offsets, &file->span)))
        return false;
    touch_lanes(file, access);
    const gp_screen *screen = &access->object->screen;
    unsigned shift = screen->granule_shift;
    window now = window_of(machine, access->memory_class);
    uint32_t first = machine->epochs[access->memory_class].current + file->first_lane;
    /* Two lanes at one place stand for any number. */
    uint32_t count = is_one_place ? GP_MIN(file->active.count, 2) : file->active.count;
    const uint16_t *list = file->list;

    bool may_race = false;
    for (unsigned part = 0; part < access->size >> shift; part++) {
        marks *granules = screen->marks + (access->start >> shift) + part;
        for (uint32_t i = 0; access->is_atomic && i < count; i++)
            may_race |= mark_atomic(now, granules + (offsets[list[i]] >> shift), first + list[i]);
        for (uint32_t i = 0; access->is_write && !access->is_atomic && i < count; i++)
            may_race |= mark_write(now, granules + (offsets[list[i]] >> shift), first + list[i]);
        for (uint32_t i = 0; !access->is_write && i < count; i++)
            may_race |= mark_read(now, granules + (offsets[list[i]] >> shift), first + list[i]);
    }
    return !may_race || gp_screen_give_up(machine, access->object);
}

/* The atomics of a kernel that runs on threads commute. */
static bool marks_conflict(marks first, marks second)
{
    return (first.write && second.write && !(first.write & second.write & BY_ATOMICS)) ||
           (first.write && second.read) || (first.read && second.write);
}

bool gp_screens_conflict(const gp_object *a, const gp_object *b)
{
    const gp_screen *x = &a->screen;
    const gp_screen *y = &b->screen;
    if (!x->marks || !y->marks)
        return false;
    uint64_t step = UINT64_C(1) << GP_MIN(x->granule_shift, y->granule_shift);
    for (uint64_t block = 0; block < count_blocks(a); block++) {
        uint64_t end = x->is_touched[block] && y->is_touched[block] ? end_of(a, block) : 0;
        for (uint64_t at = block << BLOCK_SHIFT; at < end; at += step)
            if (marks_conflict(x->marks[at >> x->granule_shift], y->marks[at >> y->granule_shift]))
                return true;
    }
    return false;
}
