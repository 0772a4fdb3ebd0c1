/* What TRACED, BOUNDED and PACKED tags stand for. Records never change once they are made. */
#ifndef GP_REFERENCE_OPS_RECORD_H
#define GP_REFERENCE_OPS_RECORD_H

#include "reference/ops/rounding.h"

enum {
    GP_MAX_PARTS = 8
};

/* A summary of the sums and products behind a float, enough to bound every rearrangement of them.
 * The leaves are the operands that are not themselves such sums or products. */
typedef struct {
    gp_range ideal; /* The result without any rounding. */
    double error;   /* How far from ideal the roundings of any rearrangement can lead. */
    double mass;    /* The result if all leaves were positive: no partial sum is larger. */
    double reach;   /* No partial sum or product is larger; at least 1. */
    double grain;   /* Every term is a multiple of this power of two; 0 if none is known. */
    double finest;  /* So is every partial product of this one; at most 1. */
    unsigned terms; /* How many terms, once multiplied out. 0: no history, the value is a leaf. */
    bool shrinks;   /* A term has a factor below 1, so the mass hides how large the others are. */
} gp_history;

typedef struct gp_record {
    union {
        struct {
            gp_range range;
            gp_history history;
        };
        struct {
            gp_tag parts[GP_MAX_PARTS];
            uint64_t known_bits; /* Exact, although their parts are not. */
        };
    };
    uint32_t origin;
    uint8_t width; /* Of the float or byte, or of each part. */
    uint8_t kind;  /* gp_value_kind */
    uint8_t type;  /* The gp_scalar_type of that float or byte. A bit cast does not change it. */
} gp_record;

/* States lie apart from their records, so that a sweep touches none of those. */
enum {
    GP_RECORD_FREE,
    GP_RECORD_LIVE,
    GP_RECORD_KEPT
};

/* Copies `record` into the pool and returns its tag, or an UNKNOWN one if memory ran out. */
gp_tag gp_record_add(gp_arith *arith, const gp_record *record);

/* Makes sure that gp_record_take will succeed `count` times. False if memory ran out. */
bool gp_records_reserve(gp_arith *arith, uint32_t count);

/* The index of a record to fill in. */
static inline uint32_t gp_record_take(gp_arith *arith)
{
    uint32_t index = arith->next;
    while (arith->states[index] != GP_RECORD_FREE)
        index++;
    arith->states[index] = GP_RECORD_LIVE;
    arith->next = index + 1;
    arith->live++;
    return index;
}

#define GP_RECORD_INDEX_MASK ((1U << GP_TAG_KIND_SHIFT) - 1)

/* For a TRACED, BOUNDED or PACKED tag. Valid until more records are added or reserved. */
static inline const gp_record *gp_record_of(const gp_arith *arith, gp_tag tag)
{
    return &arith->records[tag & GP_RECORD_INDEX_MASK];
}

#endif
