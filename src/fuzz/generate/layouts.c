/* A buffer with a record for each invocation, whose members have random offsets and strides. */
#include "fuzz/generate/gen.h"

#include "base/bits.h"

enum {
    MAX_MEMBERS = 4,
};

typedef struct {
    uint32_t type;
    uint32_t size;
    uint32_t alignment;
    uint32_t offset;
    uint32_t matrix_stride; /* or 0 */
    bool is_row_major;
} member;

/* Says so in the module if a buffer can hold the type. */
static bool allow_in_buffer(gp_gen *g, uint32_t type)
{
    uint32_t width = gp_type_width(g->module, type);
    if (width == 8 && gp_gen_has(g, GP_FUZZ_STORAGE8)) {
        gp_require_extension(g->module, "SPV_KHR_8bit_storage");
        gp_require_capability(g->module, SpvCapabilityStorageBuffer8BitAccess);
        return true;
    }
    if (width == 16 && gp_gen_has(g, GP_FUZZ_STORAGE16)) {
        gp_require_capability(g->module, SpvCapabilityStorageBuffer16BitAccess);
        return true;
    }
    return width >= 32;
}

/* By the rules of std430. */
static member vector_member(const gp_gen *g, uint32_t type, uint32_t components)
{
    uint32_t size = GP_MAX(gp_type_width(g->module, type) / 8, 1);
    return (member){type, size * components, size * (components == 3 ? 4 : components)};
}

static uint32_t padded_stride(gp_gen *g, const member *element)
{
    return element->alignment * (gp_gen_chance(g, 25) ? 2 : 1);
}

static member matrix_member(gp_gen *g, uint32_t type)
{
    uint32_t columns = gp_gen_length(g, type);
    uint32_t rows = gp_gen_length(g, gp_type_member(g->module, type, 0));
    bool is_row_major = gp_gen_chance(g, 50);
    member matrix = vector_member(g, type, GP_MAX(is_row_major ? columns : rows, 1));
    matrix.is_row_major = is_row_major;
    matrix.matrix_stride = padded_stride(g, &matrix);
    matrix.size = matrix.matrix_stride * (is_row_major ? rows : columns);
    return matrix;
}

static member choose_member(gp_gen *g)
{
    bool is_matrix = gp_gen_has(g, GP_FUZZ_MATRICES) && gp_gen_chance(g, 50);
    uint32_t type = is_matrix ? gp_gen_matrix_type(g) : gp_gen_plain_type(g);
    if (!allow_in_buffer(g, type))
        type = g->u32;
    else if (is_matrix)
        return matrix_member(g, type);
    member element = vector_member(g, type, gp_type_components(g->module, type));
    if (gp_gen_chance(g, 60))
        return element;
    uint32_t length = gp_gen_between(g, 2, 3);
    uint32_t stride = padded_stride(g, &element);
    uint32_t array = gp_declare_array(g->module, type, length, stride);
    return (member){array, length * stride, element.alignment};
}

static uint32_t declare_struct(gp_gen *g, const member *members, uint32_t count)
{
    gp_module *module = g->module;
    uint32_t types[MAX_MEMBERS];
    for (uint32_t i = 0; i < count; i++)
        types[i] = members[i].type;
    uint32_t type = gp_declare(module, SpvOpTypeStruct, 0, types, count);
    for (uint32_t i = 0; i < count; i++) {
        GP_DECORATE_MEMBER(module, type, i, SpvDecorationOffset, members[i].offset);
        if (!members[i].matrix_stride)
            continue;
        GP_DECORATE_MEMBER(module, type, i, SpvDecorationMatrixStride, members[i].matrix_stride);
        GP_DECORATE_MEMBER(module, type, i,
                           members[i].is_row_major ? SpvDecorationRowMajor : SpvDecorationColMajor);
    }
    return type;
}

void gp_gen_declare_record(gp_gen *g)
{
    member members[MAX_MEMBERS];
    uint32_t count = gp_gen_between(g, 1, MAX_MEMBERS);
    uint32_t size = 0;
    uint32_t alignment = sizeof(uint32_t);
    for (uint32_t i = 0; i < count; i++) {
        members[i] = choose_member(g);
        members[i].offset =
            (uint32_t)gp_align_up(size + gp_gen_chance(g, 20), members[i].alignment);
        size = members[i].offset + members[i].size;
        alignment = GP_MAX(alignment, members[i].alignment);
    }
    uint32_t stride = (uint32_t)gp_align_up(size, alignment);
    uint32_t records = gp_declare_array(g->module, declare_struct(g, members, count), 0, stride);
    uint32_t buffer =
        gp_gen_declare_buffer(g, GP_GEN_RECORDS, records, stride * g->lane_count * g->group_count);
    gp_gen_add_variable(g, gp_gen_element_pointer(g, buffer, g->invocation));
}
