#include "reduce/needs.h"

/* At least one of these instructions of the best case. */
typedef struct gp_need {
    const gp_pass *pass;
    uint32_t *places;
    size_t count;
    size_t holds_from; /* the index of the first candidate that it may rule out */
} need;

static size_t count_code(gp_spirv module)
{
    size_t count = 0;
    for (size_t at = GP_SPIRV_HEADER_WORDS; at < module.count;
         at += module.words[at] >> SpvWordCountShift)
        count += count > 0 || (module.words[at] & SpvOpCodeMask) == SpvOpFunction;
    return count;
}

bool gp_moves_follow(gp_arena *arena, gp_spirv before, const gp_module *edited, gp_moves *moves)
{
    size_t total = gp_spirv_instruction_count(before);
    uint32_t *after = GP_NEW_ARRAY(arena, uint32_t, total + 1);
    if (!after)
        return false;
    uint32_t place = 1;
    for (const gp_inst *inst = edited->last; inst; inst = inst->prev, place++) {
        if (inst->section == GP_SECTION_FUNCTIONS && inst->position != GP_POSITION_NONE)
            after[total - inst->position] = place;
    }
    for (size_t i = 0; i < moves->count; i++)
        moves->places[i] = after[moves->places[i]];
    if (!moves->places) {
        moves->places = after;
        moves->count = count_code(before) + 1;
    }
    return true;
}

bool gp_needs_add(gp_arena *arena, gp_needs *needs, gp_moves moves, size_t index)
{
    need found = {moves.pass, .holds_from = index + 1};
    for (uint32_t place = 1; moves.pass && !moves.pass->reroutes && place < moves.count; place++) {
        if (!moves.places[place] && !GP_APPEND(arena, found.places, found.count, place))
            return false;
    }
    return found.count == 0 || GP_APPEND(arena, needs->items, needs->count, found);
}

static bool is_met(const need *needed, gp_moves moves)
{
    for (size_t i = 0; i < needed->count; i++) {
        if (moves.places[needed->places[i]])
            return true;
    }
    return false;
}

bool gp_needs_rule_out(const gp_needs *needs, gp_moves moves, size_t index)
{
    for (size_t i = 0; i < needs->count; i++) {
        const need *each = &needs->items[i];
        if (each->pass == moves.pass && each->holds_from <= index && !is_met(each, moves))
            return true;
    }
    return false;
}

static void move(need *needed, gp_moves moves)
{
    size_t kept = 0;
    for (size_t i = 0; moves.places && i < needed->count; i++) {
        if (moves.places[needed->places[i]])
            needed->places[kept++] = moves.places[needed->places[i]];
    }
    needed->count = kept;
}

void gp_needs_settle(gp_needs *needs, size_t last, const gp_moves *winner)
{
    size_t kept = 0;
    for (size_t i = 0; i < needs->count; i++) {
        need each = needs->items[i];
        if (winner)
            move(&each, *winner);
        if (each.count > 0 && each.holds_from <= last)
            needs->items[kept++] = (need){each.pass, each.places, each.count};
    }
    needs->count = kept;
}
