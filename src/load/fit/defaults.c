#include "load/fit/bind.h"

#include <string.h>

#include "base/bits.h"
#include "base/hash.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "load/walk.h"
#include "spirv/types.h"

enum {
    LEAST_LENGTH = 64,
    LEAST_EXTENT = 8,
    MAX_TARGETS = 64,
    MAX_PRIVATE_TARGETS = 16,
    LARGEST_INDEXED_POINTEE = 256,
};

/* The buffers made for the device addresses of one resource, and for theirs in turn. */
typedef struct {
    uint32_t pointee[MAX_TARGETS];
    uint32_t resource[MAX_TARGETS];
    size_t count;
} targets;

typedef struct {
    const gp_supplier *supplier;
    uint8_t *bytes;
    uint64_t key;
    uint64_t start;    /* the bytes before it are the job's */
    gp_address holder; /* names the bytes, for the addresses among them */
    bool is_target;
    targets *targets;
    bool failed;
} filler;

gp_aliases gp_aliases_at(const gp_reflection *reflection, uint32_t set, uint32_t binding)
{
    gp_aliases found = {0};
    for (size_t i = 0; i < reflection->descriptor_count; i++) {
        const gp_descriptor *descriptor = &reflection->descriptors[i];
        if (descriptor->set == set && descriptor->binding == binding && found.count++ == 0)
            found.items = descriptor;
    }
    return found;
}

/* Products past any limit are all alike, so they stop there and cannot overflow. */
static uint64_t bounded_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    bool overflows = __builtin_mul_overflow(a, b, &product);
    return overflows || product > GP_JOB_MAX_BYTES ? 2 * GP_JOB_MAX_BYTES : product;
}

static uint64_t default_length(gp_grid grid)
{
    uint64_t invocations =
        bounded_product(bounded_product(grid.size[0], grid.size[1]), grid.size[2]);
    return GP_MAX(invocations, LEAST_LENGTH);
}

static uint64_t block_size(const gp_layout *block, gp_grid grid)
{
    const gp_layout_member *open = gp_layout_runtime_array(block);
    if (!open)
        return GP_MAX(block->size, 1);
    uint64_t end = open->offset + bounded_product(default_length(grid), open->layout->stride);
    return GP_MAX(GP_MAX(block->size, 1), end);
}

uint64_t gp_default_size(gp_aliases aliases, gp_grid grid)
{
    uint64_t size = 0;
    for (size_t i = 0; i < aliases.count; i++) {
        const gp_descriptor *alias = &aliases.items[i];
        uint64_t needed = alias->block ? block_size(alias->block, grid)
                                       : default_length(grid) * gp_default_format(alias)->size;
        size = GP_MAX(size, needed);
    }
    return gp_align_up(size, 4);
}

const gp_format *gp_default_format(const gp_descriptor *descriptor)
{
    const gp_format *declared = gp_format_by_spirv(descriptor->image.format);
    if (declared)
        return declared;
    gp_scalar_type type = descriptor->image.texel ? descriptor->image.texel->scalar : GP_TYPE_F32;
    if (gp_scalar_is_float(type))
        return gp_format_plain(GP_NUMERIC_SFLOAT, 32, 4);
    return gp_format_plain(gp_scalar_is_signed(type) ? GP_NUMERIC_SINT : GP_NUMERIC_UINT, 32, 4);
}

gp_image_shape gp_default_shape(const gp_descriptor *descriptor, gp_grid grid)
{
    const gp_image_type *type = &descriptor->image;
    gp_image_shape shape = {.extent = {1, 1, 1}, .layers = 1, .mip_levels = 1};
    shape.dimensions = type->dim == SpvDim1D ? 1 : type->dim == SpvDim3D ? 3 : 2;
    shape.samples = type->multisampled ? 4 : 1;
    for (uint32_t axis = 0; axis < shape.dimensions; axis++)
        shape.extent[axis] = (uint32_t)GP_MIN(GP_MAX(grid.size[axis], LEAST_EXTENT), UINT32_MAX);
    if (type->arrayed && shape.dimensions < 3)
        shape.layers = (uint32_t)GP_MIN(GP_MAX(grid.size[shape.dimensions], 2), UINT32_MAX);
    if (type->dim == SpvDimCube) {
        shape.extent[0] = shape.extent[1] = GP_MAX(shape.extent[0], shape.extent[1]);
        shape.layers = (shape.layers - 1) / GP_CUBE_FACES * GP_CUBE_FACES + GP_CUBE_FACES;
    }
    return shape;
}

/* 1 to 15: never a zero divisor, and an index or a shift that is seldom out of range. */
static uint64_t small_number(uint64_t key, uint64_t offset)
{
    return 1 + gp_hash(&offset, sizeof offset, key) % 15;
}

/* Quarters are exact in every float type, and so are their sums and products. */
static uint64_t small_value(const gp_scalar_run *run, uint64_t key, uint64_t offset)
{
    uint64_t number = small_number(key, offset);
    if (gp_scalar_is_float(run->type))
        return gp_scalar_from_double(run->type, (double)number / 4);
    return run->layout->kind == GP_LAYOUT_BOOL ? number & 1 : number;
}

static bool fill_layout(filler *f, const gp_layout *layout, uint64_t size);

static bool add_target(filler *f, uint32_t pointee, uint64_t offset, uint32_t *index)
{
    const gp_supplier *s = f->supplier;
    const gp_layout *layout;
    if (f->targets->count == MAX_TARGETS)
        return gp_fail(s->error, GP_ERROR_LIMIT,
                       "too many kinds of device address to make up; give them in a job file");
    if (!gp_layout_of(s->reflection->layouts, pointee, &layout, s->error))
        return false;

    /* Shaders index a pointer to one small value as if it were an array. */
    gp_layout array = {.kind = GP_LAYOUT_RUNTIME_ARRAY, .element = layout};
    array.stride = gp_align_up(GP_MAX(layout->size, 1), GP_MAX(layout->alignment, 1));
    bool is_indexed = !gp_layout_runtime_array(layout) && layout->size <= LARGEST_INDEXED_POINTEE;
    uint64_t size =
        is_indexed ? array.stride * default_length(s->grid) : block_size(layout, s->grid);
    if (!gp_job_has_room(s->job, size, s->error))
        return false;

    filler inner = {.supplier = s, .is_target = true, .targets = f->targets};
    inner.key = gp_hash(&offset, sizeof offset, f->key);
    inner.bytes = GP_NEW_ARRAY(s->arena, uint8_t, size);
    gp_resource resource = {.contents = {inner.bytes, size}, .type = gp_layout_common_type(layout)};
    if (inner.bytes)
        resource.name = gp_arena_printf(s->arena, "pointee%zu", s->job->resource_count);
    if (!gp_job_add_resource(s->arena, s->job, &resource, index, s->error))
        return false;
    inner.holder.holder = *index;
    f->targets->pointee[f->targets->count] = pointee;
    f->targets->resource[f->targets->count++] = *index;
    return fill_layout(&inner, is_indexed ? &array : layout, size);
}

/* The first few addresses get a buffer each. The rest share by type, which also ends a chain. */
static bool find_target(filler *f, uint32_t pointee, uint64_t offset, uint32_t *index)
{
    bool shares = f->is_target || f->targets->count >= MAX_PRIVATE_TARGETS;
    for (size_t i = f->targets->count; shares && i-- > 0;) {
        if (f->targets->pointee[i] == pointee) {
            *index = f->targets->resource[i];
            return true;
        }
    }
    return add_target(f, pointee, offset, index);
}

static bool add_address(filler *f, const gp_layout *pointer, uint64_t offset)
{
    const gp_supplier *s = f->supplier;
    gp_address address = f->holder;
    address.offset = offset;
    return find_target(f, gp_type_pointee(s->reflection->module, pointer->type), offset,
                       &address.target) &&
           (GP_APPEND(s->arena, s->job->addresses, s->job->address_count, address) ||
            gp_fail_memory(s->error));
}

static bool fill_run(void *context, const gp_scalar_run *run)
{
    filler *f = context;
    for (uint64_t i = 0; i < run->count && !f->failed; i++) {
        uint64_t offset = run->offset + i * run->stride;
        if (offset < f->start)
            continue;
        if (run->layout->kind == GP_LAYOUT_POINTER)
            f->failed = !add_address(f, run->layout, offset);
        else
            gp_scalar_store(run->type, f->bytes + offset, small_value(run, f->key, offset));
    }
    return !f->failed;
}

/* What a walk cannot reach stays zero. */
static bool fill_layout(filler *f, const gp_layout *layout, uint64_t size)
{
    gp_layout_walk(layout, 0, size, fill_run, f);
    return !f->failed;
}

static void fill_texels(const filler *f, const gp_format *format, uint64_t size)
{
    bool is_float = format->numeric == GP_NUMERIC_SFLOAT || format->numeric == GP_NUMERIC_UFLOAT;
    double scale = gp_format_is_integer(format) ? 1 : is_float ? 0.25 : 0.0625;
    for (uint64_t offset = 0; offset + format->size <= size; offset += format->size) {
        for (unsigned channel = 0; channel < format->components; channel++) {
            double value = scale * (double)small_number(f->key, 8 * offset + channel);
            gp_format_put(format, f->bytes + offset, channel,
                          gp_format_encode(format, channel, value));
        }
    }
}

static uint64_t key_of(uint64_t seed, uint32_t set, uint32_t binding, uint32_t element)
{
    uint32_t place[] = {set, binding, element};
    return gp_hash(place, sizeof place, seed);
}

static bool fill_resource(const gp_supplier *s, gp_aliases aliases, const gp_binding *binding,
                          uint8_t *bytes, uint64_t size)
{
    targets made = {0};
    filler f = {
        .supplier = s, .bytes = bytes, .holder.holder = binding->resource, .targets = &made};
    f.key = key_of(s->seed, binding->set, binding->binding, binding->element);
    /* Backwards, so that the first of the aliases decides. */
    for (size_t i = aliases.count; i-- > 0;) {
        if (!aliases.items[i].block)
            fill_texels(&f, gp_default_format(&aliases.items[i]), size);
        else if (!fill_layout(&f, aliases.items[i].block, size))
            return false;
    }
    return true;
}

static bool is_texel_buffer(const gp_descriptor *descriptor)
{
    return descriptor->kind == GP_DESCRIPTOR_STORAGE_TEXEL_BUFFER ||
           descriptor->kind == GP_DESCRIPTOR_UNIFORM_TEXEL_BUFFER;
}

bool gp_supply_resource(const gp_supplier *supplier, gp_aliases aliases, gp_binding *binding)
{
    const gp_descriptor *first = &aliases.items[0];
    if (first->kind == GP_DESCRIPTOR_SAMPLER)
        return gp_supply_sampler(supplier, &binding->resource);
    gp_resource resource = {.format = first->block ? 0 : gp_default_format(first)->vulkan};
    uint64_t size = gp_default_size(aliases, supplier->grid);
    if (!first->block && !is_texel_buffer(first)) {
        resource.kind = GP_RESOURCE_IMAGE;
        resource.image = gp_default_shape(first, supplier->grid);
        size = resource.image.samples > 1
                   ? 0
                   : gp_image_size(&resource.image, gp_default_format(first));
    }
    if (!gp_job_has_room(supplier->job, size, supplier->error))
        return false;
    uint8_t *bytes = GP_NEW_ARRAY(supplier->arena, uint8_t, size);
    if (!bytes)
        return gp_fail_memory(supplier->error);
    resource.contents = (gp_bytes){bytes, size};
    resource.name =
        gp_arena_strdup(supplier->arena, first->name ? first->name : gp_binding_name(binding).text);
    return gp_job_add_resource(supplier->arena, supplier->job, &resource, &binding->resource,
                               supplier->error) &&
           fill_resource(supplier, aliases, binding, bytes, size);
}

bool gp_supply_sampler(const gp_supplier *supplier, uint32_t *index)
{
    gp_resource sampler = {.kind = GP_RESOURCE_SAMPLER, .name = "sampler"};
    return gp_job_add_resource(supplier->arena, supplier->job, &sampler, index, supplier->error);
}

bool gp_supply_push(const gp_supplier *supplier, size_t step)
{
    const gp_layout *block = supplier->reflection->push;
    gp_bytes *push = &supplier->job->steps[step].pipeline.push;
    uint64_t size = gp_align_up(block->size, 4);
    if (push->size >= size)
        return true;
    if (size > GP_PUSH_MAX_BYTES)
        return gp_fail(supplier->error, GP_ERROR_LIMIT,
                       "the push constants take more than %d bytes", GP_PUSH_MAX_BYTES);

    targets made = {0};
    filler f = {.supplier = supplier, .start = push->size, .targets = &made};
    f.holder = (gp_address){.in_push = true, .holder = (uint32_t)step};
    f.key = key_of(supplier->seed, UINT32_MAX, 0, 0);
    f.bytes = GP_NEW_ARRAY(supplier->arena, uint8_t, size);
    if (!f.bytes)
        return gp_fail_memory(supplier->error);
    if (push->size > 0)
        memcpy(f.bytes, push->data, push->size);
    *push = (gp_bytes){f.bytes, size};
    return fill_layout(&f, block, size);
}
