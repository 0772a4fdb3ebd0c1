/* Commands and their option tables. One table drives parsing, help and shell completion. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

typedef enum {
    CLI_YES = 0,
    CLI_NO = 1,
    CLI_TROUBLE = 2,
    CLI_UNSUPPORTED = 77,
} cli_status;

/* Each names the type of the field that it fills. */
typedef enum {
    CLI_FLAG,     /* bool */
    CLI_TEXT,     /* const char * */
    CLI_LIST,     /* gp_texts; the option may be repeated */
    CLI_WORDS,    /* the same, with each value split at its commas */
    CLI_INTEGER,  /* int64_t, from `minimum` to `maximum` (0: no maximum) */
    CLI_NUMBER,   /* double, finite and not negative */
    CLI_DURATION, /* double, in seconds, above 0 */
    CLI_CHOICE,   /* int: an index into `choices` */
} cli_option_type;

/* A table of these ends with {0}. */
typedef struct {
    const char *name; /* without its dashes */
    char letter;      /* or 0 */
    cli_option_type type;
    size_t offset;     /* of its field, in the group's struct */
    const char *value; /* what help calls the value; FILE, JOB, OUT, DIR and SPEC may be paths */
    const char *help;  /* one sentence without its full stop, the default in brackets */
    const char *const *choices; /* ends with NULL */
    int64_t minimum;
    int64_t maximum;
    const char *implied; /* if not NULL, the value when none is joined to the option, as in -O */
} cli_option;

static inline bool cli_option_needs_value(const cli_option *option)
{
    return option->type != CLI_FLAG && !option->implied;
}

/* A titled table whose struct lies at `offset` in the command's. A list ends with {0}. */
typedef struct {
    const char *title;
    const cli_option *options;
    size_t offset;
} cli_option_group;

typedef struct {
    const char *name;
    const char *summary;      /* a phrase for the list of commands */
    const char *usage;        /* one line for each form, without "gpuprobe NAME" */
    const char *description;  /* paragraphs; help wraps them, except indented lines */
    const char *examples;     /* lines */
    const char *const *verbs; /* what the first operand may be, ending with NULL; or NULL */
    const cli_option_group *groups;
    const void *defaults; /* the options struct before parsing; NULL for zeros */
    size_t options_size;
    bool keeps_separator; /* "--" stays among the operands, since a program follows it */
    /* The arena lives until the program ends. */
    cli_status (*run)(gp_arena *arena, const void *options, gp_texts operands);
} cli_command;

/* Every command, ending with NULL. */
extern const cli_command *const cli_commands[];

extern const cli_command cli_autotune_command;
extern const cli_command cli_cache_command;
extern const cli_command cli_capture_command;
extern const cli_command cli_check_command;
extern const cli_command cli_completion_command;
extern const cli_command cli_devices_command;
extern const cli_command cli_execute_command;
extern const cli_command cli_fuzz_command;
extern const cli_command cli_interesting_command;
extern const cli_command cli_ptx_extract_command;
extern const cli_command cli_recondition_command;
extern const cli_command cli_reduce_command;

/* Parsing a command line by a command's tables, in the GNU manner. */

/* What every command takes. */
typedef struct {
    bool quiet;
    bool verbose;
    bool help;
    bool version;
} cli_common_options;

extern const cli_option cli_common_option_table[];

typedef struct {
    cli_common_options common;
    void *options; /* the command's own struct */
    gp_texts operands;
} cli_arguments;

/* Whether its value may name a file, by what help calls that value. */
bool cli_option_takes_path(const cli_option *option);

/* `words` ends with NULL. */
bool cli_parse(gp_arena *arena, const cli_command *command, char *const *words,
               cli_arguments *arguments, gp_error *error);

#endif
