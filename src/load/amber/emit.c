/* A job as a script: its outline, shaders, pipelines and steps. */
#include "load/amber/amber.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "load/amber/emitter.h"
#include "spirv/decorations.h"
#include "spirv/text.h"

void gp_amber_cannot_express(gp_amber_emitter *emitter, const char *what)
{
    if (!emitter->failed)
        gp_error_set(emitter->error, GP_ERROR_UNSUPPORTED, "AmberScript cannot express %s", what);
    emitter->failed = true;
}

const char *gp_amber_printf(gp_amber_emitter *emitter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = gp_arena_vprintf(emitter->arena, format, arguments);
    va_end(arguments);
    emitter->out->failed |= !text;
    return text ? text : "";
}

bool gp_amber_is_first(gp_amber_emitter *emitter, const char *key)
{
    bool is_new = false;
    emitter->out->failed |= !gp_map_insert(&emitter->written, key, strlen(key), &is_new);
    return is_new;
}

/* Amber takes a literal for a float only if it has a point, and has no word for infinity. */
static void write_float(gp_buffer *out, double value, bool is_single)
{
    if (!isfinite(value)) {
        gp_buffer_add_text(out, isnan(value) ? " nan" : value < 0 ? " -1.0e999" : " 1.0e999");
        return;
    }
    /* Amber reads a double, and in rare cases rounds that to another float. */
    gp_scalar_text number =
        gp_scalar_format(GP_TYPE_F32, gp_scalar_from_double(GP_TYPE_F32, value));
    if (!is_single || (float)strtod(number.text, NULL) != value)
        number = gp_scalar_format(GP_TYPE_F64, gp_scalar_from_double(GP_TYPE_F64, value));
    const char *text = number.text;
    int mantissa = (int)strcspn(text, "e");
    gp_buffer_printf(out, " %.*s%s%s", mantissa, text, strchr(text, '.') ? "" : ".0",
                     text + mantissa);
}

void gp_amber_write_real(gp_buffer *out, double value)
{
    write_float(out, value, false);
}

void gp_amber_write_value(gp_buffer *out, gp_scalar_type type, uint64_t bits)
{
    if (gp_scalar_is_float(type))
        write_float(out, gp_scalar_to_double(type, bits), type != GP_TYPE_F64);
    else
        gp_buffer_printf(out, " %s", gp_scalar_format(type, bits).text);
}

bool gp_amber_is_exact(gp_scalar_type type, uint64_t bits)
{
    double magnitude = fabs(gp_scalar_to_double(type, bits));
    if (type == GP_TYPE_F16)
        return magnitude == 0 || (magnitude >= 0x1p-14 && isfinite(magnitude));
    return !isnan(magnitude);
}

enum {
    HEX_BYTES_PER_LINE = 16
};

static uint32_t minor_version(gp_spirv code)
{
    return gp_spirv_version(code) >> 8 & 0xff;
}

const char *gp_amber_options(const gp_job *job)
{
    static const char *const by_spirv_minor[] = {"-d -v 1.1", "-d -v 1.1", "-d -v 1.1", "-d -v 1.1",
                                                 "-d -v 1.2", "-d -v 1.2", "-d -v 1.3"};
    uint32_t minor = 0;
    for (size_t i = 0; i < job->shader_count; i++)
        minor = GP_MAX(minor, minor_version(job->shaders[i].code));
    return by_spirv_minor[GP_MIN(minor, GP_COUNT(by_spirv_minor) - 1)];
}

static void write_hex(gp_buffer *out, gp_spirv code)
{
    const uint8_t *bytes = (const uint8_t *)code.words;
    size_t size = code.count * sizeof *code.words;
    for (size_t i = 0; i < size; i++) {
        bool ends_line = (i + 1) % HEX_BYTES_PER_LINE == 0 || i + 1 == size;
        gp_buffer_printf(out, "0x%02x%c", bytes[i], ends_line ? '\n' : ' ');
    }
}

/* Amber ends a shader at the first END, even inside a name; and loaders change line ends. */
static bool survives_as_text(const char *text)
{
    return !strstr(text, "END") && !strchr(text, '\r');
}

static void write_shader(gp_amber_emitter *emitter, const char *name, gp_spirv code)
{
    const char *text;
    gp_error why = {0};
    bool is_text =
        gp_spirv_disassemble(emitter->arena, code, &text, &why) && survives_as_text(text);
    emitter->out->failed |= why.code == GP_ERROR_MEMORY;
    gp_buffer_printf(emitter->out, "\nSHADER compute %s SPIRV-%s TARGET_ENV spv1.%u\n", name,
                     is_text ? "ASM" : "HEX", minor_version(code));
    if (is_text)
        gp_buffer_add_text(emitter->out, text);
    else
        write_hex(emitter->out, code);
    gp_buffer_add_text(emitter->out, "END\n");
}

static bool is_32_bits(const gp_constant *constant)
{
    return constant->size == sizeof(uint32_t);
}

static void set_default(const gp_module *module, gp_inst *inst, uint64_t bits)
{
    const gp_inst *type = gp_def(module, inst->type);
    if (type->op == SpvOpTypeInt && gp_operand(type, 1))
        bits = (uint64_t)gp_bits_signed(bits, gp_operand(type, 0));
    memcpy(inst->operands, &bits, GP_MIN(sizeof bits, inst->count * sizeof *inst->operands));
}

/* Amber specializes 32-bit constants only, so the others' values become the module's defaults. */
static bool set_defaults(gp_amber_emitter *emitter, const gp_pipeline *pipeline, gp_spirv *code)
{
    gp_module *module;
    if (!gp_module_scan(emitter->arena, *code, &module, emitter->error))
        return false;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        uint32_t id;
        if (inst->op != SpvOpSpecConstant ||
            !gp_decoration(module, inst->id, SpvDecorationSpecId, &id))
            continue;
        const gp_constant *constant = gp_pipeline_find_constant(pipeline, id);
        if (constant && !is_32_bits(constant))
            set_default(module, inst, constant->bits);
    }
    return gp_module_write(module, emitter->arena, code, emitter->error);
}

/* Writes the pipeline's shader unless it is there already, and gives its name. */
static const char *provide_shader(gp_amber_emitter *emitter, size_t index)
{
    const gp_pipeline *pipeline = emitter->pipelines.items[index];
    gp_spirv code = emitter->job->shaders[pipeline->shader].code;
    const char *name = gp_amber_printf(emitter, "shader%u", pipeline->shader);
    for (size_t i = 0; i < pipeline->constant_count; i++) {
        if (!is_32_bits(&pipeline->constants[i])) {
            name = gp_amber_printf(emitter, "%sfor%zu", name, index);
            emitter->failed |= !set_defaults(emitter, pipeline, &code);
            break;
        }
    }
    if (gp_amber_is_first(emitter, name))
        write_shader(emitter, name, code);
    return name;
}

static bool is_word(const char *text)
{
    for (const char *letter = text; *letter; letter++) {
        if (!isgraph((unsigned char)*letter) || strchr("(),", *letter))
            return false;
    }
    return isalpha((unsigned char)*text) || *text == '_';
}

static void write_attach(gp_amber_emitter *emitter, const gp_pipeline *pipeline, const char *shader)
{
    const char *entry = pipeline->entry;
    gp_buffer_printf(emitter->out, "  ATTACH %s", shader);
    if (!is_word(entry))
        gp_amber_cannot_express(emitter, "the name of this entry point");
    else if (strcmp(entry, "main") != 0)
        gp_buffer_printf(emitter->out, " ENTRY_POINT %s", entry);
    for (size_t i = 0; i < pipeline->constant_count; i++) {
        const gp_constant *constant = &pipeline->constants[i];
        if (is_32_bits(constant))
            gp_buffer_printf(emitter->out, " \\\n    SPECIALIZE %u AS uint32 %u", constant->id,
                             (uint32_t)constant->bits);
    }
    gp_buffer_add_char(emitter->out, '\n');
}

static void write_subgroup(gp_buffer *out, const gp_pipeline *pipeline, const char *shader)
{
    uint32_t size = pipeline->subgroup_size;
    if (!size && !pipeline->full_subgroups && !pipeline->varying_subgroup_size)
        return;
    gp_buffer_printf(out, "  SUBGROUP %s\n", shader);
    if (pipeline->full_subgroups)
        gp_buffer_add_text(out, "    FULLY_POPULATED on\n");
    if (pipeline->varying_subgroup_size)
        gp_buffer_add_text(out, "    VARYING_SIZE on\n");
    if (size >= GP_SUBGROUP_SIZE_MIN)
        gp_buffer_printf(out, "    REQUIRED_SIZE %s\n",
                         size == GP_SUBGROUP_SIZE_MIN ? "MIN" : "MAX");
    else if (size)
        gp_buffer_printf(out, "    REQUIRED_SIZE %u\n", size);
    gp_buffer_add_text(out, "  END\n");
}

static void write_ranges(gp_buffer *out, const gp_binding *array, size_t count)
{
    bool has_offsets = false;
    bool has_ranges = false;
    for (size_t i = 0; i < count; i++) {
        has_offsets |= array[i].offset != 0;
        has_ranges |= array[i].range != 0;
    }
    bool is_dynamic = array->kind >= GP_BINDING_UNIFORM_BUFFER_DYNAMIC;
    for (size_t i = 0; is_dynamic && i < count; i++)
        gp_buffer_printf(out, "%s %u", i ? "" : " OFFSET", array[i].dynamic_offset);
    for (size_t i = 0; has_offsets && i < count; i++)
        gp_buffer_printf(out, "%s %" PRIu64, i ? "" : " DESCRIPTOR_OFFSET", array[i].offset);
    for (size_t i = 0; has_ranges && i < count; i++)
        gp_buffer_printf(out, "%s %" PRId64, i ? "" : " DESCRIPTOR_RANGE",
                         array[i].range ? (int64_t)array[i].range : -1);
}

static void write_bind(gp_amber_emitter *emitter, const gp_binding *array, size_t count)
{
    gp_buffer *out = emitter->out;
    bool is_sampler = array->kind == GP_BINDING_SAMPLER;
    gp_buffer_printf(out, "  BIND %s%s", is_sampler ? "SAMPLER" : "BUFFER",
                     count > 1 ? "_ARRAY" : "");
    for (size_t i = 0; i < count; i++) {
        gp_buffer_printf(out, " %s", emitter->declarations[array[i].resource].name);
        if (array[i].element != i || array[i].sampler != array->sampler ||
            array[i].base_mip_level != array->base_mip_level)
            gp_amber_cannot_express(emitter, "a descriptor array with gaps or unlike elements");
        if (gp_binding_has_view(&array[i]) || array[i].is_null)
            gp_amber_cannot_express(emitter, "views of images, or null descriptors");
    }
    if (!is_sampler)
        gp_buffer_printf(out, " AS %s", gp_amber_binding_words[array->kind]);
    if (array->kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
        gp_buffer_printf(out, " SAMPLER %s", emitter->declarations[array->sampler].name);
    gp_buffer_printf(out, " DESCRIPTOR_SET %u BINDING %u", array->set, array->binding);
    if (array->base_mip_level)
        gp_buffer_printf(out, " BASE_MIP_LEVEL %u", array->base_mip_level);
    if (array->kind >= GP_BINDING_UNIFORM_BUFFER)
        write_ranges(out, array, count);
    else if (array->offset || array->range)
        gp_amber_cannot_express(emitter, "a part of a texel buffer");
    gp_buffer_add_char(out, '\n');
}

static int compare_bindings(const void *first, const void *second)
{
    const gp_binding *a = first;
    const gp_binding *b = second;
    if (a->set != b->set)
        return a->set < b->set ? -1 : 1;
    if (a->binding != b->binding)
        return a->binding < b->binding ? -1 : 1;
    return (a->element > b->element) - (a->element < b->element);
}

static void write_binds(gp_amber_emitter *emitter, const gp_pipeline *pipeline)
{
    size_t count = pipeline->binding_count;
    gp_binding *sorted = gp_arena_copy(emitter->arena, pipeline->bindings, count * sizeof *sorted);
    if (!sorted) {
        emitter->out->failed = true;
        return;
    }
    qsort(sorted, count, sizeof *sorted, compare_bindings);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].set == sorted[first].set &&
               sorted[end].binding == sorted[first].binding)
            end++;
        write_bind(emitter, sorted + first, end - first);
    }
}

/* Vulkan takes push constants in whole words. */
static void write_push_buffer(gp_amber_emitter *emitter, const char *name, gp_bytes push)
{
    gp_buffer words = {0};
    gp_buffer_add(&words, push.data, push.size);
    gp_buffer_add(&words, "\0\0\0", -push.size % sizeof(uint32_t));
    gp_amber_declaration declaration = {
        name, {.scalar = GP_TYPE_U32, .rows = 1, .columns = 1}, NULL};
    gp_amber_write_buffer(emitter, declaration, gp_buffer_bytes(&words));
    emitter->out->failed |= words.failed;
    gp_buffer_release(&words);
}

static void write_pipeline(gp_amber_emitter *emitter, size_t index)
{
    const gp_pipeline *pipeline = emitter->pipelines.items[index];
    const char *shader = provide_shader(emitter, index);
    const char *push = gp_amber_printf(emitter, "push%zu", index);
    gp_buffer_add_char(emitter->out, '\n');
    if (pipeline->push.size != 0)
        write_push_buffer(emitter, push, pipeline->push);
    gp_buffer_printf(emitter->out, "PIPELINE compute pipeline%zu\n", index);
    write_attach(emitter, pipeline, shader);
    write_subgroup(emitter->out, pipeline, shader);
    write_binds(emitter, pipeline);
    if (pipeline->push.size != 0)
        gp_buffer_printf(emitter->out, "  BIND BUFFER %s AS push_constant\n", push);
    gp_buffer_add_text(emitter->out, "END\n");
}

static void write_step(gp_amber_emitter *emitter, const gp_step *step)
{
    if (gp_step_has_base(step))
        gp_amber_cannot_express(emitter, "a base workgroup");
    if (step->kind == GP_STEP_COPY)
        gp_buffer_printf(emitter->out, "COPY %s TO %s\n", emitter->declarations[step->source].name,
                         emitter->declarations[step->destination].name);
    else
        gp_buffer_printf(emitter->out, "RUN pipeline%u %u %u %u\n",
                         emitter->pipelines.of_step[step - emitter->job->steps], step->groups[0],
                         step->groups[1], step->groups[2]);
}

static void write_steps(gp_amber_emitter *emitter)
{
    const gp_step *steps = emitter->job->steps;
    size_t count = emitter->job->step_count;
    gp_buffer_add_char(emitter->out, '\n');
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && gp_steps_are_alike(emitter->job, &emitter->pipelines, first, end))
            end++;
        if (end - first > 1)
            gp_buffer_printf(emitter->out, "REPEAT %zu\n  ", end - first);
        write_step(emitter, &steps[first]);
        if (end - first > 1)
            gp_buffer_add_text(emitter->out, "END\n");
    }
    gp_buffer_add_char(emitter->out, '\n');
}

static void write_script(gp_amber_emitter *emitter)
{
    if (emitter->job->address_count != 0 || gp_job_has_fixed_addresses(emitter->job))
        gp_amber_cannot_express(emitter, "buffer device addresses");
    gp_buffer_printf(emitter->out,
                     "#!amber\n# Run it with `amber %s FILE` or `gpuprobe execute FILE`.\n\n",
                     gp_amber_options(emitter->job));
    size_t heading_size = emitter->out->size;
    gp_amber_emit_requirements(emitter);
    if (emitter->out->size != heading_size)
        gp_buffer_add_char(emitter->out, '\n');
    if (!emitter->failed)
        gp_amber_emit_resources(emitter);
    for (size_t i = 0; i < emitter->pipelines.count && !emitter->failed; i++)
        write_pipeline(emitter, i);
    if (emitter->failed)
        return;
    write_steps(emitter);
    gp_amber_emit_expectations(emitter);
}

bool gp_amber_emit(const gp_job *job, gp_buffer *out, gp_error *error)
{
    gp_arena *arena = gp_arena_create();
    if (!arena)
        return gp_fail_memory(error);
    gp_amber_emitter emitter = {
        .arena = arena, .job = job, .out = out, .error = error, .written.arena = arena};
    size_t size_before = out->size;
    emitter.failed = !gp_job_pipelines(arena, job, &emitter.pipelines, error);
    if (!emitter.failed)
        write_script(&emitter);
    gp_arena_destroy(arena);
    if (emitter.failed)
        gp_buffer_truncate(out, size_before);
    return !emitter.failed && gp_buffer_check(out, error);
}
