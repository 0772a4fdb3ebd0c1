/* Finding fixed device addresses in a job's bytes, since no driver lets us choose an address. */
#include "load/fit/bind.h"

#include "job/resource.h"
#include "load/walk.h"
#include "spirv/types.h"

/* A value this near to a buffer may be an address from which the shader will subtract. */
#define NEAR ((uint64_t)1 << 24)

/* Below this an address's upper half is a small number, as ordinary data has them. */
#define LEAST_UNMISTAKABLE ((uint64_t)1 << 44)

typedef struct {
    gp_arena *arena;
    const gp_job *job;
    gp_address *found;
    size_t count;
    uint64_t low, high;     /* around all the buffers, and what is near them */
    bool reads_from_memory; /* a shader may take addresses from other than its push constants */
    bool is_in_doubt;
    bool out_of_memory;
} search;

/* Which kinds of value a module can use as addresses. */
typedef struct {
    bool pointers;
    bool integers;
} address_use;

static bool is_address_type(const gp_module *module, uint32_t type)
{
    return gp_type_storage(module, type) == SpvStorageClassPhysicalStorageBuffer;
}

static address_use find_address_use(const gp_module *module)
{
    address_use use = {0};
    GP_EACH_INST (inst, module) {
        if (!inst->type || !is_address_type(module, inst->type))
            continue;
        use.pointers = true;
        use.integers |= inst->op == SpvOpConvertUToPtr ||
                        (inst->op == SpvOpBitcast &&
                         !is_address_type(module, gp_type_of(module, gp_operand(inst, 0))));
    }
    return use;
}

static bool may_hold_address(const gp_module *module, uint32_t type, address_use use)
{
    SpvOp op = gp_def(module, type)->op;
    if (op == SpvOpTypeStruct || op == SpvOpTypeArray || is_address_type(module, type))
        return true;
    return use.integers && gp_type_is_int(module, type) &&
           gp_type_width(module, type) * gp_type_components(module, type) >= 64;
}

static bool reads_addresses_from_memory(const gp_module *module, address_use use)
{
    GP_EACH_INST (inst, module) {
        if (inst->op != SpvOpLoad || !may_hold_address(module, inst->type, use))
            continue;
        SpvStorageClass storage = gp_type_storage(module, gp_type_of(module, gp_operand(inst, 0)));
        if (storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassUniform ||
            storage == SpvStorageClassPhysicalStorageBuffer)
            return true;
    }
    return false;
}

/* The buffer that holds this address, or else ends at it; UINT32_MAX if there is none. */
static uint32_t find_buffer(const search *s, uint64_t value, bool *is_near)
{
    uint32_t found = UINT32_MAX;
    for (uint32_t i = 0; value >= s->low && value <= s->high && i < s->job->resource_count; i++) {
        const gp_resource *buffer = &s->job->resources[i];
        if (buffer->address == 0)
            continue;
        if (value - buffer->address < buffer->contents.size)
            return i;
        found = value - buffer->address == buffer->contents.size ? i : found;
        *is_near |= value + NEAR - buffer->address < buffer->contents.size + 2 * NEAR;
    }
    return found;
}

/* Looks at the eight bytes of `place`, which `is_typed` if only an address could have the value. */
static void look_at(search *s, gp_address place, gp_bytes bytes, bool is_typed)
{
    uint64_t value = gp_scalar_load(GP_TYPE_U64, bytes.data + place.offset);
    bool is_near = false;
    place.target = find_buffer(s, value, &is_near);
    if (place.target == UINT32_MAX || !is_typed) {
        s->is_in_doubt |= place.target != UINT32_MAX || (is_near && is_typed);
        return;
    }
    place.target_offset = value - s->job->resources[place.target].address;
    s->out_of_memory |= !GP_APPEND(s->arena, s->found, s->count, place);
}

static bool mark_address_sized(void *context, const gp_scalar_run *run)
{
    bool *may_be_address = context;
    bool is_pair = run->type == GP_TYPE_U32 && run->count == 2 && run->stride == sizeof(uint32_t);
    may_be_address[run->offset] |= is_pair;
    for (uint64_t i = 0; (run->type == GP_TYPE_U64 || run->type == GP_TYPE_I64) && i < run->count;
         i++)
        may_be_address[run->offset + i * run->stride] = true;
    return true;
}

static void search_push(search *s, uint32_t step, const gp_layout *block)
{
    gp_bytes push = s->job->steps[step].pipeline.push;
    bool *may_be_address = GP_NEW_ARRAY(s->arena, bool, push.size + 1);
    s->out_of_memory |= !may_be_address;
    if (!may_be_address)
        return;
    s->is_in_doubt |= !gp_layout_walk(block, 0, push.size, mark_address_sized, may_be_address);
    for (uint64_t at = 0; at + sizeof(uint64_t) <= push.size; at += sizeof(uint32_t)) {
        look_at(s, (gp_address){true, step, at}, push, may_be_address[at]);
        at += may_be_address[at] ? sizeof(uint32_t) : 0;
    }
}

/* A buffer that is reached by its address has no declared layout, so its values must speak. */
static void search_contents(search *s, uint32_t resource)
{
    gp_bytes bytes = s->job->resources[resource].contents;
    for (uint64_t at = 0; at + sizeof(uint64_t) <= bytes.size; at += sizeof(uint32_t))
        look_at(s, (gp_address){false, resource, at}, bytes,
                at % sizeof(uint64_t) == 0 && s->low >= LEAST_UNMISTAKABLE);
}

typedef struct {
    const gp_layout *push;
    bool uses_addresses;
    bool reads_from_memory;
} pipeline_facts;

static bool study(search *s, const gp_pipeline *pipeline, pipeline_facts *facts, gp_error *error)
{
    gp_reflection reflection;
    if (!gp_pipeline_reflect(s->arena, s->job, pipeline, &reflection, error))
        return false;
    address_use use = find_address_use(reflection.module);
    *facts = (pipeline_facts){reflection.push, use.pointers,
                              use.pointers && reads_addresses_from_memory(reflection.module, use)};
    s->reads_from_memory |= facts->reads_from_memory;
    for (size_t i = 0; use.integers && i < pipeline->constant_count; i++) {
        bool is_near = false;
        s->is_in_doubt |= find_buffer(s, pipeline->constants[i].bits, &is_near) != UINT32_MAX;
    }
    return true;
}

/* A shader that uses addresses and is seen to get none must build them in some other way. */
static bool search_job(search *s, gp_error *error)
{
    gp_pipelines pipelines;
    if (!gp_job_pipelines(s->arena, s->job, &pipelines, error))
        return false;
    pipeline_facts *facts = GP_NEW_ARRAY(s->arena, pipeline_facts, pipelines.count);
    if (!facts)
        return gp_fail_memory(error);
    for (size_t i = 0; i < pipelines.count; i++) {
        if (!study(s, pipelines.items[i], &facts[i], error))
            return false;
    }
    for (uint32_t i = 0; s->reads_from_memory && i < s->job->resource_count; i++)
        search_contents(s, i);
    bool has_some_in_memory = s->count > 0;
    GP_EACH_DISPATCH (step, s->job) {
        uint32_t at = (uint32_t)(step - s->job->steps);
        const pipeline_facts *own = &facts[pipelines.of_step[at]];
        size_t count_before = s->count;
        if (own->uses_addresses && own->push)
            search_push(s, at, own->push);
        s->is_in_doubt |= own->uses_addresses && s->count == count_before &&
                          !(own->reads_from_memory && has_some_in_memory);
    }
    return !s->out_of_memory || gp_fail_memory(error);
}

bool gp_job_find_addresses(gp_arena *arena, gp_job *job, gp_error *error)
{
    if (job->is_relocatable || !gp_job_has_fixed_addresses(job))
        return true;
    search s = {arena, job, .low = UINT64_MAX};
    for (size_t i = 0; i < job->resource_count; i++) {
        uint64_t start = job->resources[i].address;
        uint64_t end = start + job->resources[i].contents.size;
        if (start == 0)
            continue;
        s.low = GP_MIN(s.low, start - GP_MIN(start - 1, NEAR));
        s.high = GP_MAX(s.high, end + GP_MIN(UINT64_MAX - end, NEAR));
    }
    if (!search_job(&s, error))
        return false;
    if (s.is_in_doubt)
        return true;
    for (size_t i = 0; i < job->address_count; i++) {
        if (!GP_APPEND(arena, s.found, s.count, job->addresses[i]))
            return gp_fail_memory(error);
    }
    job->addresses = s.found;
    job->address_count = s.count;
    job->is_relocatable = true;
    return true;
}
