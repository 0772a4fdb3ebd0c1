/*
 * Finds bytes that are written through one descriptor variable and used through another, or by
 * their device address.
 *
 * SPIR-V lets a driver assume that variables do not overlap unless they are decorated Aliased.
 * GLSL promises the opposite unless they are `restrict`, yet compiles without that decoration. So
 * only a strict run holds a shader to the letter, and any other only to Restrict.
 */
#ifndef GP_REFERENCE_ALIASING_H
#define GP_REFERENCE_ALIASING_H

#include "reference/races.h"

/* Gives `users` to the objects that need watching. Call it after gp_races_begin_dispatch. */
bool gp_aliasing_begin_dispatch(gp_machine *machine);
void gp_aliasing_end_dispatch(gp_machine *machine);

/* Checks an access to an object that has `users` against those before it, and remembers it. */
bool gp_aliasing_check(gp_machine *machine, const gp_location *location, bool is_write);

#endif
