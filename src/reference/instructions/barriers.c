/* Memory and control barriers. What they order is for check/ordering.c to say. */
#include "reference/check/convergence.h"
#include "reference/check/diagnosis.h"
#include "reference/check/races.h"
#include "reference/instructions/instructions.h"
#include "reference/run/machine.h"

gp_sync_scope gp_decode_scope(gp_decoder *decoder, uint32_t id)
{
    switch (gp_decode_constant(decoder, id)) {
    case SpvScopeInvocation:
        return GP_SCOPE_INVOCATION;
    case SpvScopeSubgroup:
        return GP_SCOPE_SUBGROUP;
    case SpvScopeWorkgroup:
        return GP_SCOPE_WORKGROUP;
    default:
        return GP_SCOPE_DEVICE;
    }
}

static void note_scope(gp_kernel *kernel, gp_sync_scope scope)
{
    kernel->has_subgroup_scope |= scope == GP_SCOPE_SUBGROUP;
    kernel->sees_subgroups |= scope == GP_SCOPE_SUBGROUP;
}

gp_semantics gp_decode_semantics(gp_decoder *decoder, uint32_t scope, uint32_t semantics)
{
    gp_kernel *kernel = decoder->kernel;
    uint64_t bits = gp_decode_constant(decoder, semantics);
    gp_semantics made = {gp_decode_scope(decoder, scope)};
    made.classes = (bits & SpvMemorySemanticsUniformMemoryMask ? 1 << GP_CLASS_BUFFER : 0) |
                   (bits & SpvMemorySemanticsWorkgroupMemoryMask ? 1 << GP_CLASS_WORKGROUP : 0) |
                   (bits & SpvMemorySemanticsImageMemoryMask ? 1 << GP_CLASS_IMAGE : 0);
    /* Vulkan takes SequentiallyConsistent for AcquireRelease. */
    bool both = bits & (SpvMemorySemanticsAcquireReleaseMask |
                        SpvMemorySemanticsSequentiallyConsistentMask);
    made.releases = both || bits & SpvMemorySemanticsReleaseMask;
    made.acquires = both || bits & SpvMemorySemanticsAcquireMask;
    if (kernel->has_vulkan_memory_model) {
        made.makes_available = bits & SpvMemorySemanticsMakeAvailableMask;
        made.makes_visible = bits & SpvMemorySemanticsMakeVisibleMask;
    }
    kernel->released_classes |= made.releases ? made.classes : 0;
    kernel->has_domain_operations |= made.makes_available || made.makes_visible;
    note_scope(kernel, made.scope);
    return made;
}

static gp_semantics semantics_of_barrier(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t first = inst->op == SpvOpControlBarrier;
    return gp_decode_semantics(decoder, gp_operand(inst, first), gp_operand(inst, first + 1));
}

void gp_note_barrier(gp_decoder *decoder, const gp_inst *inst)
{
    if (inst->op != SpvOpControlBarrier && inst->op != SpvOpMemoryBarrier)
        return;
    gp_semantics barrier = semantics_of_barrier(decoder, inst);
    decoder->lack_availability |=
        barrier.releases && !barrier.makes_available ? barrier.classes : 0;
    decoder->lack_visibility |= barrier.acquires && !barrier.makes_visible ? barrier.classes : 0;
}

gp_memory_class gp_class_of(const gp_decoder *decoder, uint32_t id)
{
    SpvStorageClass storage = gp_storage_of(decoder, id);
    if (storage == SpvStorageClassWorkgroup)
        return GP_CLASS_WORKGROUP;
    return storage == SpvStorageClassImage || !gp_pointee_type(decoder, id) ? GP_CLASS_IMAGE
                                                                            : GP_CLASS_BUFFER;
}

/*
 * Under GLSL450, Coherent makes an access available and visible, and Workgroup memory is coherent
 * anyway. In practice so is any other within a workgroup, which shares one cache.
 */
static gp_sync_scope glsl_coherence(gp_decoder *decoder, uint32_t id)
{
    const gp_decoded_id *facts = gp_facts(decoder, id);
    if (gp_class_of(decoder, id) == GP_CLASS_WORKGROUP || facts->qualifiers & GP_COHERENT)
        return GP_SCOPE_DEVICE;
    if (decoder->kernel->is_strict)
        return GP_SCOPE_NONE;
    uint64_t possible = facts->qualifiers | facts->possible |
                        gp_facts(decoder, gp_pointee_type(decoder, id))->inner_qualifiers;
    return possible & (GP_COHERENT | GP_VOLATILE) ? GP_SCOPE_DEVICE : GP_SCOPE_WORKGROUP;
}

bool gp_excuses_glslang(const gp_decoder *decoder)
{
    enum {
        GLSLANG = 8,
        SHADERC = 13
    };
    uint32_t generator = decoder->module->generator >> 16;
    return !decoder->kernel->is_strict && (generator == GLSLANG || generator == SHADERC);
}

/*
 * GLSL declares a variable or a block's member coherent, and all that it calls shared is. glslang
 * repeats that at each access, but forgets it at some: in `x++`, `v.yx = w` and `frexp(x, e)`.
 */
static gp_sync_scope forgotten_coherence(gp_decoder *decoder, uint32_t id)
{
    if (gp_class_of(decoder, id) == GP_CLASS_WORKGROUP)
        return GP_SCOPE_WORKGROUP;
    uint64_t member = gp_facts(decoder, id)->member;
    const uint64_t *scope = gp_map_find(&decoder->coherent_members, &member, sizeof member);
    return scope ? GP_MAX((gp_sync_scope)*scope, GP_SCOPE_INVOCATION) : GP_SCOPE_NONE;
}

gp_sync_scope gp_decode_coherence(gp_decoder *decoder, uint32_t id, bool is_write,
                                  gp_access_operands operands)
{
    gp_kernel *kernel = decoder->kernel;
    gp_memory_class memory_class = gp_class_of(decoder, id);
    gp_sync_scope coherence = GP_SCOPE_NONE;
    if (!kernel->has_vulkan_memory_model)
        coherence = glsl_coherence(decoder, id);
    else if (operands.is_non_private)
        coherence = GP_MAX(operands.made_coherent, GP_SCOPE_INVOCATION);
    else if (gp_excuses_glslang(decoder))
        coherence = forgotten_coherence(decoder, id);
    note_scope(kernel, coherence);
    if (is_write && coherence != GP_SCOPE_NONE)
        kernel->write_coherences[memory_class] |= 1U << coherence;

    unsigned lacking = is_write ? decoder->lack_availability : decoder->lack_visibility;
    kernel->has_incoherent_accesses[memory_class] |=
        coherence == GP_SCOPE_NONE ||
        (coherence < GP_SCOPE_WORKGROUP && lacking >> memory_class & 1);
    return coherence;
}

/* For a barrier that the whole workgroup passes; `meets` if it waits there. */
static void pass_screens(gp_machine *machine, const gp_semantics *barrier, bool meets)
{
    for (gp_memory_class i = 0; i < GP_CLASS_COUNT; i++) {
        bool reaches = barrier->scope >= GP_SCOPE_WORKGROUP && barrier->classes >> i & 1;
        if (reaches && barrier->releases)
            gp_screen_release(machine, i);
        if (meets && (!machine->kernel->has_vulkan_memory_model || (reaches && barrier->acquires)))
            gp_screen_acquire(machine, i);
    }
}

static bool run_memory_barrier(gp_machine *machine, const gp_code *code)
{
    const gp_registers *file = &machine->registers;
    if (machine->kernel->has_collectives && file->active.count == file->lane_count)
        pass_screens(machine, code->detail, false);
    return !machine->has_histories || gp_ordering_pass(machine, &file->active, file->first_lane,
                                                       code->detail, GP_SCOPE_INVOCATION);
}

/* The sanitizer goes on as if all had come. */
static bool note_divergence(gp_machine *machine, const gp_lanes *lanes, const gp_code *code)
{
    gp_choose_first_lane(machine, lanes);
    if (!machine->has_strayed)
        gp_fault_at(
            machine, GP_FAULT_DIVERGENT_BARRIER, code->origin,
            "divergent barrier: only %u of the workgroup's %u invocations reach it together",
            lanes->count, machine->kernel->lane_count);
    if (machine->log) {
        machine->has_lost_barrier = machine->registers.exclusive != GP_LIVES_IN_INVOCATION;
        return machine->stop == GP_RUNNING;
    }
    gp_actor absent = gp_current_actor(machine, code->origin);
    for (absent.lane = 0; gp_lanes_has(lanes, absent.lane);)
        absent.lane++;
    gp_buffer_printf(&machine->details, "%s is not among them\n",
                     gp_describe_invocation(machine, absent));
    return false;
}

static bool run_workgroup_barrier(gp_machine *machine, const gp_code *code)
{
    const gp_lanes *lanes = &machine->registers.active;
    if (lanes->count != machine->kernel->lane_count && !note_divergence(machine, lanes, code))
        return false;
    machine->lane = 0;
    if (machine->kernel->is_strict && gp_has_parted(machine, lanes))
        return gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, code->origin,
                          "invocations have parted, and are not promised to be together again "
                          "at this barrier");
    pass_screens(machine, code->detail, true);
    if (machine->kernel->follows_convergence)
        gp_note_merge(machine, lanes, lanes);
    if (!machine->has_histories)
        return true;
    gp_lanes all = {0};
    for (uint32_t first = 0; first < machine->kernel->lane_count; first += 64) {
        uint32_t count = GP_MIN(machine->kernel->lane_count - first, 64);
        gp_lanes_add_word(&all, first / 64, gp_bits_mask(count), count);
    }
    return gp_ordering_pass(machine, &all, 0, code->detail, GP_SCOPE_WORKGROUP);
}

/* It waits only for active invocations. A strict run relies on it only where that is all of them.
 */
static bool run_subgroup_barrier(gp_machine *machine, const gp_code *code)
{
    const gp_lanes *lanes = &machine->registers.active;
    if (!machine->has_histories)
        return true;
    gp_lanes meeting = {0};
    gp_lanes apart = {0};
    for (uint32_t first = 0; first < lanes->end; first = gp_subgroup_end(machine, first)) {
        uint32_t end = gp_subgroup_end(machine, first);
        bool meets =
            !machine->kernel->is_strict || (gp_lanes_count_in(lanes, first, end) == end - first &&
                                            gp_is_promised_together(machine, lanes, first));
        for (uint32_t lane = first; lane < end; lane++)
            if (gp_lanes_has(lanes, lane))
                gp_lanes_add(meets ? &meeting : &apart, lane);
    }
    return gp_ordering_pass(machine, &meeting, 0, code->detail, GP_SCOPE_SUBGROUP) &&
           gp_ordering_pass(machine, &apart, 0, code->detail, GP_SCOPE_INVOCATION);
}

static const gp_semantics *keep_semantics(gp_decoder *decoder, const gp_inst *inst)
{
    gp_semantics *kept = gp_decode_alloc(decoder, 1, sizeof *kept);
    if (kept)
        *kept = semantics_of_barrier(decoder, inst);
    return kept;
}

static void decode_memory_barrier(gp_decoder *decoder, const gp_inst *inst)
{
    gp_lower_code(decoder, (gp_code){.run_batch = run_memory_barrier,
                                     .detail = keep_semantics(decoder, inst)});
}

static void decode_control_barrier(gp_decoder *decoder, const gp_inst *inst)
{
    gp_sync_scope execution = gp_decode_scope(decoder, gp_operand(inst, 0));
    bool is_of_subgroup = execution == GP_SCOPE_SUBGROUP;
    gp_decode_check(decoder, is_of_subgroup || execution == GP_SCOPE_WORKGROUP);
    /* A strict run follows convergence for a workgroup barrier as for a subgroup operation. */
    gp_kernel *kernel = decoder->kernel;
    kernel->follows_convergence |= is_of_subgroup || kernel->is_strict;
    note_scope(kernel, execution);
    gp_lower_collective(decoder, is_of_subgroup ? run_subgroup_barrier : run_workgroup_barrier,
                        (gp_code){.detail = keep_semantics(decoder, inst),
                                  .sync = is_of_subgroup ? GP_SYNC_SUBGROUP : GP_SYNC_WORKGROUP});
}

const gp_decode_rule gp_barrier_rules[] = {
    {SpvOpControlBarrier, decode_control_barrier},
    {SpvOpMemoryBarrier, decode_memory_barrier},
    {SpvOpNop, NULL},
};
