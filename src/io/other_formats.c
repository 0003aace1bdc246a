#include "io/other_formats.h"

#include <ctype.h>
#include <string.h>

#include "io/fields.h"

static bool is_one_of(char c, const char *set) {
  return c != 0 && strchr(set, c) != NULL;
}

static const char *binary_format(spg_text text) {
  static const char *const formats[][2] = {{"MATLAB ", "a MATLAB .mat file"},
                                           {"\x89HDF", "an HDF5 file"}};
  size_t length = (size_t)(text.end - text.first);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (length >= strlen(formats[i][0]) &&
        !memcmp(text.first, formats[i][0], strlen(formats[i][0])))
      return formats[i][1];
  return memchr(text.first, 0, length) ? "binary data" : NULL;
}

/* After a title and a line of counts come a type such as RUA, and Fortran formats such as (16I5).
 * A blank title has already been skipped. */
static bool is_harwell_boeing(spg_text text) {
  for (int number = 1; number <= 3; number++) {
    spg_text line = spg_take_line(&text), rest = text, next = spg_take_line(&rest);
    if (line.end - line.first > 3 && is_one_of(line.first[0], "RCPIQrcpiq") &&
        is_one_of(line.first[1], "SUHZRsuhzr") && is_one_of(line.first[2], "AEae") &&
        line.first[3] == ' ' && memchr(next.first, '(', (size_t)(next.end - next.first)))
      return true;
  }
  return false;
}

spargel_status spg_refuse_other_format(spg_text text) {
  const char *format = binary_format(text);
  if (!format && is_harwell_boeing(text))
    format = "a Harwell-Boeing or Rutherford-Boeing file; the SuiteSparse Collection offers each "
             "matrix as Matrix Market too, and scipy.io.hb_read reads real unsymmetric ones";
  if (format)
    return SPG_FAIL(SPARGEL_BAD_FILE, "this is not Matrix Market text; it seems to be %s", format);
  return SPARGEL_OK;
}

/* The cells of a line, up to any comment. */
typedef struct {
  int64_t cells, numbers;
  int64_t counts; /* the leading cells that are plain digits */
  double leading[3];
} row;

static row survey_row(spg_text line) {
  static const char separators[] = " \t,;\"[]";
  row found = {0};
  for (const char *at = line.first; at < line.end && !is_one_of(*at, "#%");) {
    spg_text cell = {at, at};
    bool digits = true;
    for (; cell.end < line.end && !is_one_of(*cell.end, separators); cell.end++)
      digits = digits && isdigit((unsigned char)*cell.end);
    at = cell.end + (cell.end == at);
    if (cell.first == cell.end)
      continue;
    double value = 0;
    found.numbers += spg_parse_real(cell, &value) == SPARGEL_OK;
    found.counts += digits && found.counts == found.cells;
    if (found.cells < 3)
      found.leading[found.cells] = value;
    found.cells++;
  }
  return found;
}

/* What the first rows of numbers have in common. */
typedef struct {
  row first;
  int64_t rows;
  bool all_numbers, all_pairs; /* pairs of indices, perhaps with a weight */
  bool within_first;           /* the first row could be the size line of the others */
} survey;

/* One line of headings may come first. */
static survey survey_rows(spg_text text) {
  enum { MOST_LINES = 100 };
  survey all = {.all_numbers = true, .all_pairs = true, .within_first = true};
  for (int number = 0; number < MOST_LINES && text.first < text.end; number++) {
    row next = survey_row(spg_take_line(&text));
    if (next.cells == 0 || (number == 0 && next.numbers == 0))
      continue;
    if (all.rows++ == 0)
      all.first = next;
    all.all_numbers &= next.numbers == next.cells;
    all.all_pairs &= next.counts >= 2 && next.cells <= 4;
    all.within_first &=
        next.leading[0] <= all.first.leading[0] && next.leading[1] <= all.first.leading[1];
  }
  return all;
}

static const char *describe(survey all) {
  if (all.rows == 0 || !all.all_numbers)
    return "";
  if (all.all_pairs && all.rows > 1 && all.first.cells == 3 && all.first.counts == 3 &&
      all.within_first && all.first.leading[2] >= (double)(all.rows - 1))
    return "; this seems to be a Matrix Market file that has lost its banner";
  if (all.all_pairs && all.rows > 1 && all.rows != all.first.cells)
    return "; this seems to be an edge list, so put a banner and the line \"rows columns entries\" "
           "before it, count from 1, and say \"pattern\" for \"real\" if it has no weights";
  if (all.rows == 1 || all.first.cells == 1)
    return "; this is a plain list of numbers, which can be a vector but not a sparse matrix";
  return "; this is a table of numbers, which can be a dense operand but not a sparse matrix; "
         "\"spargel convert --to array\" gives it a banner";
}

spargel_status spg_refuse_as_sparse(spg_text text) {
  const char *description = describe(survey_rows(text));
  return SPG_FAIL(SPARGEL_BAD_FILE,
                  "expected a banner such as \"%%%%MatrixMarket matrix coordinate real general\", "
                  "but found \"%s\"%s",
                  spg_excerpt_of(spg_take_line(&text)).text, description);
}
