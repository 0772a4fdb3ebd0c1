#include "tune/recording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tune/csv.h"

#define TIME_COLUMN "time_ms"
#define SCORE_COLUMN "score"

enum {
    MAX_TITLE_ROWS = 50,
};

typedef struct {
    gp_csv csv;
    gp_space *space;
    gp_recording *recording;
    size_t axis_columns[GP_SPACE_MAX_PARAMETERS];
    size_t cost_column;
    size_t column_count;
    char decimal_mark;
} reader;

static bool find_column(const gp_csv *csv, const char *name, size_t *column)
{
    for (*column = csv->cell_count; *column > 0;)
        if (strcasecmp(gp_csv_cell(csv, --*column), name) == 0)
            return true;
    return false;
}

static bool is_header(reader *state)
{
    state->recording->is_score = !find_column(&state->csv, TIME_COLUMN, &state->cost_column);
    return state->csv.cell_count > 1 &&
           (!state->recording->is_score ||
            find_column(&state->csv, SCORE_COLUMN, &state->cost_column));
}

/* The delimiter is the one that sets the time's column apart; what is above that is a title. */
static bool find_header(reader *state, const char *text)
{
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        gp_csv_release(&state->csv);
        state->csv = (gp_csv){.next = text, .delimiter = *delimiter};
        for (int row = 0; row < MAX_TITLE_ROWS && gp_csv_read_row(&state->csv, NULL); row++)
            if (is_header(state))
                return true;
    }
    return false;
}

/* A column without a name holds row numbers, or nothing. */
static bool read_header(reader *state, gp_error *error)
{
    state->column_count = state->csv.cell_count;
    for (size_t column = 0; column < state->column_count; column++) {
        const char *name = gp_csv_cell(&state->csv, column);
        if (column == state->cost_column || !*name)
            continue;
        if (strcasecmp(name, gp_csv_cell(&state->csv, state->cost_column)) == 0)
            return gp_fail(error, GP_ERROR_INPUT, "two columns are called '%s'", name);
        if (!gp_space_add_axis(state->space, name, error))
            return false;
        state->axis_columns[state->space->axis_count - 1] = column;
    }
    return state->space->axis_count > 0 ||
           gp_fail(error, GP_ERROR_INPUT, "the header names no parameter");
}

/* The first time that leaves no doubt settles whether "1,234" is a thousand or one. */
static bool find_decimal_mark(reader *state, gp_error *error)
{
    gp_csv ahead = {.next = state->csv.next, .delimiter = state->csv.delimiter};
    size_t doubtful_line = 0;
    while (!state->decimal_mark && gp_csv_read_row(&ahead, NULL) && ahead.cell_count > 0) {
        const char *time = gp_csv_cell(&ahead, state->cost_column);
        state->decimal_mark = gp_csv_decimal_mark(time);
        if (!doubtful_line && strchr(time, ','))
            doubtful_line = state->csv.lines_passed + ahead.line;
    }
    gp_csv_release(&ahead);
    if (state->decimal_mark)
        return true;
    state->decimal_mark = doubtful_line ? ',' : '.';
    if (!doubtful_line || state->csv.delimiter == ';')
        return true;
    state->csv.line = doubtful_line;
    return gp_fail(error, GP_ERROR_INPUT,
                   "the comma in this time may mark decimals or thousands; write it with a point");
}

static bool means_failure(const char *text)
{
    static const char *const words[] = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "inf"};
    for (size_t i = 0; i < GP_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

static bool read_cost(const reader *state, double *cost, gp_error *error)
{
    const char *text = gp_csv_cell(&state->csv, state->cost_column);
    gp_csv_number number;
    *cost = INFINITY;
    if (means_failure(text))
        return true;
    if (gp_csv_read_number(text, state->decimal_mark, &number))
        *cost = strtod(number.text, NULL);
    if (!isfinite(*cost))
        return gp_fail(error, GP_ERROR_INPUT,
                       "'%s' is not a number with '%c' as its decimal mark; leave a failure empty",
                       text, state->decimal_mark);
    if (state->recording->is_score)
        *cost = -*cost;
    else if (*cost < 0)
        return gp_fail(error, GP_ERROR_INPUT, "the time %s is negative; leave a failure empty",
                       text);
    return true;
}

/* A spreadsheet may have turned 1024 into "1,024", "1024,00" or "1.024E+03". */
static const char *normalise_value(const char *text, char decimal_mark, gp_csv_number *number)
{
    if (!gp_csv_read_number(text, decimal_mark, number))
        return text;
    double value = strpbrk(number->text, ".eE") ? strtod(number->text, NULL) : NAN;
    if (value == floor(value) && fabs(value) < 1e15)
        snprintf(number->text, sizeof number->text, "%.0f", value);
    return number->text;
}

static bool read_point(const reader *state, gp_point *point, gp_error *error)
{
    for (size_t i = 0; i < state->space->axis_count; i++) {
        gp_csv_number number;
        const char *text = gp_csv_cell(&state->csv, state->axis_columns[i]);
        if (!*text)
            return gp_fail(error, GP_ERROR_INPUT, "%s has no value", state->space->axes[i].name);
        if (!gp_axis_add_choice(&state->space->axes[i],
                                normalise_value(text, state->decimal_mark, &number),
                                &point->choice[i], error))
            return false;
    }
    return true;
}

static bool check_width(const reader *state, gp_error *error)
{
    size_t needed = GP_MAX(state->cost_column, state->axis_columns[state->space->axis_count - 1]);
    size_t count = state->csv.cell_count;
    while (count > state->column_count && !*gp_csv_cell(&state->csv, count - 1))
        count--;
    return (count > needed && count <= state->column_count) ||
           gp_fail(error, GP_ERROR_INPUT, "this row has %zu cells, but the header has %zu", count,
                   state->column_count);
}

static bool add_row(reader *state, gp_error *error)
{
    gp_recording *recording = state->recording;
    gp_point point = {0};
    double cost = 0;
    size_t row = 0;
    if (!check_width(state, error) || !read_cost(state, &cost, error) ||
        !read_point(state, &point, error))
        return false;
    if (gp_space_find_row(state->space, &point, &row))
        return recording->costs[row] == cost ||
               gp_fail(error, GP_ERROR_INPUT,
                       "an earlier row gives this configuration another time");
    if (recording->cost_count == GP_RECORDING_MAX_ROWS)
        return gp_fail(error, GP_ERROR_LIMIT, "more than the limit of %zu rows",
                       GP_RECORDING_MAX_ROWS);
    double *slot = GP_PUSH(state->space->arena, recording->costs, recording->cost_count);
    if (!slot)
        return gp_fail_memory(error);
    *slot = cost;
    return gp_space_add_row(state->space, &point, error);
}

/* Files that were joined with cat repeat their header. */
static bool repeats_header(const reader *state)
{
    const char *name = state->recording->is_score ? SCORE_COLUMN : TIME_COLUMN;
    for (size_t i = 0; i < state->space->axis_count; i++)
        if (strcmp(gp_csv_cell(&state->csv, state->axis_columns[i]), state->space->axes[i].name) !=
            0)
            return false;
    return strcasecmp(gp_csv_cell(&state->csv, state->cost_column), name) == 0;
}

/* Some put a row of units under the header. */
static bool holds_units(const reader *state)
{
    if (state->space->row_count > 0)
        return false;
    const char *time = gp_csv_cell(&state->csv, state->cost_column);
    if (!strpbrk(time, "0123456789") && strstr(time, "ms"))
        return true;
    for (size_t i = 0; i < state->csv.cell_count; i++)
        if (strcmp(gp_csv_cell(&state->csv, i), "-") != 0 && *gp_csv_cell(&state->csv, i))
            return false;
    return true;
}

static bool read_rows(reader *state, gp_error *error)
{
    while (gp_csv_read_row(&state->csv, error)) {
        if (state->csv.cell_count == 0)
            return state->space->row_count > 0 ||
                   gp_fail(error, GP_ERROR_INPUT, "no row follows the header");
        if (!repeats_header(state) && !holds_units(state) && !add_row(state, error))
            return false;
    }
    return false;
}

bool gp_recording_parse(const char *label, const char *text, gp_space *space,
                        gp_recording *recording, gp_error *error)
{
    *recording = (gp_recording){0};
    reader state = {.space = space, .recording = recording};
    bool ok = find_header(&state, text) ||
              gp_fail(error, GP_ERROR_INPUT,
                      "%s: no header was found; it names each parameter, and " TIME_COLUMN, label);
    if (ok && !(read_header(&state, error) && find_decimal_mark(&state, error) &&
                read_rows(&state, error)))
        ok = gp_fail_in(error, "%s:%zu", label, state.csv.line);
    gp_csv_release(&state.csv);
    return ok;
}

void gp_recording_format(const gp_space *space, const gp_tune_trial *trials, size_t trial_count,
                         bool is_score, gp_buffer *out)
{
    for (size_t i = 0; i < space->axis_count; i++) {
        gp_csv_add_cell(out, space->axes[i].name);
        gp_buffer_add_char(out, ',');
    }
    gp_buffer_add_text(out, is_score ? SCORE_COLUMN "\n" : TIME_COLUMN "\n");
    for (const gp_tune_trial *trial = trials; trial != trials + trial_count; trial++) {
        if (trial->is_outside || trial->status == GP_TUNE_UNSUPPORTED)
            continue;
        for (size_t i = 0; i < space->axis_count; i++) {
            gp_csv_add_cell(out, gp_point_choice(space, &trial->point, i)->text);
            gp_buffer_add_char(out, ',');
        }
        if (trial->status == GP_TUNE_OK)
            gp_buffer_printf(out, "%.9g", gp_cost_as_shown(&trial->cost, is_score).median);
        gp_buffer_add_char(out, '\n');
    }
}
