#include "tune/csv.h"

#include <string.h>

#define DIGITS "0123456789"

/* A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first. */
#define FORMULA_STARTS "=+-@"

void gp_csv_release(gp_csv *csv)
{
    gp_buffer_release(&csv->cells);
}

static bool is_space(const gp_csv *csv, char character)
{
    return (character == ' ' || character == '\t') && character != csv->delimiter;
}

static bool read_quoted(gp_csv *csv, gp_error *error)
{
    for (csv->next++; *csv->next; csv->next++) {
        if (*csv->next == '"' && *++csv->next != '"')
            return true;
        csv->lines_passed += *csv->next == '\n';
        gp_buffer_add_char(&csv->cells, *csv->next);
    }
    return gp_fail(error, GP_ERROR_INPUT, "a quote is never closed");
}

static bool read_cell(gp_csv *csv, gp_error *error)
{
    while (is_space(csv, *csv->next))
        csv->next++;
    if (*csv->next == '"' && !read_quoted(csv, error))
        return false;
    const char ends[] = {csv->delimiter, '\n', '\0'};
    size_t length = strcspn(csv->next, ends);
    size_t kept = length;
    while (kept > 0 && is_space(csv, csv->next[kept - 1]))
        kept--;
    gp_buffer_add(&csv->cells, csv->next, kept);
    gp_buffer_add_char(&csv->cells, '\0');
    csv->next += length;
    return gp_buffer_check(&csv->cells, error);
}

static bool read_any_row(gp_csv *csv, gp_error *error)
{
    csv->line = csv->lines_passed + 1;
    csv->cell_count = 0;
    gp_buffer_truncate(&csv->cells, 0);
    for (;;) {
        if (csv->cell_count == GP_CSV_MAX_COLUMNS)
            return gp_fail(error, GP_ERROR_LIMIT, "more than the limit of %d columns",
                           GP_CSV_MAX_COLUMNS);
        csv->offsets[csv->cell_count++] = csv->cells.size;
        if (!read_cell(csv, error))
            return false;
        char end = *csv->next;
        csv->next += end != '\0';
        csv->lines_passed += end == '\n';
        if (end != csv->delimiter)
            return true;
    }
}

bool gp_csv_read_row(gp_csv *csv, gp_error *error)
{
    while (*csv->next) {
        if (!read_any_row(csv, error))
            return false;
        bool is_blank = csv->cells.size == csv->cell_count;
        if (!is_blank)
            return true;
    }
    csv->cell_count = 0;
    return true;
}

static bool looks_like_formula(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr(FORMULA_STARTS, *text);
}

const char *gp_csv_cell(const gp_csv *csv, size_t column)
{
    if (column >= csv->cell_count)
        return "";
    const char *text = gp_buffer_text(&csv->cells) + csv->offsets[column];
    return text + (*text == '\'' && looks_like_formula(text));
}

char gp_csv_decimal_mark(const char *text)
{
    gp_csv_number number;
    bool suits_point = gp_csv_read_number(text, '.', &number);
    bool suits_comma = gp_csv_read_number(text, ',', &number);
    if (suits_point == suits_comma)
        return 0;
    return suits_point ? '.' : ',';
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

bool gp_csv_read_number(const char *text, char decimal_mark, gp_csv_number *number)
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

void gp_csv_add_cell(gp_buffer *out, const char *text)
{
    gp_csv_number number;
    bool needs_quotes = strpbrk(text, ",;\" ") != NULL;
    gp_buffer_add_text(out, needs_quotes ? "\"" : "");
    if (looks_like_formula(text) && !gp_csv_read_number(text, '.', &number))
        gp_buffer_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '"')
            gp_buffer_add_char(out, '"');
        gp_buffer_add_char(out, *text);
    }
    gp_buffer_add_text(out, needs_quotes ? "\"" : "");
}
