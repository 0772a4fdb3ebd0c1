/* Rows and numbers of a CSV file, as programs and spreadsheets in any locale write them. */
#ifndef GP_TUNE_CSV_H
#define GP_TUNE_CSV_H

#include "base/buffer.h"

enum {
    GP_CSV_MAX_COLUMNS = 256,
};

/* Starts as {.next = text, .delimiter = ','}, and ends with gp_csv_release. */
typedef struct {
    const char *next;
    char delimiter;
    size_t lines_passed;

    size_t line; /* where the row begins, from 1 */
    size_t cell_count;
    size_t offsets[GP_CSV_MAX_COLUMNS];
    gp_buffer cells;
} gp_csv;

void gp_csv_release(gp_csv *csv);

/* Reads the next row that is not blank. At the end `cell_count` is 0. */
bool gp_csv_read_row(gp_csv *csv, gp_error *error);

/* Without its quotes and the spaces around it; "" past the row's end. */
const char *gp_csv_cell(const gp_csv *csv, size_t column);

/* The decimal mark that a number shows, '.' or ','; 0 if it has none or might be "1,234". */
char gp_csv_decimal_mark(const char *text);

typedef struct {
    char text[64];
} gp_csv_number;

/* The number as C writes it: "1.234,50" becomes "1234.50". False if the text is no number. */
bool gp_csv_read_number(const char *text, char decimal_mark, gp_csv_number *number);

/* Adds one cell, in a form that a spreadsheet does not take for a formula. */
void gp_csv_add_cell(gp_buffer *out, const char *text);

#endif
