/*
 * A branch on which the active lanes agree only changes the segment. Any other splits them into
 * tasks. Each open construct has a frame, where lanes wait at its end until all its tasks are done.
 *
 * Functions that return a segment give GP_NO_SEGMENT where the active lanes do not go on.
 */
#include "reference/run/frames.h"

#include "base/hash.h"
#include "reference/check/convergence.h"
#include "reference/check/diagnosis.h"

/* SPIR-V nests constructs at most 1,023 deep in a function. */
enum {
    MAX_FRAMES = 1 << 14
};

typedef gp_scheduler scheduler;
typedef gp_frame frame;

typedef struct gp_task {
    uint32_t segment;
    gp_lanes lanes;
} task;

bool gp_scheduler_create(gp_machine *machine)
{
    gp_arena *arena = gp_arena_create();
    scheduler *state = arena ? GP_NEW(arena, scheduler) : NULL;
    if (!state) {
        gp_arena_destroy(arena);
        return false;
    }
    machine->scheduler = state;
    state->arena = arena;
    state->calls = GP_NEW_ARRAY(arena, uint32_t, machine->kernel->function_count);
    state->edges = GP_NEW_ARRAY(arena, const gp_edge *, machine->kernel->lane_count);
    return state->calls && state->edges;
}

void gp_scheduler_release(gp_machine *machine)
{
    if (machine->scheduler)
        gp_arena_destroy(machine->scheduler->arena);
    machine->scheduler = NULL;
}

uint32_t gp_call_depth(const gp_machine *machine)
{
    return GP_MAX(machine->scheduler->call_count, 1) - 1;
}

uint32_t gp_call_origin(const gp_machine *machine, uint32_t index)
{
    const scheduler *state = machine->scheduler;
    return machine->kernel->segments[state->frames[state->calls[index + 1]].construct.header]
        .origin;
}

/* ---- Code ---- */

bool gp_give_stand_ins(gp_machine *machine, const gp_code *code)
{
    if (machine->stop != GP_RUNNING)
        return false;
    for (uint32_t i = 0; i < code->result_count; i++)
        gp_set(machine, code->result + i, (gp_value){0, GP_STAND_IN_TAG});
    return true;
}

bool gp_run_lane(gp_machine *machine, const gp_code *code, uint32_t lane)
{
    machine->lane = machine->registers.first_lane + lane;
    return code->run(machine, code) || gp_give_stand_ins(machine, code);
}

bool gp_run_each_lane(gp_machine *machine, const gp_code *code)
{
    GP_EACH_ACTIVE (lane, &machine->registers)
        if (!gp_run_lane(machine, code, lane))
            return false;
    return true;
}

bool gp_run_once(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    file->acts_for_all = true;
    bool running = gp_run_lane(machine, code, file->list[0]);
    file->acts_for_all = file->lane_count == 1;
    return running;
}

static inline bool run_code(gp_machine *machine, const gp_segment *segment)
{
    if (segment->code_count == 0)
        return true;
    const gp_code *code = machine->kernel->code + segment->first_code;
    for (const gp_code *end = code + segment->code_count; code < end; code++)
        if (!code->run_batch(machine, code))
            return false;
    return true;
}

bool gp_run_code(gp_machine *machine, const gp_segment *segment)
{
    return run_code(machine, segment);
}

/* ---- Frames and tasks ---- */

static uint32_t count_running(const frame *call)
{
    return call->entered_count - call->waiting.count;
}

void gp_note_activity(gp_machine *machine)
{
    const scheduler *state = machine->scheduler;
    gp_registers *file = &machine->registers;
    if (state->strand_count > 0)
        file->exclusive = GP_LIVES_NOWHERE;
    else if (state->call_count == 0 || file->active.count == count_running(state->frames))
        file->exclusive = GP_LIVES_IN_INVOCATION;
    else if (file->active.count ==
             count_running(&state->frames[state->calls[state->call_count - 1]]))
        file->exclusive = GP_LIVES_IN_CALL;
    else
        file->exclusive = GP_LIVES_IN_BLOCK;
    machine->place.origin = GP_NO_ORIGIN;
    machine->has_lost_barrier &= file->exclusive != GP_LIVES_IN_INVOCATION;
}

static bool add_task(gp_machine *machine, uint32_t segment, const gp_lanes *lanes)
{
    scheduler *state = machine->scheduler;
    if (state->task_count == state->task_capacity &&
        !GP_PUSH(state->arena, state->tasks, state->task_capacity))
        return gp_stop_for_memory(machine);
    task *added = &state->tasks[state->task_count++];
    added->segment = segment;
    gp_lanes_copy(&added->lanes, lanes);
    return true;
}

static bool add_frame(gp_machine *machine)
{
    scheduler *state = machine->scheduler;
    if (state->frame_count == MAX_FRAMES)
        return gp_stop(machine, GP_OUTCOME_INVALID, "control flow is unstructured");
    return GP_PUSH(state->arena, state->frames, state->frame_capacity) ||
           gp_stop_for_memory(machine);
}

static inline bool open_frame(gp_machine *machine, gp_frame_kind kind, uint32_t header,
                              uint32_t end)
{
    scheduler *state = machine->scheduler;
    if (state->frame_count == state->frame_capacity && !add_frame(machine))
        return false;
    const gp_lanes *active = &machine->registers.active;
    frame *opened = &state->frames[state->frame_count++];
    opened->construct = (gp_construct){kind, header, end};
    opened->entered_count = active->count;
    opened->first_task = state->task_count;
    gp_lanes_clear(&opened->waiting);
    if (!machine->kernel->follows_convergence)
        return true;
    gp_lanes_copy(&opened->entered, active);
    gp_lanes_clear(&opened->uniform);
    /* Nothing is promised at a continue target. */
    if (kind != GP_FRAME_TRIP)
        gp_find_uniform_lanes(machine, active, &opened->uniform);
    return true;
}

GP_ALWAYS_INLINE bool enter(gp_machine *machine, gp_construct construct)
{
    scheduler *state = machine->scheduler;
    if (!open_frame(machine, construct.kind, construct.header, construct.end))
        return false;
    state->frames[state->frame_count - 1].construct.trips = construct.trips;
    if (construct.kind == GP_FRAME_CALL)
        state->calls[state->call_count++] = (uint32_t)state->frame_count - 1;
    return true;
}

bool gp_enter(gp_machine *machine, gp_construct construct)
{
    return enter(machine, construct);
}

/* The innermost frame of this kind in the current function, or else that function's call. */
static frame *innermost(const scheduler *state, gp_frame_kind kind)
{
    frame *found = &state->frames[state->frame_count - 1];
    while (found->construct.kind != kind && found->construct.kind != GP_FRAME_CALL)
        found--;
    return found;
}

/* The frame of the current function that ends at `segment`, or NULL. */
static inline frame *frame_ending_at(const gp_machine *machine, uint32_t segment)
{
    if (!machine->kernel->segments[segment].ends_construct)
        return NULL;
    const scheduler *state = machine->scheduler;
    for (frame *open = &state->frames[state->frame_count - 1];
         open->construct.kind != GP_FRAME_CALL; open--)
        if (open->construct.end == segment)
            return open;
    return NULL;
}

static void close_frame(gp_machine *machine, const gp_lanes *arrived)
{
    scheduler *state = machine->scheduler;
    const frame *closed = &state->frames[--state->frame_count];
    state->call_count -= closed->construct.kind == GP_FRAME_CALL;
    if (machine->kernel->follows_convergence && arrived->count > 0)
        gp_note_merge(machine, &closed->uniform, arrived);
}

/* The active lanes reach the end of a frame. False if they must wait there. */
static inline bool pass_end(gp_machine *machine, frame *ending)
{
    const scheduler *state = machine->scheduler;
    const gp_lanes *active = &machine->registers.active;
    bool is_last = ending == &state->frames[state->frame_count - 1] && ending->waiting.count == 0 &&
                   ending->first_task == state->task_count;
    if (is_last)
        close_frame(machine, active);
    else
        gp_lanes_add_all(&ending->waiting, active);
    return is_last;
}

static inline uint32_t go_to(gp_machine *machine, uint32_t segment)
{
    for (frame *ending; (ending = frame_ending_at(machine, segment));)
        if (!pass_end(machine, ending))
            return GP_NO_SEGMENT;
    return segment;
}

uint32_t gp_resume(gp_machine *machine)
{
    scheduler *state = machine->scheduler;
    uint32_t segment = GP_NO_SEGMENT;
    while (segment == GP_NO_SEGMENT && state->frame_count > 0) {
        const frame *top = &state->frames[state->frame_count - 1];
        if (top->first_task < state->task_count) {
            const task *next = &state->tasks[--state->task_count];
            gp_registers_activate(&machine->registers, &next->lanes);
            segment = next->segment;
            break;
        }
        close_frame(machine, &top->waiting);
        if (top->waiting.count > 0) {
            gp_registers_activate(&machine->registers, &top->waiting);
            segment = go_to(machine, top->construct.end);
        }
    }
    gp_note_activity(machine);
    return segment;
}

/* ---- Exits ---- */

static inline bool open_construct(gp_machine *machine, const gp_segment *segment, uint32_t number)
{
    if (segment->heads_selection)
        return open_frame(machine, GP_FRAME_SELECTION, number, segment->merge);
    if (!segment->heads_loop)
        return true;
    const frame *loop = innermost(machine->scheduler, GP_FRAME_LOOP);
    bool is_open = loop->construct.kind == GP_FRAME_LOOP && loop->construct.header == number;
    return (is_open || open_frame(machine, GP_FRAME_LOOP, number, segment->merge)) &&
           open_frame(machine, GP_FRAME_TRIP, number, segment->continue_target);
}

static void note_path(gp_machine *machine, const gp_edge *edge, const gp_lanes *lanes)
{
    const scheduler *state = machine->scheduler;
    if (frame_ending_at(machine, edge->segment))
        return;
    if (edge->leaves_loop && machine->kernel->reconvergence != GP_RECONVERGE_MAXIMAL)
        gp_note_loose_path(machine, &innermost(state, GP_FRAME_LOOP)->entered, lanes);
    if (edge->joins_another)
        gp_note_loose_path(machine, &state->frames[state->frame_count - 1].entered, lanes);
}

uint64_t gp_hash_control(const gp_machine *machine, const gp_lanes *lanes)
{
    const scheduler *state = machine->scheduler;
    uint64_t control =
        gp_hash(lanes->words, gp_lanes_word_count(lanes) * sizeof *lanes->words, state->task_count);
    for (size_t i = 0; i < state->frame_count; i++)
        control = gp_hash(&state->frames[i].construct.header, sizeof(uint32_t), control);
    return control;
}

static bool check_state(gp_machine *machine, const gp_edge *edge, const gp_lanes *lanes)
{
    gp_choose_first_lane(machine, lanes);
    return !gp_watchdog_sees_repeat(machine, edge->segment, gp_hash_control(machine, lanes)) ||
           gp_watchdog_stop_at_repeat(machine, edge->segment);
}

/* In a kernel that may wait, strands.c watches the loops. */
static inline bool go_back(gp_machine *machine, const gp_edge *edge, const gp_lanes *lanes)
{
    if (!machine->kernel->may_wait)
        return !gp_watchdog_wants_state(machine) || check_state(machine, edge, lanes);
    innermost(machine->scheduler, GP_FRAME_LOOP)->construct.trips++;
    return true;
}

static inline bool take(gp_machine *machine, const gp_edge *edge, const gp_lanes *lanes)
{
    if (edge->starts_trip && !gp_watchdog_count_trip(machine, edge, lanes))
        return false;
    if (edge->is_back_edge && !go_back(machine, edge, lanes))
        return false;
    if (machine->kernel->follows_convergence)
        note_path(machine, edge, lanes);
    return true;
}

static bool send(gp_machine *machine, const gp_edge *edge, const gp_lanes *lanes)
{
    if (!take(machine, edge, lanes))
        return false;
    frame *ending = frame_ending_at(machine, edge->segment);
    if (!ending)
        return add_task(machine, edge->segment, lanes);
    gp_lanes_add_all(&ending->waiting, lanes);
    return true;
}

static const gp_edge *edge_for(const gp_segment *segment, uint64_t selector)
{
    if (segment->exit == GP_EXIT_CONDITION)
        return &segment->edges[selector == 0];
    uint32_t low = 1;
    uint32_t high = segment->edge_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (segment->edges[middle].selector == selector)
            return &segment->edges[middle];
        if (segment->edges[middle].selector < selector)
            low = middle + 1;
        else
            high = middle;
    }
    return &segment->edges[0];
}

static void note_taken(const gp_edge *edge)
{
    if (edge->taken)
        *edge->taken = true;
}

/* The lanes that took the same target as the first of `rest` leave it for `group`. */
static const gp_edge *take_group(const scheduler *state, gp_lanes *rest, gp_lanes *group)
{
    const gp_edge *edge = state->edges[gp_lanes_next(rest, 0)];
    gp_lanes others = {0};
    *group = (gp_lanes){0};
    for (uint32_t i = 0; i < gp_lanes_word_count(rest); i++) {
        uint64_t same = 0;
        uint32_t count = 0;
        uint32_t total = 0;
        for (uint64_t word = rest->words[i]; word; word &= word - 1, total++) {
            unsigned bit = (unsigned)__builtin_ctzll(word);
            bool is_same = state->edges[i * 64 + bit]->segment == edge->segment;
            same |= (uint64_t)is_same << bit;
            count += is_same;
        }
        gp_lanes_add_word(group, i, same, count);
        gp_lanes_add_word(&others, i, rest->words[i] & ~same, total - count);
    }
    gp_lanes_copy(rest, &others);
    return edge;
}

/* The usual split, without a look-up for each lane. */
static void split_in_two(gp_machine *machine, const gp_segment *segment)
{
    const gp_registers *file = &machine->registers;
    const uint32_t *conditions = file->cells[segment->selector].row->low;
    gp_lanes sides[2];
    gp_lanes_clear(&sides[0]);
    gp_lanes_clear(&sides[1]);
    const uint16_t *next = file->list;
    for (uint32_t i = 0; i < gp_lanes_word_count(&file->active); i++) {
        uint64_t active = file->active.words[i];
        uint64_t holds = 0;
        for (const uint16_t *end = next + __builtin_popcountll(active); next < end; next++)
            holds |= (uint64_t)(conditions[*next] != 0) << *next % 64;
        gp_lanes_add_word(&sides[0], i, holds, (uint32_t)__builtin_popcountll(holds));
        gp_lanes_add_word(&sides[1], i, active ^ holds,
                          (uint32_t)__builtin_popcountll(active ^ holds));
    }
    for (int i = 0; i < 2; i++) {
        int side = i ^ (conditions[file->list[0]] == 0);
        if (sides[side].count == 0)
            continue;
        note_taken(&segment->edges[side]);
        if (!send(machine, &segment->edges[side], &sides[side]))
            return;
    }
}

/* Sends the lanes on in groups, one for each target. */
static void split(gp_machine *machine, const gp_segment *segment)
{
    const gp_registers *file = &machine->registers;
    scheduler *state = machine->scheduler;
    if (machine->kernel->follows_convergence)
        gp_note_branch(machine, segment, &file->active);
    if (segment->exit == GP_EXIT_CONDITION &&
        segment->edges[0].segment != segment->edges[1].segment) {
        split_in_two(machine, segment);
        return;
    }
    GP_EACH_ACTIVE (lane, file) {
        state->edges[lane] = edge_for(segment, gp_lane_value(file, segment->selector, lane).bits);
        note_taken(state->edges[lane]);
    }
    gp_lanes rest;
    gp_lanes group;
    gp_lanes_copy(&rest, &file->active);
    while (rest.count > 0 && send(machine, take_group(state, &rest, &group), &group))
        continue;
}

/* Past a fault, the sanitizer follows the selector's bits. */
static bool check_selector(gp_machine *machine, const gp_segment *segment)
{
    const gp_registers *file = &machine->registers;
    GP_EACH_ACTIVE (lane, file) {
        machine->lane = file->first_lane + lane;
        gp_value selector = gp_lane_value(file, segment->selector, lane);
        if (gp_require_exact(machine, segment->origin, selector, "decides a branch"))
            continue;
        if (machine->stop != GP_RUNNING)
            return false;
        machine->has_strayed = true;
    }
    return true;
}

/* The edge that all active lanes take, or NULL if their selectors differ. */
static inline const gp_edge *common_edge(const gp_registers *file, const gp_segment *segment)
{
    const gp_register *selector = &file->cells[segment->selector];
    if (!selector->is_varying)
        return edge_for(segment, selector->bits);
    uint32_t high;
    gp_plane_range range = file->tools->range(selector->row->low, &file->span);
    if (range.least != range.greatest || !gp_common_high(file, segment->selector, &high))
        return NULL;
    return edge_for(segment, (uint64_t)high << 32 | range.least);
}

GP_ALWAYS_INLINE uint32_t branch(gp_machine *machine, const gp_segment *segment, uint32_t number)
{
    const gp_registers *file = &machine->registers;
    const gp_edge *edge = segment->edges;
    if (!open_construct(machine, segment, number))
        return GP_NO_SEGMENT;
    if (segment->exit != GP_EXIT_JUMP) {
        if (gp_is_tagged(file, segment->selector) && !check_selector(machine, segment))
            return GP_NO_SEGMENT;
        edge = common_edge(file, segment);
        if (!edge) {
            split(machine, segment);
            return GP_NO_SEGMENT;
        }
    }
    note_taken(edge);
    return take(machine, edge, &file->active) ? go_to(machine, edge->segment) : GP_NO_SEGMENT;
}

static uint32_t call(gp_machine *machine, const gp_segment *segment, uint32_t number)
{
    scheduler *state = machine->scheduler;
    if (state->call_count == machine->kernel->function_count) {
        gp_choose_first_lane(machine, &machine->registers.active);
        gp_stop_at(machine, GP_OUTCOME_INVALID, segment->origin,
                   "a function calls itself, which Vulkan forbids");
        return GP_NO_SEGMENT;
    }
    if (!enter(machine, (gp_construct){GP_FRAME_CALL, number, number + 1}))
        return GP_NO_SEGMENT;
    gp_note_activity(machine);
    return segment->callee;
}

static uint32_t leave_function(gp_machine *machine)
{
    const scheduler *state = machine->scheduler;
    frame *ending = &state->frames[state->calls[state->call_count - 1]];
    if (!pass_end(machine, ending))
        return GP_NO_SEGMENT;
    gp_note_activity(machine);
    return ending->construct.end;
}

GP_ALWAYS_INLINE uint32_t leave_segment(gp_machine *machine, const gp_segment *segment,
                                        uint32_t number)
{
    switch (segment->exit) {
    case GP_EXIT_CALL:
        return call(machine, segment, number);
    case GP_EXIT_RETURN:
        return leave_function(machine);
    case GP_EXIT_UNREACHABLE:
        gp_choose_first_lane(machine, &machine->registers.active);
        if (!machine->has_strayed)
            gp_fault_at(machine, GP_FAULT_UNDEFINED_BEHAVIOUR, segment->origin,
                        "OpUnreachable was reached");
        machine->has_strayed = true;
        return GP_NO_SEGMENT;
    case GP_EXIT_END:
        return GP_NO_SEGMENT;
    default:
        return branch(machine, segment, number);
    }
}

GP_ALWAYS_INLINE uint32_t finish_segment(gp_machine *machine, const gp_segment *segment,
                                         uint32_t number)
{
    uint32_t lane_count = machine->registers.active.count;
    if (machine->kernel->segment_runs)
        machine->kernel->segment_runs[number] += lane_count;
    machine->steps += (uint64_t)segment->steps * lane_count;
    if (machine->steps >= machine->next_poll && !gp_watchdog_poll(machine, segment->origin))
        return GP_NO_SEGMENT;
    number = leave_segment(machine, segment, number);
    return number == GP_NO_SEGMENT && machine->stop == GP_RUNNING ? gp_resume(machine) : number;
}

uint32_t gp_finish_segment(gp_machine *machine, uint32_t number)
{
    return finish_segment(machine, &machine->kernel->segments[number], number);
}

void gp_begin_batch(gp_machine *machine, uint32_t first_lane, uint32_t lane_count)
{
    gp_registers_begin(&machine->registers, first_lane, lane_count);
    gp_watchdog_restart(machine);
    gp_note_activity(machine);
}

bool gp_run_batch(gp_machine *machine, uint32_t first_lane, uint32_t lane_count)
{
    const gp_segment *segments = machine->kernel->segments;
    gp_begin_batch(machine, first_lane, lane_count);
    for (uint32_t number = GP_START_SEGMENT; number != GP_NO_SEGMENT;) {
        if (!run_code(machine, &segments[number]))
            return false;
        number = finish_segment(machine, &segments[number], number);
    }
    return machine->stop == GP_RUNNING;
}
