/* A file with no banner: a plain list, or a table. As in fields.h, messages give the cause alone.
 */
#ifndef SPG_TABLE_H
#define SPG_TABLE_H

#include "io/fields.h"
#include "io/triplets.h"

/* pandas and R save a table with a label before each row, under a line of headings whose first cell
 * is empty. */
typedef struct {
  char delimiter;  /* 0 if the table has no labels */
  int64_t columns; /* not counting the labels */
  int64_t first;   /* the first row's label; the others count up from it */
} spg_table_labels;

/* A summary of the lengths of some consecutive rows. */
typedef struct {
  int64_t rows;
  int64_t grouped_rows; /* those that could be one number with grouped digits, like 1,234,567 */
  int64_t first_length, last_length;
  int64_t closing_brackets;
  int64_t changes; /* the rows that differ in length from the one before */
  struct {
    int64_t row, line, length;
  } first_change;
  int64_t first_line;
} spg_table_rows;

/* What the first lines show of a list in brackets that goes on over several lines. */
typedef struct {
  int depth;       /* the brackets that open on the first line and stay open; 0 if there are none */
  bool is_wrapped; /* NumPy or Python broke the lines, so they are not rows */
} spg_table_brackets;

/* Examines the first two lines of `text`, which must begin with the first line that has a field. */
spg_table_brackets spg_find_brackets(spg_text text);

/* Returns whether `line` is a line of headings over labelled rows. If so, it sets the delimiter and
 * columns of `labels`. */
bool spg_parse_headings(spg_text line, spg_table_labels *labels);

/* Fails if the first line or the first column counts up from 0, where that could be either data or
 * the headings or labels that pandas writes. */
spargel_status spg_check_first_lines(spg_text text);

/* Sets labels->first from the first row. It is 0 in pandas, and 1 in R. */
void spg_find_first_label(spg_text line, spg_table_labels *labels);

/* Returns the count of values in the line, and adds its rows to `rows`. `number` is its line
 * number. */
int64_t spg_count_table_line(const spg_table_labels *labels, spg_text line, int64_t number,
                             spg_table_rows *rows);

/* Appends the summary `next` to `rows`. The lines of `next` are numbered from 1, and follow
 * `lines_before` others. */
void spg_join_rows(spg_table_rows *rows, spg_table_rows next, int64_t lines_before);

/* Stores the line's values from position *next on, and advances *next. `triplets` must have room
 * for them. */
spargel_status spg_parse_table_line(const spg_table_labels *labels, spg_text line, int64_t *next,
                                    spg_triplets *triplets);

/* Turns the values, which are in reading order, into a column-major `rows` x `cols` matrix. */
spargel_status spg_store_by_columns(int64_t rows, int64_t cols, spg_triplets *triplets);

/* Decides from `rows` whether the values of a file without labels are a vector or a table, and
 * gives `triplets` that shape. Fails if the shape is ambiguous, with *line set to the line at
 * fault. */
spargel_status spg_shape_table(const spg_table_rows *rows, const spg_read_request *request,
                               spg_table_brackets brackets, int64_t *line, spg_triplets *triplets);

#endif
