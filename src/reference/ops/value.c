#include "reference/ops/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/macros.h"
#include "reference/ops/record.h"

_Static_assert(GP_REASON_COUNT <= 1 << (GP_TAG_KIND_SHIFT - GP_TAG_REASON_SHIFT),
               "a tag has room for every reason");

const char *gp_reason_text(gp_reason reason)
{
    static const char *const texts[GP_REASON_COUNT] = {
        [GP_REASON_NONE] = "an unknown cause",
        [GP_REASON_ZERO_DIVISOR] = "a division by zero",
        [GP_REASON_DIVISION_OVERFLOW] = "a division of the least integer by -1",
        [GP_REASON_NEGATIVE_REMAINDER] = "a signed remainder with a negative operand",
        [GP_REASON_WIDE_SHIFT] = "a shift by the operand's width or more",
        [GP_REASON_BIT_FIELD] = "a bit field that does not fit in its operand",
        [GP_REASON_INVERTED_RANGE] = "a range whose bounds are in the wrong order",
        [GP_REASON_CONVERSION_RANGE] = "a conversion of a float that the integer type cannot hold",
        [GP_REASON_DOMAIN] = "an argument outside the function's domain",
        [GP_REASON_DOT_OVERFLOW] = "an overflow inside a saturating dot product",
        [GP_REASON_COMPONENT_INDEX] = "a component index that is out of range",
        [GP_REASON_FORBIDDEN_WRAP] = "an overflow under NoSignedWrap or NoUnsignedWrap",
        [GP_REASON_FLOAT_LATITUDE] = "a float that drivers may compute differently",
        [GP_REASON_NOT_FINITE] = "an infinity or NaN, which drivers may assume not to occur",
        [GP_REASON_NO_PRECISION] = "an argument for which Vulkan promises no precision",
        [GP_REASON_RELAXED] = "a number too large for RelaxedPrecision",
        [GP_REASON_OP_UNDEF] = "an undefined value",
        [GP_REASON_UNINITIALISED] = "a read of uninitialised memory",
        [GP_REASON_UNINITIALISED_READ] = "a read of uninitialised memory",
        [GP_REASON_STAND_IN] = "a stand-in for the result of a faulty instruction",
        [GP_REASON_OUT_OF_RANGE] = "an out-of-range read",
        [GP_REASON_PAST_END] = "a pointer that is not to an element of its array",
        [GP_REASON_INACTIVE_INVOCATION] = "a read from an inactive invocation",
        [GP_REASON_PARTITION] = "ballots that are no partition of the active invocations",
        [GP_REASON_ATOMIC_ORDER] = "the order of atomic operations",
        [GP_REASON_SUBGROUP] = "the subgroup size",
        [GP_REASON_SUBGROUP_LAYOUT] = "how invocations are put into subgroups",
        [GP_REASON_RECONVERGENCE] = "reconvergence that is not promised",
        [GP_REASON_MATRIX_MAPPING] = "how a cooperative matrix is dealt out to invocations",
        [GP_REASON_REDUCTION_ORDER] = "the order in which a cooperative matrix is reduced",
        [GP_REASON_IMAGE] = "latitude in texel conversion or filtering",
        [GP_REASON_BORDER] = "a border colour whose type, integer or float, is not the image's",
        [GP_REASON_PADDING] = "padding that a store of a whole struct or array may overwrite",
        [GP_REASON_ADDRESS_BITS] = "a device address",
        [GP_REASON_ADDRESS] = "a device address",
    };
    return texts[reason < GP_REASON_COUNT ? reason : GP_REASON_NONE];
}

static gp_tag blame_unpacked(const gp_arith *arith, gp_tag tag)
{
    if (gp_tag_is_exact(tag))
        return 0;
    if (gp_tag_kind(tag) >= GP_VALUE_UNKNOWN)
        return tag;
    uint32_t origin = gp_record_of(arith, tag)->origin;
    return gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_FLOAT_LATITUDE, origin);
}

gp_tag gp_tag_blame(const gp_arith *arith, gp_tag tag)
{
    if (gp_tag_kind(tag) != GP_VALUE_PACKED)
        return blame_unpacked(arith, tag);
    gp_tag worst = 0;
    for (unsigned i = 0; i < GP_MAX_PARTS; i++)
        worst = gp_tag_worse(worst, blame_unpacked(arith, gp_record_of(arith, tag)->parts[i]));
    return worst;
}

gp_bounds gp_value_bounds(const gp_arith *arith, gp_tag tag)
{
    const gp_record *record = gp_record_of(arith, tag);
    gp_scalar_type type = record->type;
    if (type == GP_TYPE_U8)
        return (gp_bounds){record->range.low, record->range.high, type};
    const gp_real_format *format = gp_real_format_for(type);
    return (gp_bounds){gp_round_double(format, record->range.low, GP_ROUND_UP),
                       gp_round_double(format, record->range.high, GP_ROUND_DOWN), type};
}

unsigned gp_value_part_width(const gp_arith *arith, gp_tag tag)
{
    return gp_record_of(arith, tag)->width;
}

gp_value gp_value_part(const gp_arith *arith, gp_value whole, unsigned width, unsigned offset,
                       unsigned part_width)
{
    if (part_width == width)
        return whole;
    gp_value part = {(whole.bits >> offset) & gp_bits_mask(part_width), 0};
    if (gp_tag_kind(whole.tag) != GP_VALUE_PACKED) {
        part.tag = blame_unpacked(arith, whole.tag);
        return part;
    }

    const gp_record *record = gp_record_of(arith, whole.tag);
    unsigned first = offset / record->width;
    unsigned last = (offset + part_width - 1) / record->width;
    bool is_one_part = first == last && part_width == record->width;
    for (unsigned i = first; i <= last && i < GP_MAX_PARTS; i++) {
        gp_tag tag = record->parts[i];
        part.tag = gp_tag_worse(part.tag, is_one_part ? tag : blame_unpacked(arith, tag));
    }
    return part;
}

static unsigned finest_width(const gp_arith *arith, gp_tag tag, unsigned width)
{
    bool is_packed = gp_tag_kind(tag) == GP_VALUE_PACKED;
    return is_packed ? GP_MIN(gp_value_part_width(arith, tag), width) : width;
}

static gp_value join_flat(gp_arith *arith, const gp_value *parts, unsigned count,
                          unsigned part_width)
{
    gp_record record = {.kind = GP_VALUE_PACKED, .width = (uint8_t)part_width};
    gp_value whole = {0};
    bool uniform = true;
    for (unsigned i = 0; i < count; i++) {
        gp_tag tag = gp_tag_is_exact(parts[i].tag) ? 0 : parts[i].tag;
        record.parts[i] = gp_tag_kind(tag) == GP_VALUE_PACKED ? gp_tag_blame(arith, tag) : tag;
        uniform &= record.parts[i] == record.parts[0] && gp_tag_kind(tag) != GP_VALUE_BOUNDED;
        whole.bits |= parts[i].bits << (i * part_width);
    }
    whole.tag = uniform ? record.parts[0] : gp_record_add(arith, &record);
    return whole;
}

/* Parts cannot have parts, so packed ones are split first, unless that would split a float. */
gp_value gp_value_join(gp_arith *arith, const gp_value *parts, unsigned count, unsigned part_width)
{
    if (count == 1)
        return parts[0];
    unsigned width = part_width;
    for (unsigned i = 0; i < count; i++) {
        if (gp_tag_kind(parts[i].tag) == GP_VALUE_BOUNDED)
            return join_flat(arith, parts, count, part_width);
        width = finest_width(arith, parts[i].tag, width);
    }
    gp_value pieces[GP_MAX_PARTS];
    unsigned each = part_width / width;
    for (unsigned i = 0; i < count * each; i++)
        pieces[i] = gp_value_part(arith, parts[i / each], part_width, i % each * width, width);
    return join_flat(arith, pieces, count * each, width);
}

gp_value gp_byte_between(gp_arith *arith, uint8_t low, uint8_t high, uint8_t plausible,
                         uint32_t origin)
{
    gp_record record = {.range = {low, high},
                        .origin = origin,
                        .width = 8,
                        .kind = GP_VALUE_BOUNDED,
                        .type = GP_TYPE_U8};
    return (gp_value){plausible, low == high ? 0 : gp_record_add(arith, &record)};
}

static bool allows_unpacked(const gp_arith *arith, gp_value value, uint64_t bits)
{
    if (gp_tag_is_exact(value.tag))
        return value.bits == bits;
    if (gp_tag_kind(value.tag) != GP_VALUE_BOUNDED)
        return true;
    const gp_record *record = gp_record_of(arith, value.tag);
    double x = gp_scalar_to_double(record->type, bits);
    return isnan(record->range.low) ? isnan(x) : gp_range_holds(record->range, x);
}

bool gp_value_allows(const gp_arith *arith, gp_value value, uint64_t bits)
{
    if (gp_tag_kind(value.tag) != GP_VALUE_PACKED)
        return allows_unpacked(arith, value, bits);
    unsigned width = gp_value_part_width(arith, value.tag);
    for (unsigned offset = 0; offset < 64; offset += width) {
        gp_value part = gp_value_part(arith, value, 64, offset, width);
        if (!allows_unpacked(arith, part, (bits >> offset) & gp_bits_mask(width)))
            return false;
    }
    return true;
}

static gp_range range_of(const gp_arith *arith, gp_value value, gp_scalar_type type)
{
    if (gp_tag_kind(value.tag) == GP_VALUE_BOUNDED) {
        const gp_record *record = gp_record_of(arith, value.tag);
        return record->type == type ? record->range : (gp_range){INFINITY, -INFINITY};
    }
    double x = gp_scalar_to_double(type, value.bits);
    return (gp_range){x, x};
}

static gp_value either_unpacked(gp_arith *arith, gp_value a, gp_value b, gp_tag otherwise)
{
    gp_tag worse = gp_tag_worse(a.tag, b.tag);
    if (gp_tag_is_exact(worse))
        return (gp_value){a.bits, a.bits == b.bits ? worse : otherwise};
    if (gp_tag_kind(worse) != GP_VALUE_BOUNDED || a.tag == b.tag)
        return (gp_value){a.bits, worse};

    gp_record record = *gp_record_of(arith, worse);
    gp_range x = range_of(arith, a, record.type);
    gp_range y = range_of(arith, b, record.type);
    if (isnan(x.low) && isnan(y.low))
        return (gp_value){a.bits, worse};
    if (!(x.low <= y.high && y.low <= x.high))
        return (gp_value){a.bits, otherwise};
    record.range = gp_range_hull(x, y);
    record.history.terms = 0;
    return (gp_value){a.bits, gp_record_add(arith, &record)};
}

gp_value gp_value_either(gp_arith *arith, gp_value a, gp_value b, unsigned width, gp_tag otherwise)
{
    unsigned part_width = finest_width(arith, a.tag, finest_width(arith, b.tag, width));
    unsigned count = width / part_width;
    gp_value parts[GP_MAX_PARTS] = {{0}};
    for (unsigned i = 0; i < count; i++) {
        gp_value a_part = gp_value_part(arith, a, width, i * part_width, part_width);
        gp_value b_part = gp_value_part(arith, b, width, i * part_width, part_width);
        parts[i] = either_unpacked(arith, a_part, b_part, otherwise);
    }
    return gp_value_join(arith, parts, count, part_width);
}

gp_tag gp_tag_settle(gp_arith *arith, gp_tag tag)
{
    if (gp_tag_is_exact(tag))
        return 0;
    if (gp_tag_kind(tag) != GP_VALUE_BOUNDED || !gp_record_of(arith, tag)->history.terms)
        return tag;
    gp_record record = *gp_record_of(arith, tag);
    record.history.terms = 0;
    return gp_record_add(arith, &record);
}

/* ---- The pool of records, and its mark-and-sweep collector ---- */

enum {
    FIRST_CAPACITY = 256,
    /* Visiting this many tags costs about as much as making one record. */
    ROOTS_PER_RECORD = 8,
};

void gp_arith_release(gp_arith *arith)
{
    free(arith->records);
    free(arith->states);
    *arith = (gp_arith){0};
}

static bool grow(gp_arith *arith)
{
    if (arith->capacity >= GP_MAX_RECORDS)
        return false;
    uint32_t capacity = arith->capacity ? arith->capacity * 2 : FIRST_CAPACITY;
    gp_record *records = realloc(arith->records, capacity * sizeof *records);
    if (!records)
        return false;
    arith->records = records;
    uint8_t *states = realloc(arith->states, capacity);
    if (!states)
        return false;
    memset(states + arith->capacity, GP_RECORD_FREE, capacity - arith->capacity);
    arith->states = states;
    arith->capacity = capacity;
    return true;
}

bool gp_records_reserve(gp_arith *arith, uint32_t count)
{
    while (arith->capacity - arith->live < count && !arith->failed)
        arith->failed = !grow(arith);
    return !arith->failed;
}

gp_tag gp_record_add(gp_arith *arith, const gp_record *record)
{
    if (!gp_records_reserve(arith, 1))
        return gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_FLOAT_LATITUDE, record->origin);
    uint32_t index = gp_record_take(arith);
    arith->records[index] = *record;
    arith->has_encoded_records |= gp_scalar_is_encoded(record->type);
    return (gp_tag)record->kind << GP_TAG_KIND_SHIFT | index;
}

/* Returns whether the tag has a record. */
static inline bool mark(gp_arith *arith, gp_tag tag)
{
    gp_value_kind kind = gp_tag_kind(tag);
    uint32_t index = tag & GP_RECORD_INDEX_MASK;
    if (kind == GP_VALUE_EXACT || kind >= GP_VALUE_UNKNOWN || index >= arith->capacity ||
        arith->states[index] == GP_RECORD_FREE)
        return false;
    arith->states[index] = GP_RECORD_KEPT;
    return true;
}

static inline void keep(gp_arith *arith, gp_tag tag)
{
    if (!mark(arith, tag) || gp_tag_kind(tag) != GP_VALUE_PACKED)
        return;
    /* A part is never PACKED itself. */
    const gp_record *record = gp_record_of(arith, tag);
    for (unsigned i = 0; i < GP_MAX_PARTS && record->kind == GP_VALUE_PACKED; i++)
        mark(arith, record->parts[i]);
}

void gp_arith_keep(gp_arith *arith, gp_tag tag)
{
    arith->roots++;
    keep(arith, tag);
}

void gp_arith_keep_all(gp_arith *arith, const gp_tag *tags, size_t count)
{
    arith->roots += count;
    for (size_t i = 0; i < count; i++)
        keep(arith, tags[i]);
}

void gp_arith_sweep(gp_arith *arith)
{
    uint8_t *states = arith->states;
    uint32_t live = 0;
    for (size_t i = 0, count = arith->capacity; i < count; i++) {
        states[i] = states[i] == GP_RECORD_KEPT ? GP_RECORD_LIVE : GP_RECORD_FREE;
        live += states[i];
    }
    arith->live = live;
    arith->next = 0;
    size_t spare = live + (arith->capacity / 4 + arith->roots) / ROOTS_PER_RECORD;
    size_t half_of_room = (GP_MAX_RECORDS - arith->live) / 2;
    arith->collect_at = arith->live + (uint32_t)(spare < half_of_room ? spare : half_of_room);
    arith->roots = 0;
}
