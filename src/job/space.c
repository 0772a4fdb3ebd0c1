#include "job/space.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "cache/scalar.h"
#include "data/scalar.h"

enum {
    MAX_VARIABLES = GP_SPACE_MAX_PARAMETERS + GP_SPACE_MAX_SIZES,
    BLIND_DRAWS = 32,
    GUIDED_STEPS = 2048,
    MOST_DEALT_POINTS = 1 << 16,
    DEALING_STEPS = 1 << 22,
};

void gp_space_init(gp_space *space, gp_arena *arena, const gp_cache_size *sizes, size_t size_count)
{
    *space = (gp_space){
        .arena = arena,
        .sizes = sizes,
        .size_count = size_count,
        .row_index = {.arena = arena},
        .shard_count = 1,
    };
}

/* Names and values go into JSON, YAML, CSV and terminals, where only plain text is safe. */
static bool check_printable(gp_arena *arena, const char *text, gp_error *error)
{
    const char *printable = gp_text_copy_printable(arena, text);
    if (!printable)
        return gp_fail_memory(error);
    return strcmp(printable, text) == 0 ||
           gp_fail(error, GP_ERROR_INPUT, "'%s' holds a control character, or is not in UTF-8",
                   printable);
}

const gp_axis *gp_space_find_axis(const gp_space *space, const char *name)
{
    for (size_t i = 0; i < space->axis_count; i++)
        if (strcmp(space->axes[i].name, name) == 0)
            return &space->axes[i];
    return NULL;
}

static bool check_new_name(const gp_space *space, const char *name, gp_error *error)
{
    if (space->axis_count == GP_SPACE_MAX_PARAMETERS)
        return gp_fail(error, GP_ERROR_LIMIT, "more than the limit of %d parameters",
                       GP_SPACE_MAX_PARAMETERS);
    if (gp_space_find_axis(space, name))
        return gp_fail(error, GP_ERROR_INPUT, "'%s' is named twice", name);
    for (size_t i = 0; i < space->size_count; i++)
        if (strcmp(space->sizes[i].name, name) == 0)
            return gp_fail(error, GP_ERROR_INPUT, "'%s' is both a size and a parameter", name);
    return check_printable(space->arena, name, error);
}

gp_axis *gp_space_add_axis(gp_space *space, const char *name, gp_error *error)
{
    if (!check_new_name(space, name, error))
        return NULL;
    const char *copy = gp_arena_strdup(space->arena, name);
    gp_axis *axis = copy ? GP_PUSH(space->arena, space->axes, space->axis_count) : NULL;
    if (!axis) {
        gp_fail_memory(error);
        return NULL;
    }
    *axis = (gp_axis){.name = copy, .index = {.arena = space->arena}};
    return axis;
}

bool gp_axis_find_choice(const gp_axis *axis, const char *text, uint16_t *index)
{
    const uint64_t *place = gp_map_find(&axis->index, text, strlen(text));
    if (place && index)
        *index = (uint16_t)*place;
    return place != NULL;
}

/* "010" and "0x10" stay text, so that they reach a command or a shader as they were written. */
static bool parse_decimal(const char *text, int64_t *value)
{
    char again[24];
    if (!gp_text_to_integer(text, value))
        return false;
    snprintf(again, sizeof again, "%" PRId64, *value);
    return strcmp(again, text) == 0;
}

bool gp_axis_add_choice(gp_axis *axis, const char *text, uint16_t *index, gp_error *error)
{
    if (gp_axis_find_choice(axis, text, index))
        return true;
    if (axis->choice_count == GP_SPACE_MAX_CHOICES)
        return gp_fail(error, GP_ERROR_LIMIT, "%s has more than the limit of %d values", axis->name,
                       GP_SPACE_MAX_CHOICES);
    gp_arena *arena = axis->index.arena;
    if (!check_printable(arena, text, error))
        return false;
    gp_choice choice = {gp_arena_strdup(arena, text)};
    choice.is_integer = parse_decimal(text, &choice.integer);
    uint64_t *place = choice.text ? gp_map_insert(&axis->index, text, strlen(text), NULL) : NULL;
    if (!place || !GP_APPEND(arena, axis->choices, axis->choice_count, choice))
        return gp_fail_memory(error);
    *place = axis->choice_count - 1;
    if (index)
        *index = (uint16_t)*place;
    return true;
}

static bool check_integers(const gp_axis *axis, const char *constraint, gp_error *error)
{
    for (size_t i = 0; i < axis->choice_count; i++)
        if (!axis->choices[i].is_integer)
            return gp_fail(error, GP_ERROR_INPUT,
                           "'%s' uses %s, whose value '%s' is not a decimal integer", constraint,
                           axis->name, axis->choices[i].text);
    return true;
}

static const gp_expression *compile(const gp_space *space, const char *text, size_t axis_count,
                                    gp_error *error)
{
    if (space->size_count > GP_SPACE_MAX_SIZES) {
        gp_fail(error, GP_ERROR_LIMIT, "more than the limit of %d sizes", GP_SPACE_MAX_SIZES);
        return NULL;
    }
    const char *names[MAX_VARIABLES];
    for (size_t i = 0; i < space->size_count; i++)
        names[i] = space->sizes[i].name;
    for (size_t i = 0; i < axis_count; i++)
        names[space->size_count + i] = space->axes[i].name;
    return gp_expression_compile(space->arena, text, names, space->size_count + axis_count, error);
}

/* `point` may be NULL if the expression names no parameter. */
static bool evaluate(const gp_space *space, const gp_expression *expression, const gp_point *point,
                     int64_t *result, gp_error *error)
{
    int64_t values[MAX_VARIABLES];
    for (size_t i = 0; i < expression->variable_count; i++) {
        size_t variable = expression->variables[i];
        values[variable] =
            variable < space->size_count || !point
                ? space->sizes[variable].value
                : gp_point_choice(space, point, variable - space->size_count)->integer;
    }
    return gp_expression_evaluate(expression, values, result, error);
}

bool gp_space_add_rule(gp_space *space, const gp_expression *expression, const char *origin,
                       gp_error *error)
{
    size_t last_axis = 0;
    for (size_t i = 0; i < space->axis_count; i++) {
        if (!gp_expression_uses(expression, space->size_count + i))
            continue;
        if (!check_integers(&space->axes[i], expression->text, error))
            return false;
        last_axis = i;
    }
    return GP_APPEND(space->arena, space->constraints, space->constraint_count,
                     (gp_space_rule){expression, origin, last_axis}) ||
           gp_fail_memory(error);
}

bool gp_space_add_constraint(gp_space *space, const char *text, gp_error *error)
{
    const gp_expression *expression = compile(space, text, space->axis_count, error);
    return expression && gp_space_add_rule(space, expression, NULL, error);
}

bool gp_axis_add_integer(gp_axis *axis, int64_t value, uint16_t *index, gp_error *error)
{
    char number[24];
    uint16_t place = 0;
    snprintf(number, sizeof number, "%" PRId64, value);
    if (!gp_axis_add_choice(axis, axis->words ? axis->words[value].text : number, &place, error))
        return false;
    axis->choices[place].is_integer = true;
    axis->choices[place].integer = value;
    if (index)
        *index = place;
    return true;
}

/* A word such as the path "../a" is none. */
bool gp_is_range(const gp_yaml_node *node)
{
    const char *digits = node->text + (*node->text == '-');
    size_t length = strspn(digits, "0123456789abcdefxABCDEF");
    return node->kind == GP_YAML_MAPPING ||
           (isdigit((unsigned char)*digits) && gp_text_starts_with(digits + length, ".."));
}

enum {
    FROM,
    TO,
    STEP,
    FACTOR,
    RANGE_PARTS
};

static bool split_range(gp_arena *arena, const gp_yaml_node *node, const char **parts,
                        gp_error *error)
{
    static const char *const keys[] = {"from", "to", "step", "factor", NULL};
    if (node->kind == GP_YAML_MAPPING) {
        for (size_t i = 0; i < RANGE_PARTS; i++)
            if (!gp_yaml_is_null(gp_yaml_find(node, keys[i])))
                parts[i] = gp_yaml_find(node, keys[i])->text;
        return gp_yaml_check_keys(node, "a range", keys, error);
    }
    char *text = gp_arena_strdup(arena, node->text);
    if (!text)
        return gp_fail_memory(error);
    char *dots = strstr(text, "..");
    char *colon = strchr(dots, ':');
    parts[FROM] = text;
    parts[TO] = dots + 2;
    *dots = '\0';
    if (colon) {
        *colon = '\0';
        parts[colon[1] == 'x' ? FACTOR : STEP] = colon + 1 + (colon[1] == 'x');
    }
    return true;
}

static bool read_bound(const gp_space *space, const char *text, int64_t *value, gp_error *error)
{
    if (!text || gp_scalar_parse(GP_TYPE_I64, text, (uint64_t *)value, NULL))
        return true;
    const gp_expression *expression = compile(space, text, 0, error);
    return expression && evaluate(space, expression, NULL, value, error);
}

bool gp_space_add_range(gp_space *space, gp_axis *axis, const gp_yaml_node *node, gp_error *error)
{
    const char *parts[RANGE_PARTS] = {0};
    int64_t numbers[RANGE_PARTS] = {[STEP] = 1};
    if (!split_range(space->arena, node, parts, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < RANGE_PARTS; i++)
        ok = read_bound(space, parts[i], &numbers[i], error);
    /* One that ends at a size is empty where that size is small. */
    bool is_reversed = ok && numbers[FROM] > numbers[TO] && node->kind == GP_YAML_SCALAR &&
                       gp_text_to_integer(parts[TO], &numbers[TO]);
    bool rises = parts[FACTOR] ? numbers[FROM] > 0 && numbers[FACTOR] > 1 && !parts[STEP]
                               : numbers[STEP] > 0;
    if (ok && (!parts[FROM] || !parts[TO] || !rises || is_reversed))
        ok = gp_fail(error, GP_ERROR_INPUT,
                     "not a rising range such as 1..8, 16..64:16, 1..64:x2 or "
                     "{from: 1, to: 64, factor: 2}");
    for (int64_t value = numbers[FROM]; ok && value <= numbers[TO];) {
        ok = gp_axis_add_integer(axis, value, NULL, error);
        if (parts[FACTOR] ? __builtin_mul_overflow(value, numbers[FACTOR], &value)
                          : __builtin_add_overflow(value, numbers[STEP], &value))
            break;
    }
    return ok || gp_yaml_fail_in(error, node);
}

/* Moves to the end of the item, which is a comma or the end of the list. */
static const char *cut_item(gp_arena *arena, const char **cursor)
{
    gp_buffer item = {0};
    const char *next = *cursor + strspn(*cursor, " ");
    for (size_t depth = 0; *next && (*next != ',' || depth > 0); next++) {
        next += next[0] == '\\' && next[1] == ',';
        depth += strchr("([{", *next) != NULL;
        depth -= depth > 0 && strchr(")]}", *next);
        gp_buffer_add_char(&item, *next);
    }
    while (item.size > 0 && item.data[item.size - 1] == ' ')
        gp_buffer_truncate(&item, item.size - 1);
    *cursor = next;
    return gp_buffer_finish(&item, arena);
}

/* Other text in braces is a word, as a program may take JSON. */
static const gp_yaml_node *make_item(gp_arena *arena, const char *label, const char *text)
{
    gp_error ignored;
    gp_bytes bytes = {(const uint8_t *)text, strlen(text)};
    const gp_yaml_node *parsed = *text == '{' ? gp_yaml_parse(arena, label, bytes, &ignored) : NULL;
    gp_yaml_node word = {GP_YAML_SCALAR, .plain = true, .file = label, .text = text};
    return gp_yaml_find(parsed, "from") ? parsed : gp_arena_copy(arena, &word, sizeof word);
}

const gp_yaml_node *gp_split_values(gp_arena *arena, const char *label, const char *list,
                                    gp_error *error)
{
    gp_yaml_node *items = gp_arena_copy(
        arena, &(gp_yaml_node){GP_YAML_SEQUENCE, .file = label, .text = ""}, sizeof *items);
    bool ok;
    do {
        const char *text = cut_item(arena, &list);
        const gp_yaml_node *item = items && text ? make_item(arena, label, text) : NULL;
        ok = item && gp_yaml_append(arena, items, NULL, item)
                 ? *text || gp_yaml_fail(error, items, "a value is empty")
                 : gp_fail_memory(error);
    } while (ok && *list++);
    return ok ? items : NULL;
}

bool gp_space_add_values(gp_space *space, gp_axis *axis, const char *list, gp_error *error)
{
    const gp_yaml_node *items = gp_split_values(space->arena, axis->name, list, error);
    for (size_t i = 0; items && i < items->count; i++) {
        const gp_yaml_node *item = items->items[i];
        if (!(gp_is_range(item) ? gp_space_add_range(space, axis, item, error)
                                : gp_axis_add_choice(axis, item->text, NULL, error)))
            return false;
    }
    return items != NULL;
}

bool gp_space_add_row(gp_space *space, const gp_point *point, gp_error *error)
{
    bool added = false;
    uint64_t *place = gp_map_insert(&space->row_index, point, gp_point_size(space), &added);
    if (!added)
        return place || gp_fail_memory(error);
    *place = space->row_count;
    return GP_APPEND(space->arena, space->rows, space->row_count, *point) || gp_fail_memory(error);
}

bool gp_space_find_row(const gp_space *space, const gp_point *point, size_t *row)
{
    const uint64_t *place = gp_map_find(&space->row_index, point, gp_point_size(space));
    if (place && row)
        *row = (size_t)*place;
    return place != NULL;
}

static bool holds(const gp_space *space, const gp_space_rule *constraint, const gp_point *point)
{
    int64_t result = 0;
    return evaluate(space, constraint->expression, point, &result, NULL) && result != 0;
}

const char *gp_space_broken_constraint(const gp_space *space, const gp_point *point)
{
    for (size_t i = 0; i < space->constraint_count; i++)
        if (!holds(space, &space->constraints[i], point))
            return space->constraints[i].expression->text;
    return NULL;
}

/*
 * A small space is dealt out like cards, so that the shares are equal and none is empty. Each round
 * starts at a random shard, or a shard could get the same value of the last parameter every time.
 */
bool gp_space_take_shard(gp_space *space, uint32_t shard, uint32_t count, gp_error *error)
{
    gp_map share = {.arena = space->arena};
    gp_random random = {0};
    gp_walk walk = {0};
    gp_walk_result result = gp_walk_next(&walk, space, DEALING_STEPS);
    uint64_t first = 0;
    for (size_t i = 0; result == GP_WALK_FOUND && i < MOST_DEALT_POINTS; i++) {
        if (i % count == 0)
            first = gp_random_below(&random, count);
        if ((first + i) % count == shard &&
            !gp_map_insert(&share, &walk.point, gp_point_size(space), NULL))
            return gp_fail_memory(error);
        result = gp_walk_next(&walk, space, DEALING_STEPS);
    }
    space->shard = shard;
    space->shard_count = count;
    space->share = share;
    space->is_dealt = result == GP_WALK_ENDED;
    return true;
}

/* In a large space a hash gives every shard a like share of the good and the bad. */
static bool is_in_shard(const gp_space *space, const gp_point *point)
{
    if (space->shard_count == 1)
        return true;
    if (space->is_dealt)
        return gp_map_find(&space->share, point, gp_point_size(space)) != NULL;
    gp_random mixer = {0};
    for (size_t i = 0; i < space->axis_count; i++)
        mixer.state = gp_random_next(&mixer) ^ point->choice[i];
    return gp_random_below(&mixer, space->shard_count) == space->shard;
}

bool gp_space_allows(const gp_space *space, const gp_point *point)
{
    for (size_t i = 0; i < space->axis_count; i++)
        if (point->choice[i] >= space->axes[i].choice_count)
            return false;
    if (space->rows && !gp_space_find_row(space, point, NULL))
        return false;
    return is_in_shard(space, point) && !gp_space_broken_constraint(space, point);
}

double gp_space_combinations(const gp_space *space)
{
    double count = 1;
    for (size_t i = 0; i < space->axis_count; i++)
        count *= (double)space->axes[i].choice_count;
    return count;
}

/* Sums, because the order in which things are listed does not change a space. */
uint64_t gp_space_hash(const gp_space *space)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < space->axis_count; i++) {
        const gp_axis *axis = &space->axes[i];
        uint64_t name_hash = gp_hash_text(axis->name, 0);
        for (size_t j = 0; j < axis->choice_count; j++)
            hash += gp_hash_text(axis->choices[j].text, name_hash);
    }
    for (size_t i = 0; i < space->constraint_count; i++)
        hash += gp_hash_text(space->constraints[i].expression->text, 0);
    return hash;
}

uint64_t gp_point_hash(const gp_space *space, const gp_point *point)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < space->axis_count; i++)
        hash += gp_hash_text(gp_point_choice(space, point, i)->text,
                             gp_hash_text(space->axes[i].name, 0));
    return hash;
}

void gp_point_describe(const gp_space *space, const gp_point *point, gp_buffer *out)
{
    for (size_t i = 0; i < space->axis_count; i++)
        gp_buffer_printf(out, "%s%s=%s", i ? " " : "", space->axes[i].name,
                         gp_point_choice(space, point, i)->text);
}

json_t *gp_point_to_json(const gp_space *space, const gp_point *point)
{
    json_t *object = json_object();
    for (size_t i = 0; object && i < space->axis_count; i++) {
        gp_yaml_node value = gp_scalar_from_choice(gp_point_choice(space, point, i)->text);
        if (json_object_set_new(object, space->axes[i].name, gp_scalar_to_json(&value)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

json_t *gp_point_to_texts(const gp_space *space, const gp_point *point)
{
    json_t *config = json_object();
    for (size_t i = 0; config && i < space->axis_count; i++) {
        json_t *text = json_string(gp_point_choice(space, point, i)->text);
        if (json_object_set_new(config, space->axes[i].name, text) != 0) {
            json_decref(config);
            return NULL;
        }
    }
    return config;
}

static gp_walk_result next_row(gp_walk *walk, const gp_space *space)
{
    while (walk->next_row < space->row_count) {
        walk->point = space->rows[walk->next_row++];
        if (is_in_shard(space, &walk->point) && !gp_space_broken_constraint(space, &walk->point))
            return GP_WALK_FOUND;
    }
    return GP_WALK_ENDED;
}

static bool holds_at_axis(const gp_space *space, const gp_point *point, size_t axis)
{
    for (size_t i = 0; i < space->constraint_count; i++) {
        const gp_space_rule *constraint = &space->constraints[i];
        if (constraint->last_axis == axis && !holds(space, constraint, point))
            return false;
    }
    return true;
}

gp_walk_result gp_walk_next(gp_walk *walk, const gp_space *space, uint64_t step_limit)
{
    if (space->rows)
        return next_row(walk, space);
    for (; walk->steps < step_limit; walk->steps++) {
        size_t axis = walk->depth;
        size_t count = space->axes[axis].choice_count;
        if (walk->tried[axis] == count) {
            if (axis == 0)
                return GP_WALK_ENDED;
            walk->depth--;
            continue;
        }
        size_t choice = walk->first.choice[axis] + walk->tried[axis]++;
        walk->point.choice[axis] = (uint16_t)(choice < count ? choice : choice - count);
        if (!holds_at_axis(space, &walk->point, axis))
            continue;
        if (axis + 1 < space->axis_count)
            walk->tried[++walk->depth] = 0;
        else if (is_in_shard(space, &walk->point))
            return GP_WALK_FOUND;
    }
    return GP_WALK_PAUSED;
}

static gp_point draw(const gp_space *space, gp_random *random)
{
    if (space->rows)
        return space->rows[gp_random_below(random, space->row_count)];
    gp_point point = {0};
    for (size_t i = 0; i < space->axis_count; i++)
        point.choice[i] = (uint16_t)gp_random_below(random, space->axes[i].choice_count);
    return point;
}

/* Blind draws are uniform. Under tight constraints a walk from a random corner finds more. */
bool gp_space_sample(const gp_space *space, gp_random *random, gp_point *point)
{
    for (int i = 0; i < BLIND_DRAWS; i++) {
        *point = draw(space, random);
        if (gp_space_allows(space, point))
            return true;
    }
    gp_walk walk = {.first = *point};
    if (space->rows)
        walk.next_row = gp_random_below(random, space->row_count);
    bool found = gp_walk_next(&walk, space, GUIDED_STEPS) == GP_WALK_FOUND;
    *point = walk.point;
    return found;
}
