/* The parts of gp_amber_emit. They write only what Amber's own parser takes. */
#ifndef GP_LOAD_AMBER_EMITTER_H
#define GP_LOAD_AMBER_EMITTER_H

#include "base/map.h"
#include "load/amber/layout.h"

/* How a resource is declared. Those that are copied or compared with each other agree. */
typedef struct {
    const char *name;
    gp_amber_type type;          /* a scalar without a format, or a texel */
    const gp_image_shape *shape; /* or NULL */
} gp_amber_declaration;

/* The first fault is kept, and what is written after it is thrown away. */
typedef struct {
    gp_arena *arena;
    const gp_job *job;
    gp_pipelines pipelines;
    gp_buffer *out;
    gp_error *error;
    bool failed;
    gp_amber_declaration *declarations; /* one for each resource */
    gp_map written;                     /* what must appear only once */
} gp_amber_emitter;

/* Fails as GP_ERROR_UNSUPPORTED: "AmberScript cannot express WHAT". */
void gp_amber_cannot_express(gp_amber_emitter *emitter, const char *what);

/* In the emitter's arena; "" when memory runs out. */
const char *gp_amber_printf(gp_amber_emitter *emitter, const char *format, ...) GP_PRINTF(2, 3);

/* Whether `key` is asked about for the first time. */
bool gp_amber_is_first(gp_amber_emitter *emitter, const char *key);

/* A space, and a literal that Amber reads as the same value. */
void gp_amber_write_value(gp_buffer *out, gp_scalar_type type, uint64_t bits);
void gp_amber_write_real(gp_buffer *out, double value);

/* Whether Amber converts a value without loss: it has no NaN payloads and only normal halves. */
bool gp_amber_is_exact(gp_scalar_type type, uint64_t bits);

void gp_amber_write_buffer(gp_amber_emitter *emitter, gp_amber_declaration declaration,
                           gp_bytes contents);

/* Fills `declarations`, and writes them. */
void gp_amber_emit_resources(gp_amber_emitter *emitter);
void gp_amber_emit_requirements(gp_amber_emitter *emitter);
void gp_amber_emit_expectations(gp_amber_emitter *emitter);

#endif
