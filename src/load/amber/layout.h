/* AmberScript's data types: where the numbers of one element lie, and how a literal is stored. */
#ifndef GP_LOAD_AMBER_LAYOUT_H
#define GP_LOAD_AMBER_LAYOUT_H

#include "data/format.h"
#include "load/amber/reader.h"

enum {
    GP_AMBER_MAX_SLOTS = 1024,
    GP_AMBER_MAX_ELEMENT_BYTES = 1 << 24,
};

typedef enum {
    GP_AMBER_STD430,
    GP_AMBER_STD140,
    GP_AMBER_PACKING_COUNT,
} gp_amber_packing;

/* The place of one number. */
typedef struct {
    uint32_t offset;
    gp_scalar_type type;
} gp_amber_slot;

/* One element of a buffer. Its slots are in order of offset, and there is at least one. */
typedef struct {
    gp_amber_slot *slots;
    size_t slot_count;
    uint32_t size; /* with the padding before the next element */
    uint32_t alignment;
    uint32_t extent;         /* without the padding that a struct's next member may use */
    const gp_format *format; /* NULL for a matrix or struct */
} gp_amber_layout;

typedef struct {
    gp_amber_layout layouts[GP_AMBER_PACKING_COUNT];
} gp_amber_struct;

/* A scalar, vector, matrix or texel, perhaps as the element of an array. */
typedef struct {
    gp_scalar_type scalar;
    uint32_t rows;
    uint32_t columns;
    bool is_array;
    const gp_format *format;
} gp_amber_type;

/* "float", "vec3<int8>[]", "mat2x4<double>", "R8G8_UNORM". */
bool gp_amber_type_by_name(const char *name, gp_amber_type *type);

/* A texel as a script writes it: stored bits, not fractions, and one number if it is packed. */
gp_amber_type gp_amber_type_of_format(const gp_format *format);

/* A `matrix_stride` of 0 is the packing's own. Fails through the reader. */
gp_amber_layout gp_amber_lay_out(gp_amber_reader *reader, gp_amber_type type,
                                 gp_amber_packing packing, uint32_t matrix_stride);

/* The type of all the slots, or GP_TYPE_UNKNOWN if they differ. */
gp_scalar_type gp_amber_common_type(const gp_amber_layout *layout);

/* Reads a literal that suits `type`. */
gp_amber_number gp_amber_read_value(gp_amber_reader *reader, gp_scalar_type type);

/* Stores a literal as Amber does: integers wrap, and float16 is cut, not rounded. */
void gp_amber_store(gp_scalar_type type, gp_amber_number number, uint8_t *place);

#endif
