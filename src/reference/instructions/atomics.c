/* Atomic instructions. races.c decides when their order matters. */
#include <string.h>

#include "reference/instructions/instructions.h"
#include "reference/ops/table.h"
#include "reference/run/shared.h"

typedef enum {
    LOAD,
    STORE,
    EXCHANGE,
    COMPARE_EXCHANGE,
    COMBINE,
    COMBINE_WITH_ONE
} atomic_form;

typedef struct {
    atomic_form form;
    gp_operation combination; /* without an `op` unless it combines */
    const void *kind;         /* see gp_atomic_kind */
    gp_shape shape;
    gp_semantics semantics, unequal_semantics;
    gp_request request;
    gp_cell comparator;
    uint64_t site;
} atomic;

/* Their addresses stand for the kinds of write that have no combiner. */
static const char exchange_kind, compare_exchange_kind;

static gp_value compare_exchange(gp_machine *machine, gp_value old, gp_value comparator,
                                 gp_value operand)
{
    gp_tag doubt = gp_tag_blame(&machine->arith, gp_tag_worse(old.tag, comparator.tag));
    gp_value is_equal = {old.bits == comparator.bits, doubt};
    return gp_value_select(&machine->arith, is_equal, operand, old);
}

/* Computes the value to leave behind, and says in `access` what kind of write that is. */
static gp_value apply(gp_machine *machine, const gp_code *code, gp_value old,
                      gp_atomic_access *access)
{
    const atomic *how = code->detail;
    gp_value operand = how->form == COMBINE_WITH_ONE ? (gp_value){1, 0} : gp_get(machine, code->b);
    access->kind.operation = how->kind;
    if (how->form == LOAD)
        return old;
    if (how->combination.op)
        return gp_combine(&machine->arith, &how->combination, old, operand);

    /* Exchanges commute only if they are the same. */
    access->kind.value = operand.bits;
    access->kind.doubt = gp_tag_is_exact(operand.tag) ? 0 : operand.tag;
    if (how->form != COMPARE_EXCHANGE)
        return operand;
    access->kind.comparator = gp_get(machine, how->comparator).bits;
    if (old.bits != access->kind.comparator)
        access->event = (gp_atomic_event){&how->unequal_semantics, true, false};
    return compare_exchange(machine, old, gp_get(machine, how->comparator), operand);
}

static gp_value in_some_order(gp_value value, uint32_t origin)
{
    if (gp_tag_kind(value.tag) != GP_VALUE_UNDEFINED)
        value.tag = gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_ATOMIC_ORDER, origin);
    return value;
}

static bool run_inside(gp_machine *machine, const gp_code *code, const gp_location *location,
                       gp_value *old)
{
    const atomic *how = code->detail;
    gp_atomic_access access = {{&how->semantics, how->form != STORE, how->form != LOAD},
                               .site = how->site};
    machine->has_read_atomic |= how->site && location->object->is_contested;
    *old = gp_object_read(&machine->arith, location->object, location->offset, location->size);
    if (old->tag && machine->log)
        old->tag = gp_note_read(machine, code->origin, old->tag, gp_element_at(location));
    gp_value left = apply(machine, code, *old, &access);
    access.changes_value = how->form != LOAD && (left.bits != old->bits || left.tag || old->tag);

    bool order_matters = false;
    if (location->object->is_contested &&
        !gp_races_atomic(machine, location, &access, &order_matters))
        return false;
    if (how->site & machine->kernel->contended_sites)
        *old = in_some_order(*old, code->origin);
    if (how->form == LOAD)
        return !location->object->users || gp_aliasing_check(machine, location, false);
    return gp_shared_put(machine, location,
                         order_matters ? in_some_order(left, code->origin) : left);
}

static bool run_atomic(gp_machine *machine, const gp_code *code)
{
    const atomic *how = code->detail;
    gp_location location = {.size = how->shape.width / 8U};
    gp_reach reach =
        gp_shared_locate(machine, code->origin, gp_get(machine, code->a), &how->request, &location);
    /* Even robustBufferAccess2 leaves open what an atomic outside its buffer returns. */
    gp_value old = gp_value_outside(machine, GP_REACH_ANYTHING, code->origin);
    if (reach == GP_REACH_STOPPED ||
        (reach == GP_REACH_INSIDE && !run_inside(machine, code, &location, &old)))
        return false;
    if (how->form != STORE)
        gp_set(machine, code->result, old);
    return true;
}

static bool run_in_order(gp_machine *machine, const gp_code *code)
{
    const gp_registers *file = &machine->registers;
    if (machine->device.order_seed == 0)
        return gp_run_each_lane(machine, code);
    uint16_t lanes[GP_MAX_LANES];
    memcpy(lanes, file->list, file->active.count * sizeof *lanes);
    for (uint32_t left = file->active.count; left > 0; left--) {
        uint16_t *chosen = &lanes[gp_random_below(&machine->random, left)];
        if (!gp_run_lane(machine, code, *chosen))
            return false;
        *chosen = lanes[left - 1];
    }
    return true;
}

/* Leaves the old values in `olds`. Threads take turns by the batch, which moves few cache lines. */
static void combine_words(gp_machine *machine, const gp_code *code, const gp_batch_location *where,
                          uint32_t *olds)
{
    const atomic *how = code->detail;
    gp_registers *file = &machine->registers;
    gp_int_function *combine = how->combination.op->integer;
    const uint32_t *operands = how->form == COMBINE ? gp_low_plane(file, code->b, 2) : NULL;
    bool is_shared = gp_is_shared_by_threads(machine, where->object);
    if (is_shared)
        pthread_mutex_lock(machine->atomics_lock);
    uint32_t changes = 0;
    GP_EACH_ACTIVE (lane, file) {
        uint8_t *bytes = where->object->bytes + where->start + where->offsets[lane];
        memcpy(&olds[lane], bytes, sizeof *olds);
        uint32_t left = (uint32_t)combine(olds[lane], operands ? operands[lane] : 1, 32);
        memcpy(bytes, &left, sizeof left);
        changes |= left ^ olds[lane];
    }
    if (is_shared)
        pthread_mutex_unlock(machine->atomics_lock);
    machine->changes += changes != 0;
}

/* For an integer combiner on words, where the screen watches and nothing has a tag. */
static bool run_atomics(gp_machine *machine, const gp_code *code)
{
    const atomic *how = code->detail;
    gp_registers *file = &machine->registers;
    gp_batch_location where;
    if (how->site && machine->device.order_seed != 0)
        return run_in_order(machine, code);
    if (!machine->kernel->screens_atomics || machine->has_histories || machine->kernel->trace ||
        machine->written || (how->form == COMBINE && gp_is_tagged(file, code->b)) ||
        !gp_shared_locate_batch(machine, code->a, &how->request, &where))
        return gp_run_each_lane(machine, code);
    gp_gather words = {where.start, sizeof(uint32_t), where.offsets, file->list,
                       file->active.count};
    if (where.object->places && gp_object_gather(where.object, &words, file->scratch[2]))
        return gp_run_each_lane(machine, code);
    if (where.object->is_contested &&
        !gp_screen_batch(machine, &(gp_screened_access){where.object, where.view->memory_class,
                                                        true, words.size, where.start,
                                                        where.offsets, where.range, true}))
        return false;

    uint32_t *olds = file->scratch[3];
    combine_words(machine, code, &where, olds);
    machine->has_read_atomic |= how->site && where.object->is_contested;
    for (uint32_t i = 0; how->site && i < file->active.count; i++) {
        machine->lane = file->first_lane + file->list[i];
        gp_set(machine, code->result, (gp_value){olds[file->list[i]], 0});
    }
    return true;
}

static void choose_form(atomic *how, SpvOp op)
{
    switch (op) {
    case SpvOpAtomicLoad:
        how->form = LOAD;
        break;
    case SpvOpAtomicStore:
    case SpvOpAtomicExchange:
        how->form = op == SpvOpAtomicStore ? STORE : EXCHANGE;
        how->kind = &exchange_kind;
        break;
    case SpvOpAtomicCompareExchange:
        how->form = COMPARE_EXCHANGE;
        how->kind = &compare_exchange_kind;
        break;
    default:
        how->form =
            op == SpvOpAtomicIIncrement || op == SpvOpAtomicIDecrement ? COMBINE_WITH_ONE : COMBINE;
        /* Subtraction commutes with addition. */
        bool subtracts = op == SpvOpAtomicISub || op == SpvOpAtomicIDecrement;
        how->kind = gp_op_combiner(subtracts ? SpvOpAtomicIAdd : op);
    }
}

static void decode_target(gp_decoder *decoder, const gp_inst *inst, atomic *how)
{
    uint32_t pointer = gp_operand(inst, 0);
    bool is_number = gp_decode_shape(decoder, gp_pointee_type(decoder, pointer), &how->shape);
    if (is_number && gp_shape_count(how->shape) > 1)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "an atomic on a vector");
    gp_decode_check(decoder, is_number && !gp_shape_is_bool(how->shape) &&
                                 !gp_points_at_cells(decoder, pointer));
    how->request = (gp_request){
        .size = how->shape.width / 8U,
        .type = gp_pointee_type(decoder, pointer),
        .alignment = GP_MAX(how->shape.width / 8U, 1),
        .address_view = gp_address_view(decoder, pointer),
        .is_write = how->form != LOAD,
    };
    if (how->form != LOAD)
        gp_note_written(decoder, pointer);
    gp_facts(decoder, gp_facts(decoder, pointer)->root)->has_atomics = true;
    gp_check_promises(decoder, pointer,
                      (how->form == STORE ? 0U : GP_USE_READ) |
                          (how->form == LOAD ? 0U : GP_USE_WRITE));
}

static void decode_ordering(gp_decoder *decoder, const gp_inst *inst, atomic *how)
{
    gp_kernel *kernel = decoder->kernel;
    gp_memory_class memory_class = gp_class_of(decoder, gp_operand(inst, 0));
    how->semantics = gp_decode_semantics(decoder, gp_operand(inst, 1), gp_operand(inst, 2));
    if (how->form == COMPARE_EXCHANGE)
        how->unequal_semantics =
            gp_decode_semantics(decoder, gp_operand(inst, 1), gp_operand(inst, 3));
    /* An atomic is made available and visible in its own scope. */
    how->request.coherence = how->semantics.scope;
    kernel->write_coherences[memory_class] |= 1U << how->semantics.scope;
    if (how->site)
        kernel->read_atomics |= 1U << memory_class;
}

static void add_atomic(gp_atomic_mix *mix, const atomic *how, bool combines_integers)
{
    mix->is_ordered |= how->site || !combines_integers || (mix->kind && mix->kind != how->kind);
    mix->kind = how->kind;
}

/* Notes what decides gp_kernel.screens_atomics, and returns whether run_atomics suits. */
static bool classify(gp_decoder *decoder, const atomic *how, uint32_t pointer)
{
    bool is_in_workgroup = gp_storage_of(decoder, pointer) == SpvStorageClassWorkgroup;
    bool combines_integers = how->combination.op && how->combination.op->integer;
    decoder->has_unusual_atomics |=
        how->shape.width != 32 ||
        how->semantics.scope < (is_in_workgroup ? GP_SCOPE_WORKGROUP : GP_SCOPE_DEVICE);
    add_atomic(&decoder->atomics, how, combines_integers);
    if (!is_in_workgroup)
        add_atomic(&decoder->resource_atomics, how, combines_integers);
    return combines_integers && !gp_scalar_is_float(how->shape.type);
}

static void decode_atomic(gp_decoder *decoder, const gp_inst *inst)
{
    atomic *how = gp_decode_alloc(decoder, 1, sizeof *how);
    if (!how)
        return;
    choose_form(how, inst->op);
    decode_target(decoder, inst, how);
    how->combination =
        gp_combination(gp_op_combiner(inst->op), how->shape, gp_decode_origin(decoder));
    how->combination.decorations = GP_OP_ATOMIC;
    if (gp_uses_of(&decoder->uses, inst->id).count > 0)
        how->site = UINT64_C(1) << decoder->atomic_sites++ % 64;
    decode_ordering(decoder, inst, how);

    gp_code code = {run_atomic, how, .a = gp_decode_cell(decoder, gp_operand(inst, 0), 1)};
    code.run_batch = classify(decoder, how, gp_operand(inst, 0)) ? run_atomics : run_in_order;
    code.sync = how->site ? GP_SYNC_POLL : GP_SYNC_ATOMIC;
    code.result_count = how->form != STORE;
    if (how->form != STORE)
        code.result = gp_decode_cell(decoder, inst->id, 1);
    if (how->form == COMPARE_EXCHANGE) {
        code.b = gp_decode_cell(decoder, gp_operand(inst, 4), 1);
        how->comparator = gp_decode_cell(decoder, gp_operand(inst, 5), 1);
    } else if (how->form != LOAD && how->form != COMBINE_WITH_ONE) {
        code.b = gp_decode_cell(decoder, gp_operand(inst, 3), 1);
    }
    uint32_t type = gp_pointee_type(decoder, gp_operand(inst, 0));
    bool is_relaxed = gp_facts(decoder, gp_operand(inst, 0))->possible & GP_RELAXED;
    if (is_relaxed && how->form != LOAD && how->form != COMBINE_WITH_ONE)
        code.b = gp_lower_relaxed_copy(decoder, type, code.b);
    gp_lower_code(decoder, code);
    if (is_relaxed && how->form != STORE)
        gp_lower_relaxing(decoder, type, code.result);
}

const gp_decode_rule gp_atomic_rules[] = {
    {SpvOpAtomicLoad, decode_atomic},
    {SpvOpAtomicStore, decode_atomic},
    {SpvOpAtomicExchange, decode_atomic},
    {SpvOpAtomicCompareExchange, decode_atomic},
    {SpvOpAtomicIIncrement, decode_atomic},
    {SpvOpAtomicIDecrement, decode_atomic},
    {SpvOpAtomicIAdd, decode_atomic},
    {SpvOpAtomicISub, decode_atomic},
    {SpvOpAtomicSMin, decode_atomic},
    {SpvOpAtomicUMin, decode_atomic},
    {SpvOpAtomicSMax, decode_atomic},
    {SpvOpAtomicUMax, decode_atomic},
    {SpvOpAtomicAnd, decode_atomic},
    {SpvOpAtomicOr, decode_atomic},
    {SpvOpAtomicXor, decode_atomic},
    {SpvOpAtomicFAddEXT, decode_atomic},
    {SpvOpAtomicFMinEXT, decode_atomic},
    {SpvOpAtomicFMaxEXT, decode_atomic},
    {SpvOpNop, NULL},
};
