/*
 * Loops over planes: arrays with one 32-bit word for each lane of a batch. Each loop is compiled
 * for the baseline processor and, on x86-64, for AVX2 as well; both give the same results.
 */
#ifndef GP_REFERENCE_OPS_PLANES_H
#define GP_REFERENCE_OPS_PLANES_H

#include "reference/ops/ops.h"

#define GP_ALWAYS_INLINE static inline __attribute__((always_inline))

/* A function with this attribute may be called only if gp_is_host_wide. */
#ifdef __x86_64__
#define GP_WIDE __attribute__((target("avx2,fma,f16c,popcnt")))
#else
#define GP_WIDE
#endif

bool gp_is_host_wide(void);

enum {
    GP_PLANE_BLOCK = 16
};

/* The lanes that a loop covers, in whole blocks. `mask` is all ones for those that are active. */
typedef struct {
    const uint32_t *mask;
    size_t begin, end;
} gp_plane_span;

typedef struct {
    uint32_t least, greatest;
} gp_plane_range;

/*
 * One operation on the operands `in`, whose first is `width` bits wide; floats are singles. Returns
 * true if its result may be undefined, or not finite, in some active lane. No operand is `out`.
 */
typedef bool gp_plane_operation(uint32_t *out, const uint32_t *const in[GP_OP_MAX_OPERANDS],
                                unsigned width, const gp_plane_span *span);

/* Where the planes of a second vector start among a loop's operands, or those of the high words. */
enum {
    GP_SECOND_PLANES = 4,
    GP_OPERAND_PLANES = 8
};

/*
 * The same for one component of a result that draws on whole vectors of words, or that has two
 * members. A short vector is filled up with zeros, or with its first component if it has bools.
 */
typedef bool gp_vector_operation(uint32_t *out, const uint32_t *const in[GP_OPERAND_PLANES],
                                 unsigned component, const gp_plane_span *span);

/* The same for scalars of which some have 64 bits. */
typedef bool gp_long_operation(uint32_t *low, uint32_t *high,
                               const uint32_t *const in[GP_OPERAND_PLANES], unsigned width,
                               const gp_plane_span *span);

/* Those that read a plane look at the active lanes only. */
typedef struct {
    void (*fill)(uint32_t *out, uint32_t word, const gp_plane_span *span);
    void (*blend)(uint32_t *out, const uint32_t *in, const gp_plane_span *span);
    void (*blend_word)(uint32_t *out, uint32_t word, const gp_plane_span *span);
    uint32_t (*all_bits)(const uint32_t *in, const gp_plane_span *span);
    gp_plane_range (*range)(const uint32_t *in, const gp_plane_span *span);
    /* Sets out = base + index * stride, and returns the greatest index. `base` may be `out`. */
    uint32_t (*index)(uint32_t *out, const uint32_t *base, const uint32_t *index, uint32_t stride,
                      const gp_plane_span *span);
    void (*keep_bits)(uint32_t *plane, uint32_t bits, const gp_plane_span *span);
    void (*widen_halves)(uint32_t *out, const uint32_t *in, const gp_plane_span *span);
    /* Returns true if a result is not finite. */
    bool (*round_to_halves)(uint32_t *out, const uint32_t *in, const gp_plane_span *span);
    void (*widen_bfloats)(uint32_t *out, const uint32_t *in, const gp_plane_span *span);
    bool (*round_to_bfloats)(uint32_t *out, const uint32_t *in, const gp_plane_span *span);
    gp_plane_operation *add, *multiply;
    gp_plane_operation *add_product; /* in[0] * in[1] + in[2], rounded twice */
    /* Whether some tag has the kind and the reason of `model`. */
    bool (*has_reason)(const gp_tag *tags, gp_tag model, const gp_plane_span *span);
    void (*raise_tags)(gp_tag *out, const gp_tag *in, const gp_plane_span *span);
    void (*drop_marks)(gp_tag *tags, const gp_plane_span *span); /* all but blame */
    /*
     * Completes concrete floats that have the worst tags of their operands: a blamed one is zero,
     * and a finite one loses its mark. Returns true if a NaN or an infinity has no mark.
     */
    bool (*settle_floats)(uint32_t *words, gp_tag *tags, uint32_t exponent,
                          const gp_plane_span *span);
} gp_plane_tools;

/* `is_wide` may be true only if gp_is_host_wide. */
const gp_plane_tools *gp_plane_tools_for(bool is_wide);

/* The loop for one component of a valid operation, or NULL. At most one of the three has one. */
gp_plane_operation *gp_plane_operation_for(const gp_operation *operation, bool is_wide);
gp_vector_operation *gp_vector_operation_for(const gp_operation *operation, bool is_wide);
gp_long_operation *gp_long_operation_for(const gp_operation *operation, bool is_wide);

/* ---- bounds.c ---- */

/*
 * The bounds of the commonest float operations, for several lanes at once. They are to the bit what
 * gp_evaluate gives, which a test holds them to; a lane with anything unusual is left to it.
 */

/* One scalar of each lane. A mask of 0 makes the first word or tag stand for all. */
typedef struct {
    const uint32_t *words;
    const gp_tag *tags;
    uint32_t word_mask, tag_mask;
} gp_operand_plane;

/* One component of an operation. For a product of vectors, `in` has the pairs of factors. */
typedef struct {
    const gp_operand_plane *in;
    unsigned in_count;
    gp_plane_span span; /* in any multiple of four lanes */
    uint32_t *words;
    gp_tag *tags;
    uint32_t *left; /* set to nonzero for each lane that is left out */
} gp_bounds_request;

/* `float_modes` are those of gp_arith. Nothing suits an x86-64 without AVX2. */
bool gp_bounds_suit(const gp_operation *operation, const uint8_t float_modes[3]);

/* Returns true if it left any lane out. */
bool gp_bound_lanes(gp_arith *arith, const gp_operation *operation,
                    const gp_bounds_request *request);

#endif
