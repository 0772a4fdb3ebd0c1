/* Reads the input as a campaign's ledger. What it takes must read back once it is written. */
#include <stdlib.h>

#include "fuzz/ledger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_arena *arena = gp_arena_create();
    gp_ledger ledger;
    gp_buffer text = {0};
    gp_error error;
    if (gp_ledger_parse(arena, (gp_bytes){data, size}, &ledger, &error) &&
        (!gp_ledger_format(&ledger, &text, &error) ||
         !gp_ledger_parse(arena, gp_buffer_bytes(&text), &ledger, &error)))
        abort();
    gp_buffer_release(&text);
    gp_arena_destroy(arena);
    return 0;
}
