/* Loads, stores and copies, of an invocation's own cells and of shared memory. */
#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

#include "job/resource.h"
#include "reference/check/diagnosis.h"
#include "reference/check/races.h"
#include "reference/instructions/instructions.h"
#include "reference/run/shared.h"
#include "spirv/decorations.h"
#include "spirv/matrices.h"
#include "spirv/types.h"

enum {
    PADDING_BYTES_PER_STEP = 64,
    MOST_LISTED_SCALARS = 64,
    FARTHEST_USE = 64, /* in instructions */
};

/* ---- An invocation's own cells ---- */

/* The first of the cells that a pointer names. Only an invalid module can make one that strays. */
static bool find_cells(gp_machine *machine, const gp_code *code, gp_cell *first)
{
    gp_value pointer = gp_get(machine, code->a);
    *first = (gp_cell)pointer.bits;
    if (!gp_require_exact(machine, code->origin, pointer, "is used as a pointer"))
        return false;
    return pointer.bits <= machine->kernel->cell_count - code->count ||
           gp_stop_at(machine, GP_OUTCOME_INVALID, code->origin, "a pointer points at no variable");
}

/* The same for all active lanes at once; false, having done nothing, unless they plainly agree. */
static inline bool find_common_cells(const gp_registers *file, const gp_code *code, gp_cell *first)
{
    const gp_register *pointer = &file->cells[code->a];
    uint64_t bits = pointer->bits;
    if (pointer->is_varying) {
        uint32_t high;
        gp_plane_range range = file->tools->range(pointer->row->low, &file->span);
        if (range.least != range.greatest || !gp_common_high(file, code->a, &high))
            return false;
        bits = (uint64_t)high << 32 | range.least;
    }
    *first = (gp_cell)bits;
    return !gp_is_tagged(file, code->a) && bits <= file->cell_count - code->count;
}

static bool run_load_cells(gp_machine *machine, const gp_code *code)
{
    gp_cell first;
    if (!find_cells(machine, code, &first))
        return false;
    for (uint32_t i = 0; i < code->count; i++) {
        gp_value value = gp_get(machine, first + i);
        if (value.tag && machine->log)
            value.tag =
                gp_note_read(machine, code->origin, value.tag, (gp_element){NULL, first + i});
        gp_set(machine, code->b + i, value);
    }
    return machine->stop == GP_RUNNING;
}

/* Only a value with the kind and reason of this tag needs gp_note_read. */
#define UNINITIALISED gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_UNINITIALISED, 0)

static bool is_uninitialised(const gp_registers *file, gp_cell cell)
{
    const gp_register *from = &file->cells[cell];
    if (!from->is_varying)
        return (from->tag ^ UNINITIALISED) <= GP_ORIGIN_MAX;
    return from->row->has_tags &&
           file->tools->has_reason(gp_row_tags(file, from->row), UNINITIALISED, &file->span);
}

/* The sanitizer notes each read of an uninitialised value. */
static bool note_reads(gp_machine *machine, const gp_code *code, gp_cell first)
{
    gp_registers *file = &machine->registers;
    bool needs_notes = false;
    for (uint32_t i = 0; i < code->count; i++)
        needs_notes |= is_uninitialised(file, first + i);
    if (!needs_notes)
        return true;
    return (gp_are_uniform(file, first, code->count) ? gp_run_once : gp_run_each_lane)(machine,
                                                                                       code);
}

static bool run_load_common_cells(gp_machine *machine, const gp_code *code)
{
    gp_cell first;
    if (!find_common_cells(&machine->registers, code, &first))
        return gp_run_each_lane(machine, code);
    gp_copy_cells(&machine->registers, code->b, first, code->count);
    return !machine->log || note_reads(machine, code, first);
}

/* The sanitizer's commonest instruction: a load of one cell through a fixed pointer. */
static bool run_load_scalar(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    gp_cell cell = (gp_cell)file->cells[code->a].bits;
    const gp_register *value = &file->cells[cell];
    gp_assign_register(file, code->b, value);
    return !(value->is_varying ? value->row->has_tags : value->tag) ||
           note_reads(machine, code, cell);
}

static bool run_store_cells(gp_machine *machine, const gp_code *code)
{
    gp_cell first;
    if (!find_cells(machine, code, &first))
        return false;
    for (uint32_t i = 0; i < code->count; i++)
        gp_set(machine, first + i, gp_get(machine, code->b + i));
    return true;
}

static bool run_store_common_cells(gp_machine *machine, const gp_code *code)
{
    gp_registers *file = &machine->registers;
    gp_cell first;
    if (!find_common_cells(file, code, &first))
        return gp_run_each_lane(machine, code);
    /* Unless it is known to be of this function, the variable may be a caller's. */
    gp_lifetime exclusive = file->exclusive;
    if (exclusive == GP_LIVES_IN_CALL && !code->detail)
        file->exclusive = GP_LIVES_IN_BLOCK;
    gp_copy_cells(file, first, code->b, code->count);
    file->exclusive = exclusive;
    return true;
}

/* Inlining leaves a store of a NonWritable variable's own initializer, which changes nothing. */
static bool run_idle_store(gp_machine *machine, const gp_code *code)
{
    gp_cell first;
    if (!find_cells(machine, code, &first))
        return false;
    for (uint32_t i = 0; i < code->count; i++) {
        gp_value old = gp_get(machine, first + i);
        gp_value stored = gp_get(machine, code->b + i);
        if (old.bits != stored.bits || old.tag != stored.tag)
            return gp_fault_at(machine, GP_FAULT_FORBIDDEN_ACCESS, code->origin,
                               "write to memory that is NonWritable");
    }
    return true;
}

/* ---- Shared memory ---- */

typedef struct {
    uint32_t offset;
    uint8_t size;
    bool is_bool;
} listed_scalar;

typedef struct {
    const gp_layout *layout;
    gp_request request;
    const listed_scalar *scalars; /* one for each cell, unless there are many */
    bool is_dense;                /* they leave no gaps, and fill a power of two */
} shared_access;

/* A walk over the scalars of one value in shared memory. */
typedef struct {
    gp_machine *machine;
    gp_location location;
    gp_cell next, end;
    bool is_write;
} transfer;

static inline bool transfer_scalar(transfer *walk, const gp_layout *layout, uint64_t offset)
{
    gp_cell cell = walk->next++;
    walk->location.offset = offset;
    walk->location.size = (unsigned)layout->size;
    if (walk->is_write)
        return gp_shared_write(walk->machine, &walk->location, gp_get(walk->machine, cell));
    gp_value value;
    if (!gp_shared_read(walk->machine, &walk->location, &value))
        return false;
    if (layout->kind == GP_LAYOUT_BOOL)
        value.bits &= 1;
    gp_set(walk->machine, cell, value);
    return true;
}

static bool transfer_value(transfer *walk, const gp_layout *layout, uint64_t offset)
{
    if (walk->next == walk->end)
        return true;
    if (layout->kind <= GP_LAYOUT_POINTER)
        return transfer_scalar(walk, layout, offset);
    if (layout->count == 0) {
        walk->next++;
        return true;
    }
    for (uint64_t i = 0; i < layout->count && walk->next < walk->end; i++) {
        bool moved = layout->kind == GP_LAYOUT_STRUCT
                         ? transfer_value(walk, layout->members[i].layout,
                                          offset + layout->members[i].offset)
                         : transfer_value(walk, layout->element, offset + i * layout->stride);
        if (!moved)
            return false;
    }
    return true;
}

static bool run_shared_access(gp_machine *machine, const gp_code *code)
{
    const shared_access *access = code->detail;
    transfer walk = {machine, .next = code->b, .end = code->b + code->count};
    walk.is_write = access->request.is_write;
    gp_reach reach = gp_shared_locate(machine, code->origin, gp_get(machine, code->a),
                                      &access->request, &walk.location);
    if (reach == GP_REACH_INSIDE)
        return transfer_value(&walk, access->layout, walk.location.offset);

    for (gp_cell cell = walk.next; !walk.is_write && cell < walk.end; cell++)
        gp_set(machine, cell, gp_value_outside(machine, reach, code->origin));
    return reach != GP_REACH_STOPPED;
}

static bool screen(gp_machine *machine, const gp_code *code, const gp_batch_location *where)
{
    const shared_access *access = code->detail;
    const gp_object *object = where->object;
    if (!object->is_contested || !gp_batch_meets(where, access->request.size, object->writable))
        return true;
    gp_screened_access screened = {where->object,
                                   where->view->memory_class,
                                   access->request.is_write,
                                   (unsigned)access->request.size,
                                   where->start,
                                   where->offsets,
                                   where->range};
    if (access->is_dense)
        return gp_screen_batch(machine, &screened);
    for (uint32_t i = 0; i < code->count; i++) {
        screened.start = where->start + access->scalars[i].offset;
        screened.size = access->scalars[i].size;
        if (!gp_screen_batch(machine, &screened))
            return false;
    }
    return true;
}

static gp_location location_in(const gp_batch_location *where, const gp_code *code,
                               listed_scalar scalar, uint32_t lane)
{
    return (gp_location){where->view, where->object,
                         where->start + where->offsets[lane] + scalar.offset, scalar.size,
                         code->origin};
}

static gp_value read_lane(gp_machine *machine, const gp_code *code, const gp_batch_location *where,
                          listed_scalar scalar, uint32_t lane)
{
    gp_location location = location_in(where, code, scalar, lane);
    gp_value value = gp_object_read(&machine->arith, location.object, location.offset, scalar.size);
    if (value.tag && machine->log) {
        machine->lane = machine->registers.first_lane + lane;
        value.tag = gp_note_read(machine, code->origin, value.tag, gp_element_at(&location));
    }
    value.bits &= scalar.is_bool ? 1 : UINT64_MAX;
    return value;
}

static gp_gather gather_of(const gp_registers *file, const gp_batch_location *where,
                           listed_scalar scalar)
{
    return (gp_gather){where->start + scalar.offset, scalar.size, where->offsets, file->list,
                       file->active.count};
}

static void load_scalar(gp_machine *machine, const gp_code *code, const gp_batch_location *where,
                        uint32_t index)
{
    gp_registers *file = &machine->registers;
    listed_scalar scalar = ((const shared_access *)code->detail)->scalars[index];
    if (where->range.least == where->range.greatest) {
        gp_assign_value(file, code->b + index,
                        read_lane(machine, code, where, scalar, file->list[0]));
        return;
    }
    gp_row *row = gp_row_create(file);
    gp_gather gather = gather_of(file, where, scalar);
    bool is_done = scalar.size <= sizeof *row->low && !scalar.is_bool;
    if (is_done && gp_object_gather(where->object, &gather, row->low))
        is_done = gp_object_gather_tags(where->object, &gather, gp_row_use_tags(file, row)) &&
                  !(machine->log &&
                    file->tools->has_reason(gp_row_tags(file, row), UNINITIALISED, &file->span));
    if (!is_done)
        GP_EACH_ACTIVE (lane, file)
            gp_row_set(file, row, lane, read_lane(machine, code, where, scalar, lane));
    gp_assign_row(file, code->b + index, row);
}

static bool store_scalar(gp_machine *machine, const gp_code *code, const gp_batch_location *where,
                         uint32_t index)
{
    gp_registers *file = &machine->registers;
    listed_scalar scalar = ((const shared_access *)code->detail)->scalars[index];
    gp_cell cell = code->b + index;
    if (scalar.size > sizeof(uint32_t) || machine->kernel->trace || gp_is_tagged(file, cell)) {
        GP_EACH_ACTIVE (lane, file) {
            machine->lane = file->first_lane + lane;
            gp_location location = location_in(where, code, scalar, lane);
            if (!gp_shared_put(machine, &location, gp_lane_value(file, cell, lane)))
                return false;
        }
        return true;
    }
    gp_gather gather = gather_of(file, where, scalar);
    machine->changes += gp_object_scatter(where->object, &gather, gp_low_plane(file, cell, 2));
    size_t object = (size_t)(where->object - machine->objects);
    if (machine->written && object < machine->job->resource_count)
        GP_EACH_ACTIVE (lane, file)
            memset(machine->written[object] + gather.start + where->offsets[lane], true,
                   scalar.size);
    return true;
}

static bool run_shared_accesses(gp_machine *machine, const gp_code *code)
{
    const shared_access *access = code->detail;
    gp_batch_location where;
    if (!gp_shared_locate_batch(machine, code->a, &access->request, &where))
        return gp_run_each_lane(machine, code);
    if (!screen(machine, code, &where))
        return false;
    for (uint32_t i = 0; i < code->count; i++) {
        if (!access->request.is_write)
            load_scalar(machine, code, &where, i);
        else if (!store_scalar(machine, code, &where, i))
            return false;
    }
    return machine->stop == GP_RUNNING;
}

/* Appends a layout's scalars to a list with room for `*room` more. False if they do not fit. */
static bool list_scalars(const gp_layout *layout, uint64_t offset, listed_scalar **next,
                         uint32_t *room)
{
    if (layout->kind <= GP_LAYOUT_POINTER && *room > 0 && offset <= UINT32_MAX) {
        *(*next)++ = (listed_scalar){(uint32_t)offset, (uint8_t)layout->size,
                                     layout->kind == GP_LAYOUT_BOOL};
        --*room;
        return true;
    }
    for (uint64_t i = 0; i < layout->count; i++) {
        bool fits = layout->members
                        ? list_scalars(layout->members[i].layout,
                                       offset + layout->members[i].offset, next, room)
                        : list_scalars(layout->element, offset + i * layout->stride, next, room);
        if (!fits)
            return false;
    }
    return layout->count > 0;
}

static void prepare_batch_access(gp_decoder *decoder, shared_access *access, gp_code *code)
{
    uint32_t room = code->count;
    listed_scalar *scalars =
        room <= MOST_LISTED_SCALARS ? gp_decode_alloc(decoder, room, sizeof *scalars) : NULL;
    listed_scalar *next = scalars;
    if (!scalars || !list_scalars(access->layout, 0, &next, &room) || room > 0)
        return;
    uint64_t filled = 0;
    for (uint32_t i = 0; i < code->count && scalars[i].offset == filled; i++)
        filled += scalars[i].size;
    access->scalars = scalars;
    access->is_dense = filled == access->request.size && (filled & (filled - 1)) == 0;
    code->run_batch = run_shared_accesses;
}

/* A store of a whole struct or array may also write the padding inside it. */
static bool run_padding_store(gp_machine *machine, const gp_code *code)
{
    const shared_access *access = code->detail;
    gp_value anything = {0, gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_PADDING, code->origin)};
    gp_location location;
    gp_reach reach = gp_shared_locate(machine, code->origin, gp_get(machine, code->a),
                                      &access->request, &location);
    if (reach != GP_REACH_INSIDE)
        return reach != GP_REACH_STOPPED;
    uint64_t end = location.offset + access->layout->size;
    location.size = (location.offset | end) % 4 == 0 ? 4 : 1;
    machine->steps += access->layout->size / PADDING_BYTES_PER_STEP;
    for (; location.offset < end; location.offset += location.size)
        if (!gp_shared_write(machine, &location, anything))
            return false;
    return true;
}

static bool has_padding(const gp_layout *layout)
{
    if (layout->element)
        return layout->size > layout->count * layout->element->size || has_padding(layout->element);
    uint64_t filled = 0;
    for (uint64_t i = 0; layout->members && i < layout->count; i++) {
        if (has_padding(layout->members[i].layout))
            return true;
        filled += layout->members[i].layout->size;
    }
    return layout->members && filled < layout->size;
}

/* What the memory operands of an instruction say. */
typedef struct {
    uint32_t alignment;
    gp_access_operands reading, writing;
    uint32_t word_count;
} memory_operands;

static memory_operands read_memory_operands(gp_decoder *decoder, const gp_inst *inst,
                                            uint32_t first)
{
    uint32_t mask = gp_operand(inst, first);
    uint32_t next = first + 1;
    memory_operands read = {0};
    read.reading.is_non_private = read.writing.is_non_private =
        mask & SpvMemoryAccessNonPrivatePointerMask;
    if (mask & SpvMemoryAccessAlignedMask)
        read.alignment = gp_operand(inst, next++);
    if (mask & SpvMemoryAccessMakePointerAvailableMask)
        read.writing.made_coherent = gp_decode_scope(decoder, gp_operand(inst, next++));
    if (mask & SpvMemoryAccessMakePointerVisibleMask)
        read.reading.made_coherent = gp_decode_scope(decoder, gp_operand(inst, next++));
    read.word_count = next - first;
    return read;
}

void gp_note_access(gp_decoder *decoder, const gp_inst *inst)
{
    if ((inst->op != SpvOpLoad && inst->op != SpvOpStore) || !gp_excuses_glslang(decoder))
        return;
    uint64_t member = gp_facts(decoder, gp_operand(inst, 0))->member;
    memory_operands given = read_memory_operands(decoder, inst, inst->op == SpvOpStore ? 2 : 1);
    if (!member || !given.reading.is_non_private)
        return;
    uint64_t *scope = gp_decode_keep(
        decoder, gp_map_insert(&decoder->coherent_members, &member, sizeof member, NULL));
    if (scope)
        *scope = GP_MAX(given.reading.made_coherent, given.writing.made_coherent);
}

/* One load or store: between what `pointer` points at and the `count` cells from `cell` on. */
typedef struct {
    uint32_t pointer;
    gp_cell cell;
    uint32_t count;
    bool is_write;
    memory_operands operands;
} movement;

static void emit_in_cells(gp_decoder *decoder, const movement *move, gp_code code)
{
    const gp_decoded_id *facts = gp_facts(decoder, move->pointer);
    if (!facts->is_fixed && move->is_write) {
        code.run = run_store_cells;
        code.run_batch = run_store_common_cells;
        code.detail =
            facts->root && gp_def(decoder->module, facts->root)->op == SpvOpVariable ? facts : NULL;
        gp_lower_code(decoder, code);
    } else if (!move->is_write && (!facts->is_fixed || decoder->kernel->sanitizer)) {
        code.run = run_load_cells;
        code.run_batch =
            facts->is_fixed && code.count == 1 ? run_load_scalar : run_load_common_cells;
        gp_lower_code(decoder, code);
    } else if (move->is_write) {
        gp_lower_copy(decoder, facts->target, move->cell, move->count);
    } else {
        gp_lower_copy(decoder, move->cell, facts->target, move->count);
    }
    if (!move->is_write && (!facts->is_fixed || gp_is_reassigned(decoder, move->pointer)))
        gp_lower_path_join(decoder, gp_pointee_type(decoder, move->pointer), move->cell);
}

/* Only the job says where a buffer's range starts, so the check waits for the run. */
static bool run_alignment_check(gp_machine *machine, const gp_code *code)
{
    const shared_access *access = code->detail;
    gp_location location;
    gp_reach reach = gp_shared_locate(machine, code->origin, gp_get(machine, code->a),
                                      &access->request, &location);
    if (reach != GP_REACH_INSIDE || location.offset % access->request.alignment == 0)
        return reach != GP_REACH_STOPPED;
    return gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, code->origin,
                      "an access may not be aligned to %u bytes, as it promises",
                      access->request.alignment);
}

static void emit_strict_checks(gp_decoder *decoder, const shared_access *access, gp_code code)
{
    gp_layout_kind kind = access->layout->kind;
    code.run_batch = NULL;
    code.run = run_alignment_check;
    if (access->request.alignment > 1 && !access->request.address_view)
        gp_lower_code(decoder, code);
    code.run = run_padding_store;
    if (access->request.is_write && (kind == GP_LAYOUT_STRUCT || kind == GP_LAYOUT_ARRAY) &&
        has_padding(access->layout))
        gp_lower_code(decoder, code);
}

/* Gives `code` its handlers, and returns its details; NULL on failure. */
static shared_access *prepare_shared_access(gp_decoder *decoder, const movement *move,
                                            const gp_layout *layout, gp_code *code)
{
    shared_access *access = gp_decode_alloc(decoder, 1, sizeof *access);
    if (!access || !layout)
        return NULL;
    const memory_operands *operands = &move->operands;
    access->layout = layout;
    access->request = (gp_request){
        .size = layout->size,
        .type = layout->type,
        .alignment = GP_MAX(operands->alignment, 1),
        .address_view = gp_address_view(decoder, move->pointer),
        .is_write = move->is_write,
        .coherence = gp_decode_coherence(decoder, move->pointer, move->is_write,
                                         move->is_write ? operands->writing : operands->reading),
    };
    if (move->is_write)
        gp_note_written(decoder, move->pointer);
    code->run = run_shared_access;
    code->detail = access;
    prepare_batch_access(decoder, access, code);
    return access;
}

static void emit_in_bytes(gp_decoder *decoder, const movement *move, gp_code code)
{
    const shared_access *access =
        prepare_shared_access(decoder, move, gp_pointee_layout(decoder, move->pointer), &code);
    if (!access)
        return;
    if (move->is_write)
        code.b = gp_lower_exposure(decoder, access->layout->type, code.b);
    if (decoder->kernel->is_strict)
        emit_strict_checks(decoder, access, code);
    gp_lower_code(decoder, code);
}

gp_code gp_decode_element_transfer(gp_decoder *decoder, const gp_inst *inst,
                                   uint32_t first_memory_operand, uint32_t type)
{
    movement move = {gp_operand(inst, 0), .count = 1, .is_write = inst->id == 0,
                     .operands = read_memory_operands(decoder, inst, first_memory_operand)};
    move.operands.alignment = 1;
    gp_check_promises(decoder, move.pointer, move.is_write ? GP_USE_WRITE : GP_USE_READ);
    gp_code code = {
        .count = 1, .result_count = !move.is_write, .origin = gp_decode_origin(decoder)};
    shared_access *access =
        prepare_shared_access(decoder, &move, gp_decode_layout(decoder, type), &code);
    if (access)
        access->request.is_unchecked =
            !gp_job_requires_feature(decoder->job, "cooperativeMatrixRobustBufferAccess");
    return code;
}

static void emit_movement(gp_decoder *decoder, movement move)
{
    uint32_t type = gp_pointee_type(decoder, move.pointer);
    bool is_relaxed = gp_facts(decoder, move.pointer)->possible & GP_RELAXED;
    bool is_in_cells = gp_points_at_cells(decoder, move.pointer);
    gp_code code = {
        .a = gp_decode_cell(decoder, move.pointer, 1), .b = move.cell, .count = move.count};
    code.result = move.cell;
    code.result_count = move.is_write ? 0 : move.count;
    if (!gp_decode_check(decoder, type != 0 && gp_facts(decoder, type)->count == move.count))
        return;
    if (is_in_cells && move.is_write &&
        gp_facts(decoder, move.pointer)->qualifiers & GP_NON_WRITABLE) {
        code.run = run_idle_store;
        gp_lower_code(decoder, code);
        return;
    }
    gp_check_promises(decoder, move.pointer, move.is_write ? GP_USE_WRITE : GP_USE_READ);
    if (is_relaxed && move.is_write)
        code.b = move.cell = gp_lower_relaxed_copy(decoder, type, move.cell);

    if (is_in_cells)
        emit_in_cells(decoder, &move, code);
    else
        emit_in_bytes(decoder, &move, code);
    if (is_relaxed && !move.is_write)
        gp_lower_relaxing(decoder, type, move.cell);
}

void gp_lower_store(gp_decoder *decoder, uint32_t pointer, gp_cell from, uint32_t count)
{
    emit_movement(decoder, (movement){pointer, from, count, .is_write = true});
}

/* An image or a sampler is the pointer that it was loaded through. */
static void decode_descriptor_load(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t pointer = gp_operand(inst, 0);
    if (gp_facts(decoder, pointer)->is_descriptor_array)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "OpLoad of a whole array of descriptors");
    gp_lower_copy(decoder, gp_decode_cell(decoder, inst->id, 1),
                  gp_decode_cell(decoder, pointer, 1), 1);
    gp_inherit_descriptor(decoder, inst->id, pointer);
}

/* Whether the instruction may write to a variable. */
static bool may_write(gp_decoder *decoder, const gp_inst *inst, uint32_t variable)
{
    if (inst->op == SpvOpStore || inst->op == SpvOpCopyMemory) {
        uint32_t root = gp_facts(decoder, gp_operand(inst, 0))->root;
        return root == variable || gp_def(decoder->module, root)->op != SpvOpVariable;
    }
    uint32_t glsl = gp_inst_glsl(decoder->module, inst);
    return inst->op == SpvOpFunctionCall || gp_inst_callback(inst) || glsl == GLSLstd450Modf ||
           glsl == GLSLstd450Frexp;
}

/* Whether all uses of a load come soon after it, before anything can write to its variable. */
static bool is_used_before_writes(gp_decoder *decoder, const gp_inst *load, uint32_t variable)
{
    uint32_t last = load->position;
    for (const gp_use *use = gp_uses_of(&decoder->uses, load->id).first; use; use = use->next) {
        if (use->inst->op == SpvOpPhi || use->inst->position - load->position > FARTHEST_USE)
            return false;
        last = GP_MAX(last, use->inst->position);
    }
    for (const gp_inst *inst = load; inst->position < last; inst = inst->next)
        if (gp_op_is_terminator(inst->op) || may_write(decoder, inst, variable))
            return false;
    return true;
}

/* Most loads of a variable need no code: their users can read its cells. */
static bool can_share_cells(gp_decoder *decoder, const gp_inst *load)
{
    uint32_t pointer = gp_operand(load, 0);
    const gp_decoded_id *from = gp_facts(decoder, pointer);
    const gp_decoded_id *type = gp_facts(decoder, load->type);
    if (!from->is_fixed || from->possible || type->inner_qualifiers ||
        load->type != gp_pointee_type(decoder, pointer) ||
        gp_is_decorated(decoder->module, load->id))
        return false;
    const gp_block *initialised = gp_facts(decoder, from->root)->first_stored;
    bool may_be_unset = !initialised || !gp_block_dominates(initialised, decoder->block);
    bool is_changed = decoder->kernel->sanitizer
                          ? may_be_unset
                          : decoder->kernel->is_strict && type->holds_floats &&
                                gp_is_reassigned(decoder, pointer);
    return !is_changed && is_used_before_writes(decoder, load, from->root);
}

static void decode_load(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t pointer = gp_operand(inst, 0);
    const gp_module *module = decoder->module;
    gp_decoded_id result = *gp_facts(decoder, inst->id);
    if (gp_type_storage(module, gp_type_of(module, pointer)) == SpvStorageClassUniformConstant ||
        gp_facts(decoder, pointer)->is_descriptor_array)
        decode_descriptor_load(decoder, inst);
    else if (can_share_cells(decoder, inst))
        gp_decode_share(decoder, inst->id, gp_facts(decoder, pointer)->target, true);
    else
        emit_movement(decoder, (movement){pointer, result.cell, result.count, false,
                                          read_memory_operands(decoder, inst, 1)});
}

static void decode_store(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t count = gp_facts(decoder, gp_operand(inst, 1))->count;
    gp_cell from = gp_decode_cell(decoder, gp_operand(inst, 1), count);
    const gp_inst *target = gp_def(decoder->module, gp_operand(inst, 0));
    gp_decoded_id *facts = gp_facts(decoder, target->id);
    if (target->op == SpvOpVariable && target->section == GP_SECTION_FUNCTIONS &&
        !facts->first_stored)
        facts->first_stored = decoder->block;
    emit_movement(decoder, (movement){gp_operand(inst, 0), from, count, true,
                                      read_memory_operands(decoder, inst, 2)});
}

/* A second set of memory operands is the source's; a single set is for both. */
static void decode_copy_memory(gp_decoder *decoder, const gp_inst *inst)
{
    memory_operands target = read_memory_operands(decoder, inst, 2);
    uint32_t second = 2 + target.word_count;
    memory_operands source =
        second < inst->count ? read_memory_operands(decoder, inst, second) : target;

    uint32_t count = gp_facts(decoder, gp_pointee_type(decoder, gp_operand(inst, 0)))->count;
    gp_cell between = gp_decode_reserve(decoder, count, GP_LIVES_IN_BLOCK);
    emit_movement(decoder, (movement){gp_operand(inst, 1), between, count, false, source});
    gp_lower_relaxing_members(decoder, gp_pointee_type(decoder, gp_operand(inst, 1)), between);
    emit_movement(decoder, (movement){gp_operand(inst, 0), between, count, true, target});
}

const gp_decode_rule gp_access_rules[] = {
    {SpvOpLoad, decode_load},
    {SpvOpStore, decode_store},
    {SpvOpCopyMemory, decode_copy_memory},
    {SpvOpNop, NULL},
};
