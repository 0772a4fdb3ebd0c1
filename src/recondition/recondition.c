#include "recondition/recondition.h"

#include "base/pool.h"
#include "recondition/pass.h"
#include "spirv/normalise.h"
#include "spirv/validate.h"

/* A rule has one of the two functions, or both: then they run in this order. */
typedef struct {
    const char *name;
    const char *summary;
    void (*guard_instruction)(gp_guard_pass *pass, gp_inst *inst);
    void (*guard_module)(gp_guard_pass *pass);
} rule_entry;

/*
 * The loop rule may change edges, so it follows all that use the graphs. The undef rule makes
 * constants, so it follows all that ask whether a value is one.
 */
static const rule_entry rules[GP_RULE_COUNT] = {
    [GP_RULE_DIVISION] = {"division", "divisors and remainders kept defined", gp_guard_division},
    [GP_RULE_SHIFT] = {"shift", "shift amounts kept below the width", gp_guard_shift},
    [GP_RULE_BIT_FIELD] = {"bitfield", "bit fields kept inside their integer", gp_guard_bit_field},
    [GP_RULE_WRAP] = {"wrap", "promises not to overflow removed", gp_guard_wrap},
    [GP_RULE_INDEX] = {"index", "indices kept in bounds", gp_guard_index, gp_guard_pointers},
    [GP_RULE_SHUFFLE] = {"shuffle", "undefined shuffle components chosen", gp_guard_shuffle},
    [GP_RULE_IMAGE] = {"image", "texel coordinates kept in bounds", gp_guard_image},
    [GP_RULE_CONVERSION] = {"conversion", "floats kept within their integer type",
                            gp_guard_conversion},
    [GP_RULE_DOMAIN] = {"domain", "GLSL.std.450 arguments kept in their domains", gp_guard_domain},
    [GP_RULE_CONTRACTION] = {"contraction", "float operations held to one rounding each",
                             gp_guard_contraction},
    [GP_RULE_UNINITIALISED] = {"uninitialised", "Function and Private variables zeroed",
                               .guard_module = gp_guard_uninitialised},
    [GP_RULE_WORKGROUP] = {"workgroup", "Workgroup variables zeroed",
                           .guard_module = gp_guard_workgroup},
    [GP_RULE_COHERENT] = {"coherent", "buffers and images made Coherent for barriers",
                          .guard_module = gp_guard_coherence},
    [GP_RULE_UNREACHABLE] = {"unreachable", "OpUnreachable and assumptions taken back",
                             gp_guard_assumption, gp_guard_unreachable},
    [GP_RULE_LOOP] = {"loop", "loops put on the budget", .guard_module = gp_guard_loops},
    [GP_RULE_UNDEF] = {"undef", "OpUndef turned into zero", gp_guard_undef},
};

const char *gp_rule_name(gp_rule rule)
{
    return rules[rule].name;
}

const char *gp_rule_summary(gp_rule rule)
{
    return rules[rule].summary;
}

bool gp_begin_guard(gp_guard_pass *pass, gp_inst *inst)
{
    pass->cursor = gp_builder_before(pass->module, inst);
    if (!GP_APPEND(pass->module->arena, pass->sites, pass->site_count,
                   (gp_guard_site){pass->rule, inst->position}))
        gp_module_fail_memory(pass->module);
    return !gp_module_failed(pass->module);
}

static void guard_instructions(gp_guard_pass *pass, const rule_entry *rule)
{
    GP_EACH_INST (inst, pass->module) {
        if (inst->op == SpvOpFunction)
            pass->function = inst;
        if (inst->position != GP_POSITION_NONE)
            rule->guard_instruction(pass, inst);
    }
}

static bool analyse(gp_guard_pass *pass, gp_error *error)
{
    gp_module *module = pass->module;
    pass->input_bound = module->bound;
    pass->last_indices = (gp_map){.arena = module->arena};
    pass->types = gp_find_type_facts(module);
    if (!pass->types)
        return gp_fail_memory(error);
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_FUNCTIONS) {
        if (inst->op != SpvOpFunction)
            continue;
        gp_cfg *cfg = GP_PUSH(module->arena, pass->functions, pass->function_count);
        if (!cfg)
            return gp_fail_memory(error);
        if (!gp_cfg_build(module, inst, cfg, error))
            return false;
    }
    return true;
}

/* From SPIR-V 1.4 on, an entry point lists every global variable that it may use. */
static void list_new_variables(gp_guard_pass *pass)
{
    gp_module *module = pass->module;
    uint32_t *variables = NULL;
    size_t count = 0;
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        if (inst->id >= pass->input_bound && inst->op == SpvOpVariable &&
            inst->operands[0] == SpvStorageClassPrivate &&
            !GP_APPEND(module->arena, variables, count, inst->id))
            gp_module_fail_memory(module);
    }
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_ENTRY_POINTS) {
        if (inst->op == SpvOpEntryPoint)
            gp_inst_append(module, inst, variables, (uint32_t)count);
    }
}

static bool rewrite(gp_guard_pass *pass, gp_arena *arena, gp_spirv *out, gp_error *error)
{
    for (pass->rule = 0; pass->rule < GP_RULE_COUNT && !gp_module_failed(pass->module);
         pass->rule++) {
        const rule_entry *rule = &rules[pass->rule];
        if (pass->options.skipped_rules & GP_RULE_BIT(pass->rule))
            continue;
        if (pass->rule == GP_RULE_WORKGROUP && !gp_check_entry_point_count(pass->module, error))
            return false;
        if (rule->guard_instruction)
            guard_instructions(pass, rule);
        if (rule->guard_module)
            rule->guard_module(pass);
    }
    if (pass->module->version >= GP_SPIRV_VERSION(1, 4))
        list_new_variables(pass);
    return gp_module_write(pass->module, arena, out, error);
}

static bool fill_report(const gp_guard_pass *pass, gp_arena *arena, gp_recondition_report *report)
{
    *report = (gp_recondition_report){.guard_count = pass->site_count, .sites = pass->sites};
    for (size_t i = 0; i < pass->site_count; i++)
        report->guards[pass->sites[i].rule]++;
    return GP_COPY_ARRAY(arena, report->sites, pass->site_count);
}

bool gp_recondition(gp_arena *arena, gp_spirv in, const gp_recondition_options *options,
                    gp_spirv *out, gp_recondition_report *report, gp_error *error)
{
    gp_guard_pass pass = {.options = options ? *options : (gp_recondition_options){0}};
    if (pass.options.loop_budget == 0)
        pass.options.loop_budget = GP_DEFAULT_LOOP_BUDGET;
    gp_arena *scratch = gp_arena_create();
    if (!scratch)
        return gp_fail_memory(error);
    bool ok = gp_module_parse(scratch, in, &pass.module, error) && analyse(&pass, error) &&
              rewrite(&pass, arena, out, error) &&
              (!report || fill_report(&pass, arena, report) || gp_fail_memory(error));
    gp_arena_destroy(scratch);
    return ok;
}

/* Validation takes longer than the rewrite, which is safe on any input, so both run at once. */
enum {
    VALIDATE,
    REWRITE,
    TASK_COUNT
};

typedef struct {
    gp_arena *arena; /* used by the rewrite alone */
    gp_reconditioning *work;
    bool ok[TASK_COUNT];
    gp_error errors[TASK_COUNT];
} tasks;

static bool rewrite_and_check(gp_arena *arena, gp_reconditioning *work, gp_error *error)
{
    /* The check on our own work would triple the time of a large module. */
    const size_t max_checked_instructions = 100000;
    gp_spirv *output = &work->output;
    if (!gp_recondition(arena, work->input, work->options, output, &work->report, error) ||
        (work->normalise && !gp_spirv_normalise(arena, *output, output, error)))
        return false;
    return !work->validate || gp_spirv_instruction_count(work->input) > max_checked_instructions ||
           gp_spirv_validate(*output, NULL, error) ||
           gp_fail_in(error, "reconditioning has broken the module, which is a bug in gpuprobe");
}

static void run_task(void *context, size_t task, size_t thread)
{
    (void)thread;
    tasks *all = context;
    gp_error *error = &all->errors[task];
    if (task == REWRITE)
        all->ok[task] = rewrite_and_check(all->arena, all->work, error);
    else
        all->ok[task] = !all->work->validate || gp_spirv_validate(all->work->input, NULL, error);
}

bool gp_validate_and_recondition(gp_arena *arena, gp_reconditioning *work, gp_error *error)
{
    tasks all = {arena, work};
    gp_pool *pool = gp_pool_create(TASK_COUNT, error);
    if (!pool)
        return false;
    gp_pool_run(pool, TASK_COUNT, run_task, &all);
    gp_pool_destroy(pool);
    if (all.ok[VALIDATE] && all.ok[REWRITE])
        return true;
    /* Of a module that is too new, the rewrite says best why it cannot go on. */
    bool is_too_new = !all.ok[REWRITE] && all.errors[REWRITE].code == GP_ERROR_UNSUPPORTED;
    const gp_error *cause = &all.errors[all.ok[VALIDATE] || is_too_new ? REWRITE : VALIDATE];
    return gp_fail(error, cause->code, "%s", cause->message);
}
