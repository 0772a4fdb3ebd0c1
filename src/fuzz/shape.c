#include "fuzz/shape.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "fuzz/slice.h"
#include "reduce/passes/edit.h"
#include "spirv/names.h"
#include "spirv/types.h"

enum {
    MAX_WORDS = 256,
};

typedef enum {
    EVERYDAY,  /* often left in a reduced shader only to carry a wrong value out */
    QUALIFIER, /* always kept, but no reason to drop the everyday words */
    TELLING,
} rank;

typedef struct {
    const char *text;
    rank rank;
} word;

typedef struct {
    const gp_module *module;
    bool is_generous; /* add what a word may become in a reduction */
    bool *is_varying; /* by id: it may differ between invocations */
    word words[MAX_WORDS];
    size_t count;
} survey;

/* Runs of opcodes that a driver is likely to get wrong together. NULL says nothing. */
static const struct {
    SpvOp first, last;
    word word;
} families[] = {
    {SpvOpSpecConstantOp, SpvOpSpecConstantOp, {"specialization", TELLING}},
    {SpvOpFunctionCall, SpvOpFunctionCall, {"call", TELLING}},
    {SpvOpVectorExtractDynamic, SpvOpVectorInsertDynamic, {"vector-index", TELLING}},
    {SpvOpTranspose, SpvOpTranspose, {"matrix", TELLING}},
    {SpvOpConvertFToU, SpvOpConvertUToF, {"float-conversion", EVERYDAY}},
    {SpvOpFConvert, SpvOpFConvert, {"float-conversion", EVERYDAY}},
    {SpvOpIMul, SpvOpIMul, {"multiply", EVERYDAY}},
    {SpvOpUDiv, SpvOpSDiv, {"divide", EVERYDAY}},
    {SpvOpUMod, SpvOpSMod, {"divide", EVERYDAY}},
    {SpvOpFNegate, SpvOpFNegate, {"float-arithmetic", EVERYDAY}},
    {SpvOpFAdd, SpvOpFAdd, {"float-arithmetic", EVERYDAY}},
    {SpvOpFSub, SpvOpFSub, {"float-arithmetic", EVERYDAY}},
    {SpvOpFMul, SpvOpVectorTimesScalar, {"float-arithmetic", EVERYDAY}},
    {SpvOpMatrixTimesScalar, SpvOpOuterProduct, {"matrix", TELLING}},
    {SpvOpDot, SpvOpDot, {"float-arithmetic", EVERYDAY}},
    {SpvOpIAddCarry, SpvOpISubBorrow, {"carry", TELLING}},
    {SpvOpUMulExtended, SpvOpSMulExtended, {"wide-multiply", TELLING}},
    {SpvOpIEqual, SpvOpSLessThanEqual, {"compare", EVERYDAY}},
    {SpvOpFOrdEqual, SpvOpFUnordGreaterThanEqual, {"float-compare", EVERYDAY}},
    {SpvOpShiftRightLogical, SpvOpShiftLeftLogical, {"shift", EVERYDAY}},
    {SpvOpBitFieldInsert, SpvOpBitFieldUExtract, {"bit-field", TELLING}},
    {SpvOpBitReverse, SpvOpBitReverse, {"BitReverse", TELLING}},
    {SpvOpBitCount, SpvOpBitCount, {"BitCount", TELLING}},
    {SpvOpAtomicLoad, SpvOpAtomicXor, {"atomic", TELLING}},
    {SpvOpSwitch, SpvOpSwitch, {"switch", TELLING}},
    {SpvOpGroupNonUniformElect, SpvOpGroupNonUniformElect, {"subgroup-elect", TELLING}},
    {SpvOpGroupNonUniformAll, SpvOpGroupNonUniformAny, {"subgroup-vote", TELLING}},
    {SpvOpGroupNonUniformAllEqual, SpvOpGroupNonUniformAllEqual, {"subgroup-equal", TELLING}},
    {SpvOpGroupNonUniformBroadcast,
     SpvOpGroupNonUniformBroadcastFirst,
     {"subgroup-broadcast", TELLING}},
    {SpvOpGroupNonUniformBallot, SpvOpGroupNonUniformBallotFindMSB, {"subgroup-ballot", TELLING}},
    {SpvOpGroupNonUniformShuffle, SpvOpGroupNonUniformShuffleDown, {"subgroup-shuffle", TELLING}},
    {SpvOpGroupNonUniformIAdd, SpvOpGroupNonUniformLogicalXor, {"subgroup-reduce", TELLING}},
    {SpvOpGroupNonUniformQuadBroadcast, SpvOpGroupNonUniformQuadSwap, {"subgroup-quad", TELLING}},
};

static void add_word(survey *s, const char *text, rank importance)
{
    for (size_t i = 0; i < s->count; i++) {
        if (strcmp(s->words[i].text, text) == 0)
            return;
    }
    if (s->count < MAX_WORDS)
        s->words[s->count++] = (word){text, importance};
}

/* ---- Divergence ---- */

static bool reads_varying(const survey *s, const gp_inst *inst)
{
    if (inst->op == SpvOpVariable)
        return gp_operand(inst, 0) == SpvStorageClassInput;
    if (inst->op == SpvOpFunctionParameter || inst->op == SpvOpFunctionCall ||
        inst->op == SpvOpGroupNonUniformElect)
        return true;
    for (uint32_t i = 0; i < inst->count; i++) {
        if (inst->is_id[i] && inst->operands[i] < s->module->bound &&
            s->is_varying[inst->operands[i]])
            return true;
    }
    return false;
}

/* Follows data alone, which is enough to tell most divergent loops from the others. */
static void find_varying(survey *s)
{
    for (bool changed = true; changed;) {
        changed = false;
        GP_EACH_INST (inst, s->module) {
            bool is_store = inst->op == SpvOpStore;
            uint32_t id = is_store ? gp_pointer_root(s->module, gp_operand(inst, 0))->id : inst->id;
            if (id && !s->is_varying[id] && reads_varying(s, inst))
                changed = s->is_varying[id] = true;
        }
    }
}

static bool diverges(const survey *s, gp_inst *merge)
{
    for (const gp_inst *inst = merge; inst && gp_construct_holds(s->module, merge, inst);
         inst = inst->next) {
        bool chooses = inst->op == SpvOpBranchConditional || inst->op == SpvOpSwitch;
        if (chooses && reads_varying(s, inst))
            return true;
    }
    return false;
}

/* ---- Words ---- */

static void note_loop(survey *s, gp_inst *merge)
{
    bool is_divergent = diverges(s, merge);
    if (is_divergent)
        add_word(s, "divergent-loop", TELLING);
    if (!is_divergent || s->is_generous)
        add_word(s, "loop", TELLING);
}

static void note_width(survey *s, uint32_t type)
{
    bool is_float = gp_type_is_float(s->module, type);
    uint32_t width = gp_type_width(s->module, type);
    if (width == 8)
        add_word(s, "int8", QUALIFIER);
    else if (width == 16)
        add_word(s, is_float ? "float16" : "int16", QUALIFIER);
    else if (width == 64)
        add_word(s, is_float ? "float64" : "int64", QUALIFIER);
}

static void note_glsl(survey *s, uint32_t glsl)
{
    if (glsl >= GLSLstd450FMin && glsl <= GLSLstd450SClamp)
        add_word(s, "min-max", EVERYDAY);
    else
        add_word(s, gp_spirv_glsl_name(glsl), TELLING);
}

static void note_memory(survey *s, const gp_inst *chain)
{
    SpvStorageClass storage = gp_type_storage(s->module, chain->type);
    if (storage == SpvStorageClassWorkgroup)
        add_word(s, "workgroup-memory", TELLING);
    if (storage != SpvStorageClassFunction && storage != SpvStorageClassPrivate)
        return;
    for (uint32_t i = 1; i < chain->count; i++) {
        if (!gp_op_is_constant(gp_def(s->module, chain->operands[i])->op))
            add_word(s, "indexed-variable", TELLING);
    }
}

static void note_instruction(survey *s, gp_inst *inst)
{
    note_width(s, inst->type);
    if (inst->op == SpvOpLoopMerge)
        note_loop(s, inst);
    else if (inst->op == SpvOpSelectionMerge && inst->next->op == SpvOpBranchConditional)
        add_word(s, "branch", EVERYDAY);
    else if (inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain)
        note_memory(s, inst);
    else if (inst->op == SpvOpSelect && gp_type_pointee(s->module, inst->type))
        add_word(s, "variable-pointer", TELLING);
    else if (gp_inst_glsl(s->module, inst))
        note_glsl(s, gp_inst_glsl(s->module, inst));
    for (size_t i = 0; i < GP_COUNT(families); i++) {
        if (inst->op >= families[i].first && inst->op <= families[i].last)
            add_word(s, families[i].word.text, families[i].word.rank);
    }
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(((const word *)a)->text, ((const word *)b)->text);
}

static const char *join_words(gp_arena *arena, survey *s)
{
    rank least = EVERYDAY;
    for (size_t i = 0; i < s->count && !s->is_generous; i++) {
        if (s->words[i].rank == TELLING)
            least = QUALIFIER;
    }
    if (s->count == 0 || s->is_generous)
        add_word(s, "basic", EVERYDAY);
    qsort(s->words, s->count, sizeof *s->words, compare_words);
    gp_buffer text = {0};
    for (size_t i = 0; i < s->count; i++) {
        if (s->words[i].rank >= least)
            gp_buffer_printf(&text, "%s%s", text.size ? " " : "", s->words[i].text);
    }
    return gp_buffer_finish(&text, arena);
}

static bool find_shape(gp_arena *arena, gp_spirv code, uint32_t store_position, bool is_generous,
                       const char **shape, gp_error *error)
{
    gp_module *module;
    if (!gp_module_parse(arena, code, &module, error))
        return false;
    survey s = {module, is_generous, GP_NEW_ARRAY(arena, bool, module->bound)};
    bool is_whole = store_position == GP_WHOLE_SHADER;
    const bool *slice = is_whole ? NULL : gp_slice(module, store_position);
    if (!s.is_varying || (!is_whole && !slice))
        return gp_fail_memory(error);
    find_varying(&s);
    GP_EACH_INST (inst, module) {
        if (is_whole || slice[inst->position])
            note_instruction(&s, inst);
    }
    *shape = join_words(arena, &s);
    return *shape || gp_fail_memory(error);
}

bool gp_shape_of_reduced(gp_arena *arena, gp_spirv code, const char **shape, gp_error *error)
{
    return find_shape(arena, code, GP_WHOLE_SHADER, false, shape, error);
}

bool gp_shape_of_slice(gp_arena *arena, gp_spirv code, uint32_t store_position, const char **shape,
                       gp_error *error)
{
    return find_shape(arena, code, store_position, true, shape, error);
}

static const char *next_word(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

static bool has_word(const char *shape, const char *wanted)
{
    size_t length = strcspn(wanted, " ");
    for (; *shape; shape = next_word(shape)) {
        if (strcspn(shape, " ") == length && strncmp(shape, wanted, length) == 0)
            return true;
    }
    return false;
}

bool gp_shape_includes(const char *shape, const char *part)
{
    for (; *part; part = next_word(part)) {
        if (!has_word(shape, part))
            return false;
    }
    return true;
}
