/*
 * The queue between scanning and decoding. It holds a bounded number of items and works them off
 * when it is full, so memory does not grow with the input. Meanwhile the scan fills a second queue.
 */
#ifndef GP_FATBIN_BATCH_H
#define GP_FATBIN_BATCH_H

#include "fatbin/extract.h"

typedef struct gp_fatbin_batch gp_fatbin_batch;

/* The options and listener must outlive the batch. NULL when out of memory. */
gp_fatbin_batch *gp_fatbin_batch_create(const gp_extract_options *options,
                                        const gp_extract_listener *listener, gp_error *error);
void gp_fatbin_batch_destroy(gp_fatbin_batch *batch); /* accepts NULL */

/* Where the scan is. */
typedef struct {
    gp_extract_input *input;
    const char *member;
} gp_fatbin_batch_place;

/*
 * Each of these copies its entry or message, may flush, and fails as gp_extract does. A module's
 * `payload` is copied too, if it is given; otherwise it is read later, from the input's file.
 */
bool gp_fatbin_batch_add_module(gp_fatbin_batch *batch, gp_fatbin_batch_place place,
                                const gp_fatbin_entry *entry, const uint8_t *payload,
                                gp_error *error);
bool gp_fatbin_batch_add_damage(gp_fatbin_batch *batch, gp_fatbin_batch_place place,
                                uint64_t offset, const char *fault, gp_error *error);
bool gp_fatbin_batch_add_fault(gp_fatbin_batch *batch, gp_extract_input *input,
                               const gp_error *fault, gp_error *error);

/* Follows an input's other items. The file is closed when the batch gets here. */
bool gp_fatbin_batch_add_end(gp_fatbin_batch *batch, gp_extract_input *input, gp_error *error);

/* Returns when all items are done. */
bool gp_fatbin_batch_flush(gp_fatbin_batch *batch, gp_error *error);

#endif
