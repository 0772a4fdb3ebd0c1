#include "tune/bench/recording.h"

#include <csv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/path.h"

#define TIME_COLUMN "time_ms"
#define SCORE_COLUMN "score"
#define DIGITS "0123456789"

enum {
    MAX_TITLE_ROWS = 50,
    MAX_COLUMNS = 256,
};

/* A place in the text, and the row that was read last. */
typedef struct {
    const char *next;
    char delimiter;
    size_t lines_passed;
    size_t line; /* where the row begins, from 1 */
    size_t cell_count;
    size_t offsets[MAX_COLUMNS];
    gp_buffer cells;
    bool is_whole;
} csv_rows;

typedef struct {
    char text[64];
} number_text;

typedef struct {
    csv_rows csv;
    gp_space *space;
    gp_recording *recording;
    size_t axis_columns[GP_SPACE_MAX_PARAMETERS];
    size_t cost_column;
    size_t column_count;
    char decimal_mark;
} reader;

static void on_cell(void *text, size_t length, void *context)
{
    csv_rows *csv = context;
    if (csv->cell_count++ >= MAX_COLUMNS)
        return;
    csv->offsets[csv->cell_count - 1] = csv->cells.size;
    gp_buffer_add(&csv->cells, text, length);
    gp_buffer_add_char(&csv->cells, '\0');
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    csv_rows *csv = context;
    csv->is_whole = csv->cells.size > csv->cell_count || csv->cell_count > MAX_COLUMNS;
    if (!csv->is_whole) {
        csv->cell_count = 0;
        csv->line = csv->lines_passed + 1;
        gp_buffer_truncate(&csv->cells, 0);
    }
}

/* Reads the next row that is not blank. At the end `cell_count` is 0. */
static bool read_row(csv_rows *csv, gp_error *error)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)csv->delimiter);
    csv_set_blk_size(&parser, 1 << 16);
    csv->cell_count = 0;
    gp_buffer_truncate(&csv->cells, 0);
    on_row_end(0, csv);
    while (*csv->next && !csv->is_whole) {
        size_t length = strcspn(csv->next, "\r\n");
        csv->lines_passed += csv->next[length] == '\n';
        length += csv->next[length] != '\0';
        csv->cells.failed |=
            csv_parse(&parser, csv->next, length, on_cell, on_row_end, csv) < length;
        csv->next += length;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    bool is_closed = csv_fini(&parser, on_cell, on_row_end, csv) == 0;
    csv_free(&parser);
    if (csv->cell_count > MAX_COLUMNS)
        return gp_fail(error, GP_ERROR_LIMIT, "more than the limit of %d columns", MAX_COLUMNS);
    return gp_buffer_check(&csv->cells, error) &&
           (is_closed || gp_fail(error, GP_ERROR_INPUT, "a quote is never closed"));
}

/* A spreadsheet would run it, unless an apostrophe came first. */
static bool looks_like_formula(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr("=+-@", *text);
}

/* "" past the row's end. */
static const char *cell(const csv_rows *csv, size_t column)
{
    if (column >= csv->cell_count)
        return "";
    const char *text = gp_buffer_text(&csv->cells) + csv->offsets[column];
    return text + (*text == '\'' && looks_like_formula(text));
}

/* The length of the mark, if the text starts with one and three digits. */
static size_t match_group(const char *text, char decimal_mark)
{
    const char *const marks[] = {decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f"};
    for (size_t i = 0; i < GP_COUNT(marks); i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(text, marks[i], length) == 0 && strspn(text + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

static size_t copy_run(const char **from, char **to, const char *accepted, size_t most)
{
    size_t length = GP_MIN(strspn(*from, accepted), most);
    *to = mempcpy(*to, *from, length);
    *from += length;
    return length;
}

/* The number as C writes it: "1.234,50" becomes "1234.50". */
static bool read_number(const char *text, char decimal_mark, number_text *number)
{
    if (strlen(text) >= sizeof number->text)
        return false;
    char *out = number->text;
    copy_run(&text, &out, "+-", 1);
    bool starts_with_zero = *text == '0';
    size_t digits = copy_run(&text, &out, DIGITS, SIZE_MAX);
    bool may_have_groups = digits >= 1 && digits <= 3 && !starts_with_zero;
    for (size_t mark = 0; may_have_groups && (mark = match_group(text, decimal_mark)) > 0;) {
        text += mark;
        copy_run(&text, &out, DIGITS, 3);
    }
    if (*text == decimal_mark) {
        text++;
        *out++ = '.';
        digits += copy_run(&text, &out, DIGITS, SIZE_MAX);
    }
    if (copy_run(&text, &out, "eE", 1)) {
        copy_run(&text, &out, "+-", 1);
        if (!copy_run(&text, &out, DIGITS, SIZE_MAX))
            return false;
    }
    *out = '\0';
    return digits > 0 && *text == '\0';
}

/* In a form that a spreadsheet does not take for a formula. */
static void add_cell(gp_buffer *out, const char *text)
{
    number_text number;
    bool needs_quotes = strpbrk(text, ",;\" ") != NULL;
    gp_buffer_add_text(out, needs_quotes ? "\"" : "");
    if (looks_like_formula(text) && !read_number(text, '.', &number))
        gp_buffer_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '"')
            gp_buffer_add_char(out, '"');
        gp_buffer_add_char(out, *text);
    }
    gp_buffer_add_text(out, needs_quotes ? "\"" : "");
}

static bool find_column(const csv_rows *csv, const char *name, size_t *column)
{
    for (*column = csv->cell_count; *column > 0;)
        if (strcasecmp(cell(csv, --*column), name) == 0)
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
static bool find_header(reader *state, const char *text, gp_error *error)
{
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        gp_buffer_release(&state->csv.cells);
        state->csv = (csv_rows){.next = text, .delimiter = *delimiter};
        for (int row = 0; row < MAX_TITLE_ROWS && read_row(&state->csv, error); row++)
            if (is_header(state))
                return true;
        if (state->csv.cell_count > MAX_COLUMNS || state->csv.cells.failed)
            return false;
    }
    state->csv.line = 1;
    return gp_fail(error, GP_ERROR_INPUT,
                   "no header was found; it names each parameter, and " TIME_COLUMN);
}

/* A column without a name holds row numbers, or nothing. */
static bool read_header(reader *state, gp_error *error)
{
    state->column_count = state->csv.cell_count;
    for (size_t column = 0; column < state->column_count; column++) {
        const char *name = cell(&state->csv, column);
        if (column == state->cost_column || !*name)
            continue;
        if (strcasecmp(name, cell(&state->csv, state->cost_column)) == 0)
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
    csv_rows ahead = {.next = state->csv.next, .delimiter = state->csv.delimiter};
    size_t doubtful_line = 0;
    while (!state->decimal_mark && read_row(&ahead, NULL) && ahead.cell_count > 0) {
        const char *time = cell(&ahead, state->cost_column);
        number_text number;
        bool suits_point = read_number(time, '.', &number);
        if (suits_point != read_number(time, ',', &number))
            state->decimal_mark = suits_point ? '.' : ',';
        if (!doubtful_line && strchr(time, ','))
            doubtful_line = state->csv.lines_passed + ahead.line;
    }
    bool is_read = gp_buffer_check(&ahead.cells, error);
    gp_buffer_release(&ahead.cells);
    if (!is_read)
        return false;
    if (state->decimal_mark)
        return true;
    state->decimal_mark = doubtful_line ? ',' : '.';
    if (!doubtful_line || state->csv.delimiter == ';')
        return true;
    state->csv.line = doubtful_line;
    return gp_fail(error, GP_ERROR_INPUT,
                   "the comma in this time may mark decimals or thousands; write it with a point");
}

static bool read_cost(const reader *state, double *cost, gp_error *error)
{
    const char *text = cell(&state->csv, state->cost_column);
    number_text number;
    *cost = INFINITY;
    if (!*text || strcasecmp(text, "nan") == 0)
        return true;
    if (read_number(text, state->decimal_mark, &number))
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
static const char *normalise_value(const char *text, char decimal_mark, number_text *number)
{
    if (!read_number(text, decimal_mark, number))
        return text;
    double value = strpbrk(number->text, ".eE") ? strtod(number->text, NULL) : NAN;
    if (value == floor(value) && fabs(value) < 1e15)
        snprintf(number->text, sizeof number->text, "%.0f", value);
    return number->text;
}

static bool read_point(const reader *state, gp_point *point, gp_error *error)
{
    for (size_t i = 0; i < state->space->axis_count; i++) {
        number_text number;
        const char *text = cell(&state->csv, state->axis_columns[i]);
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
    while (count > state->column_count && !*cell(&state->csv, count - 1))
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
    if (!GP_APPEND(state->space->arena, recording->costs, recording->cost_count, cost))
        return gp_fail_memory(error);
    return gp_space_add_row(state->space, &point, error);
}

static bool read_rows(reader *state, gp_error *error)
{
    while (read_row(&state->csv, error)) {
        if (state->csv.cell_count == 0)
            return state->space->row_count > 0 ||
                   gp_fail(error, GP_ERROR_INPUT, "no row follows the header");
        if (!add_row(state, error))
            return false;
    }
    return false;
}

bool gp_recording_parse(const char *label, const char *text, gp_space *space,
                        gp_recording *recording, gp_error *error)
{
    *recording = (gp_recording){0};
    reader state = {.space = space, .recording = recording};
    bool ok = (find_header(&state, text, error) && read_header(&state, error) &&
               find_decimal_mark(&state, error) && read_rows(&state, error)) ||
              gp_fail_in(error, "%s:%zu", label, state.csv.line);
    gp_buffer_release(&state.csv.cells);
    return ok;
}

void gp_recording_format(const gp_space *space, const gp_tune_trial *trials, size_t trial_count,
                         bool is_score, gp_buffer *out)
{
    for (size_t i = 0; i < space->axis_count; i++) {
        add_cell(out, space->axes[i].name);
        gp_buffer_add_char(out, ',');
    }
    gp_buffer_add_text(out, is_score ? SCORE_COLUMN "\n" : TIME_COLUMN "\n");
    for (size_t n = 0; n < trial_count; n++) {
        const gp_tune_trial *trial = &trials[n];
        if (trial->is_outside || trial->status == GP_TUNE_UNSUPPORTED)
            continue;
        for (size_t i = 0; i < space->axis_count; i++) {
            add_cell(out, gp_point_choice(space, &trial->point, i)->text);
            gp_buffer_add_char(out, ',');
        }
        if (trial->status == GP_TUNE_OK)
            gp_buffer_printf(out, "%.9g", gp_cost_as_shown(&trial->cost, is_score).median);
        gp_buffer_add_char(out, '\n');
    }
}

typedef struct {
    gp_bench bench;
    gp_recording recording;
    double noise;
    gp_random random;
} replay_bench;

/* The Box-Muller transform. */
static double draw_normal(gp_random *random)
{
    double radius = sqrt(-2 * log(1 - gp_random_unit(random)));
    return radius * cos(2 * M_PI * gp_random_unit(random));
}

static bool measure(gp_bench *bench, const gp_point *point, const gp_sampling *sampling,
                    gp_measurement *measurement, gp_error *error)
{
    (void)sampling;
    (void)error;
    replay_bench *replay = (replay_bench *)bench;
    size_t row = 0;
    if (!gp_space_find_row(&bench->space, point, &row) || isinf(replay->recording.costs[row]))
        return gp_measurement_fail(measurement, GP_TUNE_FAILED, "it was recorded without a time");
    double factor = fmax(1 + replay->noise * draw_normal(&replay->random), 0.01);
    measurement->costs[measurement->count++] = replay->recording.costs[row] * factor;
    return true;
}

gp_bench *gp_replay_bench_create(gp_arena *arena, const char *path, double noise, uint64_t seed,
                                 gp_error *error)
{
    replay_bench *replay = GP_NEW(arena, replay_bench);
    if (!replay) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_bench *bench = &replay->bench;
    gp_space_init(&bench->space, arena, NULL, 0);
    const char *text = gp_file_read_text(arena, path, GP_RECORDING_MAX_SIZE, error);
    if (!text ||
        !gp_recording_parse(gp_file_label(path), text, &bench->space, &replay->recording, error))
        return NULL;
    replay->noise = noise;
    replay->random = (gp_random){~seed}; /* not the search's own sequence */
    bench->function = gp_path_name(gp_file_label(path));
    bench->source = path;
    bench->is_score = replay->recording.is_score;
    bench->is_exact = noise == 0;
    bench->usual_repeats = 1;
    bench->clock = "recorded times";
    bench->measure = measure;
    return bench;
}
