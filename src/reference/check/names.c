#include <inttypes.h>
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>
#include <string.h>

#include "base/text.h"
#include "reference/check/faults.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

/* ---- Instructions ---- */

/* Where a walk over a module has got to. */
typedef struct {
    gp_arena *arena;
    const gp_module *module;
    const char **files; /* by the id of their OpString, once copied */
    gp_site site;
} cursor;

static void set_line(cursor *at, uint32_t file, uint64_t line)
{
    if (file >= at->module->bound)
        return;
    if (!at->files[file])
        at->files[file] =
            gp_arena_strdup(at->arena, gp_operand_string(gp_def(at->module, file), 0));
    at->site.file = at->files[file];
    at->site.line = (uint32_t)line;
}

static void follow_debug_line(cursor *at, const gp_inst *inst)
{
    uint64_t line = 0;
    gp_constant_bits(at->module, gp_operand(inst, 3), 0, &line);
    set_line(at, gp_operand(gp_def(at->module, gp_operand(inst, 2)), 2), line);
}

/* glslang follows a function's name with the types of its parameters. */
static const char *function_name(const cursor *at, uint32_t id)
{
    const char *name = gp_name(at->module, id);
    return name ? gp_arena_copy(at->arena, name, strcspn(name, "(")) : NULL;
}

static void fill_sites(cursor *at, gp_site *sites)
{
    GP_EACH_INST (inst, at->module) {
        if (inst->op == SpvOpFunction)
            at->site.function = function_name(at, inst->id);
        at->site.position = inst->position;
        at->site.opcode = gp_spirv_op_name(inst->op);
        sites[inst->position] = at->site;
        if (inst->op == SpvOpLine) {
            set_line(at, gp_operand(inst, 0), gp_operand(inst, 1));
        } else if (gp_inst_is_debug_info(at->module, inst,
                                         NonSemanticShaderDebugInfo100DebugLine)) {
            follow_debug_line(at, inst);
        } else if (inst->op == SpvOpNoLine || gp_op_is_terminator(inst->op) ||
                   gp_inst_is_debug_info(at->module, inst,
                                         NonSemanticShaderDebugInfo100DebugNoLine)) {
            at->site.file = NULL;
            at->site.line = 0;
        }
    }
}

static const gp_site *find_sites(const gp_machine *machine, const gp_kernel *kernel)
{
    cursor at = {machine->sanitizer ? machine->arena : machine->scratch, kernel->reflection.module};
    at.site.shader = kernel->pipeline->shader;
    at.files = GP_NEW_ARRAY(machine->scratch, const char *, at.module->bound);
    gp_site *sites = at.files ? GP_NEW_ARRAY(at.arena, gp_site, kernel->origin_count) : NULL;
    if (sites)
        fill_sites(&at, sites);
    return sites;
}

const gp_site *gp_site_of(const gp_machine *machine, uint32_t origin)
{
    for (size_t i = 0; i < machine->kernel_count; i++) {
        gp_kernel *kernel = &machine->kernels[i];
        if (origin - kernel->first_origin >= kernel->origin_count)
            continue;
        if (!kernel->sites)
            kernel->sites = find_sites(machine, kernel);
        return kernel->sites ? &kernel->sites[origin - kernel->first_origin] : NULL;
    }
    return NULL;
}

/* ---- Memory ---- */

gp_element gp_element_behind(const gp_machine *machine, uint64_t pointer, bool is_in_cells,
                             uint32_t type)
{
    if (is_in_cells)
        return (gp_element){NULL, pointer, type};
    uint64_t view = pointer >> GP_VIEW_SHIFT;
    const gp_kernel *kernel = machine->kernel;
    return (gp_element){&kernel->views[view < kernel->view_count ? view : 0],
                        pointer & GP_OFFSET_MASK, type};
}

/* One step of a path: which part of a layout holds an offset, and where in that part it is. */
typedef struct {
    const gp_layout *part; /* NULL if none does */
    uint64_t index, offset;
} descent;

static descent descend_in_bytes(const gp_layout *layout, uint64_t offset)
{
    if (layout->kind == GP_LAYOUT_STRUCT) {
        const gp_layout_member *member = gp_layout_member_at(layout, offset);
        return member ? (descent){member->layout, (uint64_t)(member - layout->members),
                                  offset - member->offset}
                      : (descent){0};
    }
    if (!layout->element || layout->stride == 0)
        return (descent){0};
    bool is_row_major =
        layout->kind == GP_LAYOUT_MATRIX && layout->element->stride > layout->stride;
    uint64_t index = (is_row_major ? offset % layout->element->stride : offset) / layout->stride;
    return (descent){layout->element, index, offset - index * layout->stride};
}

static uint64_t count_cells(const gp_layout *layout)
{
    if (layout->element)
        return layout->count * count_cells(layout->element);
    uint64_t count = 0;
    for (uint64_t i = 0; layout->members && i < layout->count; i++)
        count += count_cells(layout->members[i].layout);
    return GP_MAX(count, 1);
}

static descent descend_in_cells(const gp_layout *layout, uint64_t offset)
{
    if (layout->element) {
        uint64_t stride = GP_MAX(count_cells(layout->element), 1);
        return (descent){layout->element, offset / stride, offset % stride};
    }
    for (uint64_t i = 0; layout->members && i < layout->count; i++) {
        uint64_t count = count_cells(layout->members[i].layout);
        if (offset < count)
            return (descent){layout->members[i].layout, i, offset};
        offset -= count;
    }
    return (descent){0};
}

const gp_layout *gp_scalar_at(const gp_memory_view *view, uint64_t offset)
{
    descent at = {view->layout, 0, offset};
    while (at.part && at.part->kind > GP_LAYOUT_POINTER)
        at = descend_in_bytes(at.part, at.offset);
    return at.part;
}

static void add_step(gp_buffer *text, const gp_layout *layout, uint64_t index)
{
    const char *dot = text->size > 0 ? "." : "";
    if (layout->members && layout->members[index].name)
        gp_buffer_printf(text, "%s%s", dot, layout->members[index].name);
    else if (layout->members)
        gp_buffer_printf(text, "%s_%" PRIu64, dot, index);
    else if (layout->kind == GP_LAYOUT_VECTOR && layout->count <= 4 && index < 4)
        gp_buffer_printf(text, ".%c", "xyzw"[index]);
    else
        gp_buffer_printf(text, "[%" PRIu64 "]", index);
}

/* A block without a name is known by its members alone. */
static void add_variable(gp_buffer *text, const gp_module *module, uint32_t variable,
                         const gp_layout *layout, const gp_binding *binding)
{
    const char *name = gp_name(module, variable);
    bool has_named_members = layout->members && layout->count > 0 && layout->members[0].name;
    if (name)
        gp_buffer_add_text(text, name);
    else if (binding && !has_named_members)
        gp_buffer_printf(text, "binding%u", binding->binding);
    else if (!has_named_members)
        gp_buffer_printf(text, "%%%u", variable);
    if (binding && gp_type_pointee(module, gp_type_of(module, variable)) != layout->type)
        gp_buffer_printf(text, "[%u]", binding->element);
}

/* Makes the element's offset relative to the variable whose cells it is in, and returns its id. */
static uint32_t find_own_variable(const gp_kernel *kernel, gp_element *element,
                                  const gp_layout **layout)
{
    const gp_module *module = kernel->reflection.module;
    for (size_t i = 0; i < kernel->variable_count; i++) {
        const gp_own_variable *own = &kernel->variables[i];
        if (element->offset - own->first >= own->count)
            continue;
        element->offset -= own->first;
        uint32_t type = gp_type_pointee(module, gp_type_of(module, own->variable));
        return gp_layout_of(kernel->reflection.layouts, type, layout, NULL) ? own->named_by : 0;
    }
    return 0;
}

static const char *printable(gp_arena *arena, const gp_buffer *text)
{
    char *copy = text->failed ? NULL : gp_arena_strdup(arena, gp_buffer_text(text));
    if (copy)
        gp_text_make_printable(copy);
    return copy;
}

gp_element_name gp_name_element(const gp_machine *machine, const gp_kernel *kernel,
                                gp_element element)
{
    const gp_memory_view *view = element.view;
    const gp_layout *layout = view ? view->layout : NULL;
    uint32_t variable = view ? view->variable : find_own_variable(kernel, &element, &layout);
    gp_element_name name = {0};
    if (!variable || !layout)
        return name;

    gp_buffer text = {0};
    add_variable(&text, kernel->reflection.module, variable, layout, view ? view->binding : NULL);
    for (uint64_t offset = element.offset; layout->type != element.type;) {
        descent next = (view ? descend_in_bytes : descend_in_cells)(layout, offset);
        if (!next.part)
            break;
        if (view && layout->kind == GP_LAYOUT_RUNTIME_ARRAY) {
            name.array = printable(machine->arena, &text);
            name.length =
                (view->size - GP_MIN(element.offset - offset, view->size)) / layout->stride;
        }
        add_step(&text, layout, next.index);
        layout = next.part;
        offset = next.offset;
    }
    name.text = text.size > 0 ? printable(machine->arena, &text) : NULL;
    gp_buffer_release(&text);
    return name;
}
