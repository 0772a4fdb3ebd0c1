/*
 * An editable module: one doubly linked list of instructions in the binary's order, and a table
 * from ids to their definitions. A function runs from its OpFunction to its OpFunctionEnd and a
 * block from its OpLabel to its terminator; cfg.h gives the graph, builder.h adds instructions.
 *
 * The arena owns everything. To copy a module, write it and parse the words again.
 *
 * Two conventions keep callers short and safe on modules that were never validated. Look-ups are
 * total: an unknown id yields an OpNop, a missing operand 0. And failure is sticky: once memory or
 * ids run out, edits do nothing and gp_module_write reports it.
 */
#ifndef GP_SPIRV_MODULE_H
#define GP_SPIRV_MODULE_H

#include "spirv/binary.h"
#include "spirv/grammar.h"

/* The specification's "Logical Layout of a Module". */
typedef enum {
    GP_SECTION_CAPABILITIES,
    GP_SECTION_EXTENSIONS,
    GP_SECTION_IMPORTS,
    GP_SECTION_MEMORY_MODEL,
    GP_SECTION_ENTRY_POINTS,
    GP_SECTION_EXECUTION_MODES,
    GP_SECTION_SOURCE,
    GP_SECTION_NAMES,
    GP_SECTION_PROCESSES,
    GP_SECTION_ANNOTATIONS,
    GP_SECTION_GLOBALS, /* types, constants and variables */
    GP_SECTION_FUNCTIONS,
    GP_SECTION_COUNT,
} gp_section;

#define GP_POSITION_NONE UINT32_MAX

typedef struct gp_inst {
    struct gp_inst *prev, *next;
    uint32_t *operands; /* the words after the result type and id; may be changed in place */
    const bool *is_id;  /* for each of those words */
    uint32_t count;     /* of those words */
    SpvOp op;
    uint32_t type;     /* the result type, or 0 */
    uint32_t id;       /* the result, or 0 */
    uint32_t position; /* index in the parsed binary, or GP_POSITION_NONE if built since */
    uint8_t section;   /* a gp_section */
    bool removed;
} gp_inst;

typedef struct gp_module {
    gp_arena *arena;
    uint32_t version; /* GP_SPIRV_VERSION */
    uint32_t generator;
    uint32_t bound; /* every id is below it */
    gp_inst *first, *last;
    struct gp_module_index *index; /* private to src/spirv */
} gp_module;

/* The current instruction may be removed, and others inserted anywhere, during these loops. */
#define GP_EACH_INST(inst, module)                                                                 \
    for (gp_inst *inst = (module)->first; inst; inst = gp_inst_next(inst))
#define GP_EACH_IN_SECTION(inst, module, which)                                                    \
    for (gp_inst *inst = gp_section_first(module, which); inst && inst->section == (which);        \
         inst = gp_inst_next(inst))
/* From `start` up to, but without, the first `end` opcode: SpvOpFunctionEnd walks a function. */
#define GP_EACH_UNTIL(inst, start, end)                                                            \
    for (gp_inst *inst = (start); inst && inst->op != (end); inst = gp_inst_next(inst))

/* A module without instructions, or NULL if memory ran out. */
gp_module *gp_module_create(gp_arena *arena, uint32_t version);

/*
 * Writing the result gives back the same words. Fails as gp_spirv_check does, with
 * GP_ERROR_INVALID_MODULE, or with GP_ERROR_UNSUPPORTED for a module newer than the grammar.
 * Afterwards each instruction has the operands that the grammar asks for. A type refers only to
 * earlier ids, pointers aside, and nests at most GP_SPIRV_MAX_TYPE_DEPTH deep, so recursion over
 * types is bounded.
 */
bool gp_module_parse(gp_arena *arena, gp_spirv spirv, gp_module **out, gp_error *error);

/*
 * The same for readers, which can do with instructions that do not fit the grammar. What is left of
 * such an instruction is taken for ids, so do not renumber by it.
 */
bool gp_module_scan(gp_arena *arena, gp_spirv spirv, gp_module **out, gp_error *error);

/* Writes the words into `arena`, or reports the module's sticky failure. */
bool gp_module_write(const gp_module *module, gp_arena *arena, gp_spirv *out, gp_error *error);

/* Whether an edit has failed; results since then are 0 or OpNop. */
bool gp_module_failed(const gp_module *module);
bool gp_module_check(const gp_module *module, gp_error *error); /* false if so, and says why */

/* For a caller whose own allocation has failed in the middle of an edit. */
void gp_module_fail_memory(gp_module *module);

/* `count` zeroed elements from the module's arena, or NULL and the sticky failure. */
void *gp_module_alloc(gp_module *module, size_t count, size_t size);

/* The instruction that defines `id`; an OpNop without operands or neighbours if there is none. */
gp_inst *gp_def(const gp_module *module, uint32_t id);

static inline uint32_t gp_operand(const gp_inst *inst, uint32_t index)
{
    return index < inst->count ? inst->operands[index] : 0;
}

/* Not OpPtrAccessChain, which steps to another element first. */
static inline bool gp_inst_is_chain(const gp_inst *inst)
{
    return inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain;
}

static inline bool gp_inst_is_merge(const gp_inst *inst)
{
    return inst->op == SpvOpSelectionMerge || inst->op == SpvOpLoopMerge;
}

/* The next instruction that is still in the module, even from one that has been removed. */
static inline gp_inst *gp_inst_next(const gp_inst *inst)
{
    gp_inst *next = inst->next;
    while (next && next->removed)
        next = next->next;
    return next;
}

/* The literal string that starts at operand `index`; "" if it is missing or unterminated. */
const char *gp_operand_string(const gp_inst *inst, uint32_t index);

/* How many words a literal string fills, with its terminator. */
uint32_t gp_string_words(const char *string);

/* NULL if the section is empty. */
gp_inst *gp_section_first(const gp_module *module, gp_section section);

/* Unlinks `inst` and forgets its id. Its uses, names and decorations stay: see prune.h. */
void gp_inst_remove(gp_module *module, gp_inst *inst);

/* Moves `inst` in front of `before`, or to the end of its section if that is NULL. */
void gp_inst_move(gp_module *module, gp_inst *inst, gp_inst *before);

/*
 * Replaces each id operand and result type `i`, where i < count and replacements[i] != 0, in the
 * globals and functions. One sweep of the module, so gather replacements first.
 */
void gp_module_replace_uses(gp_module *module, const uint32_t *replacements, uint32_t count);

/* Whether the module declares something with this opcode and first operand. */
bool gp_declares(const gp_module *module, SpvOp op, uint32_t operand);

bool gp_module_has_capability(const gp_module *module, SpvCapability capability);
bool gp_module_has_extension(const gp_module *module, const char *name);

/* The GLSLstd450 number of an OpExtInst of that set (its arguments start at operand 2), else 0. */
uint32_t gp_inst_glsl(const gp_module *module, const gp_inst *inst);

/* Whether `inst` is the instruction `number` of any version of NonSemantic.Shader.DebugInfo. */
bool gp_inst_is_debug_info(const gp_module *module, const gp_inst *inst, uint32_t number);

/* Whether `inst` has no meaning: names, source text, lines, and NonSemantic instruction sets. */
bool gp_inst_is_debug(const gp_module *module, const gp_inst *inst);

/* The nearest instruction with this opcode at or above `inst`: its OpLabel or OpFunction. */
gp_inst *gp_enclosing(gp_inst *inst, SpvOp op);

/* The terminator of the block that `inst` is in. */
gp_inst *gp_terminator_after(gp_inst *inst);

/* What a chain of OpAccessChain starts from: a variable, or a pointer of another origin. */
gp_inst *gp_pointer_root(const gp_module *module, uint32_t pointer);

#endif
