#include "fuzz/shape.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "spirv/types.h"

enum {
    MAX_WORDS = 256,
};

/* These are often left in a reduced shader only to carry a wrong value out. */
static const char everyday_words[] = "basic branch compare divide float-arithmetic float-compare "
                                     "float-conversion min-max multiply shift";
/* Where a value was read from hardly matters to a loop that loses it. */
static const char memory_words[] = "indexed-variable workgroup-memory";
static const char width_words[] = "float16 float64 int16 int64 int8";

typedef struct {
    const gp_module *module;
    bool is_generous; /* add what a word may become in a reduction */
    bool *is_varying; /* by id: it may differ between invocations */
    const char *words[MAX_WORDS];
    size_t count;
} survey;

/* Runs of opcodes that drivers tend to get wrong together, finer than the grammar's classes. */
static const struct {
    SpvOp first, last;
    const char *word;
} families[] = {
    {SpvOpSpecConstantOp, SpvOpSpecConstantOp, "specialization"},
    {SpvOpFunctionCall, SpvOpFunctionCall, "call"},
    {SpvOpVectorExtractDynamic, SpvOpVectorInsertDynamic, "vector-index"},
    {SpvOpTranspose, SpvOpTranspose, "matrix"},
    {SpvOpConvertFToU, SpvOpConvertUToF, "float-conversion"},
    {SpvOpFConvert, SpvOpFConvert, "float-conversion"},
    {SpvOpIMul, SpvOpIMul, "multiply"},
    {SpvOpUDiv, SpvOpSDiv, "divide"},
    {SpvOpUMod, SpvOpSMod, "divide"},
    {SpvOpFNegate, SpvOpFNegate, "float-arithmetic"},
    {SpvOpFAdd, SpvOpFAdd, "float-arithmetic"},
    {SpvOpFSub, SpvOpFSub, "float-arithmetic"},
    {SpvOpFMul, SpvOpVectorTimesScalar, "float-arithmetic"},
    {SpvOpMatrixTimesScalar, SpvOpOuterProduct, "matrix"},
    {SpvOpDot, SpvOpDot, "float-arithmetic"},
    {SpvOpIAddCarry, SpvOpISubBorrow, "carry"},
    {SpvOpUMulExtended, SpvOpSMulExtended, "wide-multiply"},
    {SpvOpIEqual, SpvOpSLessThanEqual, "compare"},
    {SpvOpFOrdEqual, SpvOpFUnordGreaterThanEqual, "float-compare"},
    {SpvOpShiftRightLogical, SpvOpShiftLeftLogical, "shift"},
    {SpvOpBitFieldInsert, SpvOpBitFieldUExtract, "bit-field"},
    {SpvOpBitReverse, SpvOpBitReverse, "BitReverse"},
    {SpvOpBitCount, SpvOpBitCount, "BitCount"},
    {SpvOpSwitch, SpvOpSwitch, "switch"},
    {SpvOpGroupNonUniformElect, SpvOpGroupNonUniformElect, "subgroup-elect"},
    {SpvOpGroupNonUniformAll, SpvOpGroupNonUniformAny, "subgroup-vote"},
    {SpvOpGroupNonUniformAllEqual, SpvOpGroupNonUniformAllEqual, "subgroup-equal"},
    {SpvOpGroupNonUniformBroadcast, SpvOpGroupNonUniformBroadcastFirst, "subgroup-broadcast"},
    {SpvOpGroupNonUniformBallot, SpvOpGroupNonUniformBallotFindMSB, "subgroup-ballot"},
    {SpvOpGroupNonUniformShuffle, SpvOpGroupNonUniformShuffleDown, "subgroup-shuffle"},
    {SpvOpGroupNonUniformIAdd, SpvOpGroupNonUniformLogicalXor, "subgroup-reduce"},
    {SpvOpGroupNonUniformQuadBroadcast, SpvOpGroupNonUniformQuadSwap, "subgroup-quad"},
    {SpvOpGroupNonUniformRotateKHR, SpvOpGroupNonUniformRotateKHR, "subgroup-rotate"},
    {SpvOpGroupNonUniformQuadAllKHR, SpvOpGroupNonUniformQuadAnyKHR, "subgroup-quad-vote"},
    {SpvOpGroupNonUniformPartitionNV, SpvOpGroupNonUniformPartitionNV, "subgroup-partition"},
    {SpvOpImageSampleExplicitLod, SpvOpImageSampleExplicitLod, "image-sample"},
    {SpvOpImageFetch, SpvOpImageFetch, "image-fetch"},
    {SpvOpImageGather, SpvOpImageGather, "image-gather"},
    {SpvOpImageRead, SpvOpImageWrite, "storage-image"},
    {SpvOpImageTexelPointer, SpvOpImageTexelPointer, "storage-image"},
    {SpvOpImageQuerySizeLod, SpvOpImageQuerySamples, "image-query"},
};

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

static bool is_telling(const char *word)
{
    return !has_word(everyday_words, word) && !has_word(width_words, word);
}

static void add_word(survey *s, const char *text)
{
    for (size_t i = 0; i < s->count; i++) {
        if (strcmp(s->words[i], text) == 0)
            return;
    }
    if (s->count < MAX_WORDS)
        s->words[s->count++] = text;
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
        add_word(s, "divergent-loop");
    if (!is_divergent || s->is_generous)
        add_word(s, "loop");
}

static void note_width(survey *s, uint32_t type)
{
    bool is_float = gp_type_is_float(s->module, type);
    uint32_t width = gp_type_width(s->module, type);
    if (width == 8)
        add_word(s, "int8");
    else if (width == 16)
        add_word(s, is_float ? "float16" : "int16");
    else if (width == 64)
        add_word(s, is_float ? "float64" : "int64");
}

static void note_glsl(survey *s, uint32_t glsl)
{
    if (glsl >= GLSLstd450FMin && glsl <= GLSLstd450SClamp)
        add_word(s, "min-max");
    else
        add_word(s, gp_spirv_glsl_name(glsl));
}

static void note_memory(survey *s, const gp_inst *chain)
{
    SpvStorageClass storage = gp_type_storage(s->module, chain->type);
    if (storage == SpvStorageClassWorkgroup)
        add_word(s, "workgroup-memory");
    if (storage != SpvStorageClassFunction && storage != SpvStorageClassPrivate)
        return;
    for (uint32_t i = 1; i < chain->count; i++) {
        if (!gp_op_is_constant(gp_def(s->module, chain->operands[i])->op))
            add_word(s, "indexed-variable");
    }
}

static void note_instruction(survey *s, gp_inst *inst)
{
    note_width(s, inst->type);
    if (gp_type_storage(s->module, inst->type) == SpvStorageClassPhysicalStorageBuffer)
        add_word(s, "device-address");
    if (inst->op == SpvOpLoopMerge)
        note_loop(s, inst);
    else if (inst->op == SpvOpSelectionMerge && inst->next->op == SpvOpBranchConditional)
        add_word(s, "branch");
    else if (gp_inst_is_chain(inst))
        note_memory(s, inst);
    else if (inst->op == SpvOpSelect && gp_type_pointee(s->module, inst->type))
        add_word(s, "variable-pointer");
    else if (gp_op_is_atomic(inst->op))
        add_word(s, "atomic");
    else if (gp_inst_glsl(s->module, inst))
        note_glsl(s, gp_inst_glsl(s->module, inst));
    for (size_t i = 0; i < GP_COUNT(families); i++) {
        if (inst->op >= families[i].first && inst->op <= families[i].last)
            add_word(s, families[i].word);
    }
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *join_words(gp_arena *arena, survey *s)
{
    bool drops_everyday = false;
    bool drops_memory = false;
    for (size_t i = 0; i < s->count && !s->is_generous; i++) {
        drops_everyday |= is_telling(s->words[i]);
        drops_memory |= strcmp(s->words[i], "divergent-loop") == 0;
    }
    if (s->count == 0 || s->is_generous)
        add_word(s, "basic");
    qsort(s->words, s->count, sizeof *s->words, compare_words);
    gp_buffer text = {0};
    for (size_t i = 0; i < s->count; i++) {
        if (!(drops_everyday && has_word(everyday_words, s->words[i])) &&
            !(drops_memory && has_word(memory_words, s->words[i])))
            gp_buffer_printf(&text, "%s%s", text.size ? " " : "", s->words[i]);
    }
    return gp_buffer_finish(&text, arena);
}

static void note_alone(survey *s, gp_inst *inst)
{
    note_instruction(s, inst);
    for (uint32_t i = 0; i < inst->count; i++)
        note_width(s, inst->is_id[i] ? gp_type_of(s->module, inst->operands[i]) : 0);
}

bool gp_shape_of(gp_arena *arena, gp_spirv code, gp_shape_scope scope, uint32_t position,
                 const char **shape, gp_error *error)
{
    gp_module *module;
    if (!gp_module_parse(arena, code, &module, error))
        return false;
    survey s = {module, scope == GP_SHAPE_SLICE, GP_NEW_ARRAY(arena, bool, module->bound)};
    bool is_sliced = scope == GP_SHAPE_SLICE && position != GP_WHOLE_SHADER;
    const bool *slice = is_sliced ? gp_slice(module, position) : NULL;
    if (!s.is_varying || (is_sliced && !slice))
        return gp_fail_memory(error);
    find_varying(&s);
    GP_EACH_INST (inst, module) {
        if (scope == GP_SHAPE_INSTRUCTION && inst->position == position)
            note_alone(&s, inst);
        else if (scope != GP_SHAPE_INSTRUCTION && (!slice || slice[inst->position]))
            note_instruction(&s, inst);
    }
    *shape = join_words(arena, &s);
    return *shape || gp_fail_memory(error);
}

bool gp_shape_includes(const char *shape, const char *part)
{
    for (; *part; part = next_word(part)) {
        if (!has_word(shape, part))
            return false;
    }
    return true;
}

/* Those of `shape` that `other` has too. */
static size_t count_telling(const char *shape, const char *other)
{
    size_t count = 0;
    for (; *shape; shape = next_word(shape))
        count += is_telling(shape) && has_word(other, shape);
    return count;
}

bool gp_shape_is_telling(const char *shape)
{
    return count_telling(shape, shape) > 0;
}

bool gp_shapes_are_alike(const char *a, const char *b)
{
    size_t shared = count_telling(a, b);
    if (shared != count_telling(a, a) || shared != count_telling(b, b))
        return false;
    return shared > 0 || gp_shape_includes(a, b) || gp_shape_includes(b, a);
}

bool gp_shapes_overlap(const char *a, const char *b)
{
    return count_telling(a, b) > 0 || gp_shapes_are_alike(a, b);
}

bool gp_words_meet(const char *a, const char *b)
{
    while (*a && !has_word(b, a))
        a = next_word(a);
    return *a != '\0';
}

const char *gp_shape_in_common(gp_arena *arena, const char *a, const char *b)
{
    gp_buffer text = {0};
    for (; *a; a = next_word(a)) {
        if (has_word(b, a))
            gp_buffer_printf(&text, "%s%.*s", text.size ? " " : "", (int)strcspn(a, " "), a);
    }
    return gp_buffer_finish(&text, arena);
}
