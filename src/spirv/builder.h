/*
 * Adds instructions to a module. Operands are plain words, ids and literals alike, in the order of
 * the specification; the builder knows from the opcode which are which, and whether there is a
 * result. Nothing here reports failure: it sticks to the module (see module.h) and ids come back 0.
 *
 *     gp_builder b = gp_builder_before(module, inst);
 *     uint32_t sum = GP_EMIT(&b, SpvOpIAdd, type, x, gp_const_int(module, type, 1));
 *     GP_EMIT(&b, SpvOpStore, 0, pointer, sum);
 *
 * C leaves the order of a call's arguments open, and ids are handed out in the order of calls. To
 * get the same words from every compiler, let at most one argument of a call create anything.
 */
#ifndef GP_SPIRV_BUILDER_H
#define GP_SPIRV_BUILDER_H

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/module.h"

/* Expands to the two arguments `words, count`. The words are evaluated once. */
#define GP_WORDS(...)                                                                              \
    (const uint32_t[]){__VA_ARGS__},                                                               \
        (uint32_t)(sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

/* A fresh id, for a label or anything else that is used before it is emitted. */
uint32_t gp_new_id(gp_module *module);

/* ---- Code, at a cursor ---- */

typedef struct {
    gp_module *module;
    gp_inst *before; /* NULL: at the end of the module */
} gp_builder;

gp_builder gp_builder_at_end(gp_module *module);
gp_builder gp_builder_before(gp_module *module, gp_inst *inst);
gp_builder gp_builder_after(gp_module *module, gp_inst *inst);

/*
 * Returns the fresh result id, or 0 for an opcode without one. `type` is 0 for one without a type.
 */
uint32_t gp_emit(gp_builder *b, SpvOp op, uint32_t type, const uint32_t *operands, uint32_t count);
#define GP_EMIT(b, op, type, ...) gp_emit(b, op, type, GP_WORDS(__VA_ARGS__))

/* The same with the result id given (0 for none). Never NULL. */
gp_inst *gp_emit_as(gp_builder *b, SpvOp op, uint32_t type, uint32_t id, const uint32_t *operands,
                    uint32_t count);

/* Starts the block `label`, an id from gp_new_id. */
void gp_emit_label(gp_builder *b, uint32_t label);

/* An OpExtInst of GLSL.std.450, which is imported if need be. */
uint32_t gp_emit_glsl(gp_builder *b, enum GLSLstd450 instruction, uint32_t type,
                      const uint32_t *arguments, uint32_t count);
#define GP_EMIT_GLSL(b, instruction, type, ...)                                                    \
    gp_emit_glsl(b, instruction, type, GP_WORDS(__VA_ARGS__))

/*
 * A Function variable at the top of `function`, an OpFunction whose first label has been emitted.
 * `initializer` may be 0.
 */
uint32_t gp_local_variable(gp_module *module, gp_inst *function, uint32_t type,
                           uint32_t initializer);

/* Gives `inst` another opcode and operands; its place, type and id stay. Not for annotations. */
void gp_inst_rewrite(gp_module *module, gp_inst *inst, SpvOp op, const uint32_t *operands,
                     uint32_t count);
#define GP_REWRITE(module, inst, op, ...) gp_inst_rewrite(module, inst, op, GP_WORDS(__VA_ARGS__))

/* Adds operands at the end. It copies the others, so add many at once. */
void gp_inst_append(gp_module *module, gp_inst *inst, const uint32_t *operands, uint32_t count);

/* ---- Declarations, each at the end of its section ---- */

/*
 * Always a new instruction: a struct, an array to decorate, a specialization constant, a memory
 * model, an execution mode, a decoration. Returns its id, or 0 for an opcode without one.
 */
uint32_t gp_declare(gp_module *module, SpvOp op, uint32_t type, const uint32_t *operands,
                    uint32_t count);
#define GP_DECLARE(module, op, type, ...) gp_declare(module, op, type, GP_WORDS(__VA_ARGS__))
#define GP_DECORATE(module, target, ...) GP_DECLARE(module, SpvOpDecorate, 0, target, __VA_ARGS__)
#define GP_DECORATE_MEMBER(module, type, member, ...)                                              \
    GP_DECLARE(module, SpvOpMemberDecorate, 0, type, member, __VA_ARGS__)

/* An equal type or constant without decorations if the module has one, else a new one. */
uint32_t gp_intern(gp_module *module, SpvOp op, uint32_t type, const uint32_t *operands,
                   uint32_t count);
#define GP_INTERN(module, op, type, ...) gp_intern(module, op, type, GP_WORDS(__VA_ARGS__))

/* These do nothing if the module has it already. */
void gp_require_capability(gp_module *module, SpvCapability capability);
void gp_require_extension(gp_module *module, const char *name);

/* A GLCompute entry point with an empty interface. Never NULL. */
gp_inst *gp_add_entry_point(gp_module *module, uint32_t function, const char *name);

/*
 * Lists a global variable in an OpEntryPoint if the module's version wants it there (before 1.4,
 * only Input and Output) and it is not listed yet.
 */
void gp_add_to_interface(gp_module *module, gp_inst *entry_point, uint32_t variable);

/* The same for every entry point of `function`. */
void gp_add_to_interfaces(gp_module *module, uint32_t function, uint32_t variable);

/* Loads a scalar built-in of the entry point `function`, as an unsigned word. */
uint32_t gp_emit_built_in_word(gp_builder *b, uint32_t function, SpvBuiltIn built_in);

/* A global variable that holds a `type`. `initializer` may be 0. */
uint32_t gp_global_variable(gp_module *module, SpvStorageClass storage, uint32_t type,
                            uint32_t initializer);

/* For buffers: always a new type. An array of length 0 is a runtime array. */
uint32_t gp_declare_array(gp_module *module, uint32_t element, uint32_t length, uint32_t stride);
uint32_t gp_declare_block(gp_module *module, uint32_t only_member);

/* A global variable at a binding of set 0. */
uint32_t gp_bound_variable(gp_module *module, SpvStorageClass storage, uint32_t type,
                           uint32_t binding);

void gp_set_name(gp_module *module, uint32_t id, const char *name);

/* ---- Interned types. They add no capability. ---- */

uint32_t gp_type_void(gp_module *module);
uint32_t gp_type_bool(gp_module *module);
uint32_t gp_type_int(gp_module *module, uint32_t width, bool is_signed);
uint32_t gp_type_float(gp_module *module, uint32_t width);
uint32_t gp_type_vector(gp_module *module, uint32_t scalar, uint32_t count); /* `scalar` if 1 */
uint32_t gp_type_matrix(gp_module *module, uint32_t column, uint32_t count);
uint32_t gp_type_array(gp_module *module, uint32_t element, uint32_t length); /* without a stride */
uint32_t gp_type_pointer(gp_module *module, SpvStorageClass storage, uint32_t pointee);

/* ---- Interned constants. A vector type gets the value in every component. ---- */

uint32_t gp_const_bool(gp_module *module, uint32_t type, bool value);
/* The low bits of `bits`, for an integer or a float type. */
uint32_t gp_const_int(gp_module *module, uint32_t type, uint64_t bits);
/* Rounded to the nearest value of the type. */
uint32_t gp_const_float(gp_module *module, uint32_t type, double value);
uint32_t gp_const_u32(gp_module *module, uint32_t value);
uint32_t gp_const_null(gp_module *module, uint32_t type);

#endif
