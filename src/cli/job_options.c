#include "cli/job_options.h"

#include "cli/console.h"

#define FIELD(name) offsetof(gp_load_options, name)

/* clang-format off */
#define SHADER_OPTIONS \
    {"entry", 0, CLI_TEXT, FIELD(entry), .value = "NAME", \
     .help = "run this entry point [the only one, or main]"}, \
    {"define", 'D', CLI_LIST, FIELD(defines), .value = "NAME[=VALUE]", \
     .help = "define a macro for GLSL or HLSL, which may have arguments: 'SQ(x)=x*x'"}, \
    {"include", 'I', CLI_LIST, FIELD(include), .value = "DIR", \
     .help = "look for included files here too"}, \
    {"optimize", 'O', CLI_TEXT, FIELD(optimize), .value = "s|0", .implied = "true", \
     .help = "let glslc optimise for speed; -Os for size, -O0 not at all"}, \
    {"target-env", 0, CLI_TEXT, FIELD(target), .value = "ENV", \
     .help = "compile for vulkan1.0 to vulkan1.4, or spv1.0 to spv1.6 [vulkan1.1]"}, \
    {"no-validate", 0, CLI_FLAG, FIELD(skip_validation), \
     .help = "do not validate the modules"}
/* clang-format on */

const cli_option cli_shader_option_table[] = {SHADER_OPTIONS, {0}};

const cli_option cli_job_option_table[] = {
    {"job", 0, CLI_TEXT, FIELD(job), .value = "JOB",
     .help = "run FILE's shader with this job's inputs"},
    {"buffer", 0, CLI_LIST, FIELD(buffers), .value = "SPEC",
     .help = "give a buffer or image: 0=u32:1,2,3 or 1=f32[64] or 2=f32[64]:random(-1,1) or "
             "3=@in.npy or 4=@in.png, with SET. before the binding if not 0"},
    {"groups", 0, CLI_TEXT, FIELD(groups), .value = "X[,Y[,Z]]",
     .help = "dispatch this many workgroups [1]"},
    {"const", 0, CLI_LIST, FIELD(constants), .value = "ID=VALUE",
     .help = "set a specialization constant, by id or by name"},
    {"push", 0, CLI_LIST, FIELD(push), .value = "VALUES",
     .help = "set the push constants: 4,0.5 or u32:4,f32:0.5 or n=4,scale=0.5"},
    {"set", 0, CLI_LIST, FIELD(settings), .value = "NAME=VALUE",
     .help = "set one of the job's sizes or parameters"},
    {"seed", 0, CLI_INTEGER, FIELD(seed), .value = "N",
     .help = "seed all that is random or made up [0]"},
    {"subgroup-size", 0, CLI_TEXT, FIELD(subgroup_size), .value = "N",
     .help = "require this subgroup size, or min or max"},
    {"robust", 0, CLI_FLAG, FIELD(robust), .help = "switch robustBufferAccess on"},
    {"tolerance", 0, CLI_TEXT, FIELD(tolerance), .value = "abs=A,rel=R",
     .help = "let floats be off by A + R * |expected|; one number sets both"},
    SHADER_OPTIONS,
    {0},
};

bool cli_load_job(gp_arena *arena, const char *path, gp_load_options options, gp_job *job,
                  gp_load_log *log, gp_error *error)
{
    *log = (gp_load_log){arena};
    options.log = log;
    if (!gp_job_load(arena, path, &options, job, error))
        return false;
    for (size_t i = 0; i < log->note_count; i++)
        cli_note("%s", log->notes[i]);
    return true;
}
