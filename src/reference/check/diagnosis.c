#include "reference/check/diagnosis.h"

#include "base/text.h"
#include "spirv/decorations.h"
#include "spirv/text.h"
#include "spirv/types.h"

static const char *text_of(const gp_machine *machine, const char *format, ...) GP_PRINTF(2, 3);

static const char *text_of(const gp_machine *machine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gp_arena_vprintf(machine->scratch, format, arguments);
    va_end(arguments);
    if (!text)
        return "?";
    gp_text_make_printable(text);
    return text;
}

const char *gp_describe_line(const gp_machine *machine, uint32_t origin)
{
    const gp_site *site = gp_site_of(machine, origin);
    return site && site->file ? text_of(machine, "%s:%u", site->file, site->line) : NULL;
}

const char *gp_describe_origin(const gp_machine *machine, uint32_t origin, bool in_full)
{
    const gp_site *site = gp_site_of(machine, origin);
    if (!site)
        return "the job";
    const gp_shader *shader = &machine->job->shaders[site->shader];
    const char *text = in_full && !machine->options.brief
                           ? gp_spirv_describe(machine->scratch, shader->code, site->position)
                           : site->opcode;
    if (site->file)
        return text_of(machine, "%s:%u: %s", site->file, site->line, text);
    if (machine->job->shader_count > 1 && shader->name)
        return text_of(machine, "%s, instruction %u: %s", shader->name, site->position, text);
    return text_of(machine, "instruction %u: %s", site->position, text);
}

const char *gp_describe_invocation(const gp_machine *machine, gp_actor actor)
{
    uint32_t local[3];
    uint32_t group[3];
    gp_split_index(machine->places[actor.lane].invocation,
                   machine->kernel->reflection.workgroup_size, local);
    gp_workgroup_id(machine->step, actor.group, group);
    return text_of(machine, "invocation (%u, %u, %u) of workgroup (%u, %u, %u)", local[0], local[1],
                   local[2], group[0], group[1], group[2]);
}

const char *gp_describe_view(const gp_machine *machine, const gp_memory_view *view)
{
    if (!view->variable)
        return "a buffer reached by its address";

    const gp_module *module = machine->kernel->reflection.module;
    uint32_t type = gp_type_of(module, view->variable);
    const char *name = gp_name(module, view->variable);
    if (!name)
        name = gp_name(module, gp_type_pointee(module, type));

    if (view->binding)
        return text_of(machine, "the %s at set %u, binding %u%s",
                       view->memory_class == GP_CLASS_IMAGE ? "image" : "buffer",
                       view->binding->set, view->binding->binding,
                       name ? text_of(machine, " (%s)", name) : "");
    return text_of(machine, "the %s variable %s",
                   gp_spirv_storage_class_name(gp_type_storage(module, type)),
                   name ? name : text_of(machine, "%%%u", view->variable));
}

static void show_origin(gp_machine *machine, uint32_t origin)
{
    gp_buffer_printf(&machine->details, "  %s\n", gp_describe_origin(machine, origin, true));
}

void gp_show_actor(gp_machine *machine, const char *role, gp_actor actor)
{
    gp_buffer_printf(&machine->details, "%s %s:\n", role, gp_describe_invocation(machine, actor));
    show_origin(machine, actor.origin);
}

static void stop(gp_machine *machine, gp_outcome outcome, const char *format, va_list arguments)
    GP_PRINTF(3, 0);

static void stop(gp_machine *machine, gp_outcome outcome, const char *format, va_list arguments)
{
    char *message = gp_arena_vprintf(machine->arena, format, arguments);
    if (!message) {
        machine->stop = GP_STOP_ERROR;
        (void)gp_fail_memory(machine->error);
        return;
    }
    gp_text_make_printable(message);
    machine->stop = GP_STOP_FINDING;
    machine->report->outcome = outcome;
    machine->report->message = message;
}

bool gp_stop(gp_machine *machine, gp_outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    stop(machine, outcome, format, arguments);
    va_end(arguments);
    return false;
}

bool gp_stop_at(gp_machine *machine, gp_outcome outcome, uint32_t origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    stop(machine, outcome, format, arguments);
    va_end(arguments);
    /* The kernel's sites are not a thread's to find. */
    if (!machine->is_worker)
        gp_show_actor(machine, "in", gp_current_actor(machine, origin));
    return false;
}

bool gp_stop_at_loop(gp_machine *machine, uint32_t origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = gp_arena_vprintf(machine->scratch, format, arguments);
    va_end(arguments);
    if (!message)
        return gp_stop_for_memory(machine);
    if (!machine->log)
        return gp_stop_at(machine, GP_OUTCOME_INCONCLUSIVE, origin, "%s", message);
    if (!machine->has_strayed)
        gp_fault_at(machine, GP_FAULT_ENDLESS_LOOP, origin, "%s", message);
    if (machine->stop == GP_RUNNING)
        machine->stop = GP_STOP_ABANDON;
    return false;
}

bool gp_stop_for_restart(gp_machine *machine)
{
    machine->stop = GP_STOP_RESTART;
    return false;
}

bool gp_stop_for_memory(gp_machine *machine)
{
    if (machine->heap.is_exhausted)
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED,
                       "the reference would need more than its %u GiB of memory for this job",
                       (unsigned)(GP_REFERENCE_MEMORY_LIMIT >> 30));
    if (machine->arith.failed && machine->arith.capacity == GP_MAX_RECORDS)
        return gp_stop(machine, GP_OUTCOME_UNSUPPORTED,
                       "past a limit of the reference: more than %d computed floats at once",
                       GP_MAX_RECORDS);
    machine->stop = GP_STOP_ERROR;
    return gp_fail_memory(machine->error);
}

bool gp_stop_for_doubt(gp_machine *machine, uint32_t origin, gp_tag tag, const char *use)
{
    gp_tag blame = gp_tag_blame(&machine->arith, tag);
    bool is_undefined = gp_tag_kind(blame) == GP_VALUE_UNDEFINED;
    if (machine->log) {
        if (is_undefined)
            gp_note_undefined_use(machine, origin, blame, use);
        return false;
    }
    machine->is_in_doubt = !is_undefined;
    gp_stop_at(machine, is_undefined ? GP_OUTCOME_UNDEFINED : GP_OUTCOME_INCONCLUSIVE, origin,
               "an %s value, from %s, %s", is_undefined ? "undefined" : "uncertain",
               gp_reason_text(gp_tag_reason(blame)), use);
    gp_buffer_add_text(&machine->details, "the value comes from:\n");
    show_origin(machine, gp_tag_origin(blame));
    return false;
}
