/* The lines of a file with no banner: where their rows end, and the values in them. */
#include <ctype.h>

#include "io/table.h"

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/* Gaps are a byte or two long, where memchr costs more than it saves. */
static int64_t count_of(char c, const char *first, const char *end) {
  int64_t count = 0;
  for (; first < end; first++)
    count += *first == c;
  return count;
}

static bool has_field(spg_text line) {
  spg_text field;
  return spg_take_field(&line, &field);
}

static spargel_status store(spg_text field, int64_t *next, spg_triplets *triplets) {
  double value;
  SPG_TRY(spg_parse_value(field, triplets->value_type, SPG_INTEGER_IF_DIGITS, &value));
  spg_set_value(triplets->values, triplets->value_type, (*next)++, (spg_complex){value, 0});
  return SPARGEL_OK;
}

static spargel_status refuse_empty_cell(void) {
  return SPG_FAIL(SPARGEL_BAD_FILE, "a cell is empty; write 0 or nan in it, or remove a separator");
}

/* ---- Labelled rows ---- */

/* Removes the next cell from the line, and returns it without the blanks and quotes around it. */
static spg_text take_cell(spg_text *line, char delimiter) {
  const char *end = memchr(line->first, delimiter, (size_t)(line->end - line->first));
  spg_text cell = {line->first, end ? end : line->end};
  line->first = end ? end + 1 : line->end;
  while (cell.first < cell.end && (*cell.first == ' ' || *cell.first == '"'))
    cell.first++;
  while (cell.first < cell.end && (cell.end[-1] == ' ' || cell.end[-1] == '"'))
    cell.end--;
  return cell;
}

static bool is_number(spg_text cell, int64_t number) {
  int64_t value;
  return cell.first < cell.end && spg_parse_whole(cell, "label", &value) == SPARGEL_OK &&
         value == number;
}

static bool is_column_number(spg_text cell, int64_t column) {
  for (const char *at = cell.first; at < cell.end; at++)
    if (!is_digit(*at))
      return false;
  return is_number(cell, column);
}

/* A heading is a name, or the column's own number. Any other number is more likely data. */
static bool is_heading(spg_text cell, int64_t column) {
  double value;
  if (cell.first == cell.end || is_digit(*cell.first) || strchr("+-.#%", *cell.first))
    return is_column_number(cell, column);
  return spg_parse_real(cell, &value) != SPARGEL_OK;
}

bool spg_parse_headings(spg_text line, spg_table_labels *labels) {
  if (line.end - line.first > 2 && memcmp(line.first, "\"\"", 2) == 0)
    line.first += 2;
  if (line.end - line.first < 2 || !*line.first || !strchr(",;\t", *line.first))
    return false;
  spg_table_labels found = {.delimiter = *line.first++};
  for (; line.first < line.end; found.columns++)
    if (!is_heading(take_cell(&line, found.delimiter), found.columns))
      return false;
  *labels = found;
  return true;
}

static spargel_status check_lone_headings(spg_text text) {
  spg_text first = spg_take_line(&text), second = spg_take_line(&text), rest = first;
  int64_t columns = 0;
  while (rest.first < rest.end)
    if (!is_column_number(take_cell(&rest, ','), columns++))
      return SPARGEL_OK;
  if (columns < 2 || !count_of('.', second.first, second.end))
    return SPARGEL_OK;
  return SPG_FAIL(SPARGEL_BAD_FILE,
                  "\"%s\" could be a row, or the headings that pandas writes; put a # before "
                  "headings, or write the row's 0 as 0.0",
                  spg_excerpt_of(first).text);
}

/* A row of a frame has fractions after its label, and one of a vector has a single value. Wider
 * tables of whole numbers often count up their first column, as a matrix of distances does. */
static bool has_lone_labels(spg_text text) {
  enum { FEWEST_ROWS = 3, MOST_ROWS = 100 };
  spg_text line = spg_take_line(&text);
  if (line.end - line.first < 3 || !line.first[1] || !strchr(",;\t", line.first[1]))
    return false;
  if (line.first[2] == ' ') /* pandas writes no space after a delimiter */
    return false;
  char delimiter = line.first[1];
  if (!count_of('.', line.first, line.end) && count_of(delimiter, line.first, line.end) > 1)
    return false;
  int64_t row = 0;
  for (; row < MOST_ROWS && has_field(line); row++, line = spg_take_line(&text))
    if (!is_column_number(take_cell(&line, delimiter), row))
      return false;
  return row >= FEWEST_ROWS;
}

spargel_status spg_check_first_lines(spg_text text) {
  if (has_lone_labels(text))
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "the first column counts up from 0, so it could be data, or the labels that "
                    "pandas writes; save the table with index=False, or write its first 0 as 0.0");
  return check_lone_headings(text);
}

void spg_find_first_label(spg_text line, spg_table_labels *labels) {
  labels->first = is_number(take_cell(&line, labels->delimiter), 1);
}

static spargel_status parse_labelled_row(const spg_table_labels *labels, spg_text line,
                                         int64_t *next, spg_triplets *triplets) {
  int64_t expected = labels->first + *next / labels->columns;
  spg_text label = take_cell(&line, labels->delimiter), extra;
  if (!is_number(label, expected))
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "the first line looks like headings over labelled rows, but the label is "
                    "\"%s\" where %" PRId64 " is due; save the table without labels and headings "
                    "(in pandas, index=False and header=False)",
                    spg_excerpt_of(label).text, expected);
  for (int64_t column = 0; column < labels->columns; column++) {
    spg_text cell = take_cell(&line, labels->delimiter);
    SPG_TRY(cell.first < cell.end ? store(cell, next, triplets) : refuse_empty_cell());
  }
  if (spg_take_field(&line, &extra))
    return SPG_FAIL(SPARGEL_BAD_FILE, "\"%s\" is in a column that has no heading",
                    spg_excerpt_of(extra).text);
  return SPARGEL_OK;
}

/* ---- Numbers alone ---- */

/* Returns whether the gap before a field implies an empty cell. Between two values there may be one
 * comma, semicolon or tab, and tabs may indent the first value. A field includes the comma before
 * it if that could be a decimal comma, but in ",2.5" the point shows that it is a separator. */
static bool follows_empty_cell(const char *gap, spg_text field, bool after_value) {
  int64_t tabs = count_of('\t', gap, field.first);
  int64_t marks = count_of(',', gap, field.first) + count_of(';', gap, field.first);
  return marks > after_value || (after_value && tabs > 1 && tabs == field.first - gap) ||
         (*field.first == ',' && count_of('.', field.first, field.end));
}

/* If a file's first value fails to parse, its line may be a title or headings. This adds that
 * advice to the message. */
static spargel_status explain_first_line(const char *start, spg_text field) {
  if (*start == ',')
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "%s; if this line has headings over labelled rows, save the table without "
                    "either (in pandas, index=False and header=False)",
                    spargel_last_error());
  if (isalpha((unsigned char)*field.first))
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "%s; if this line is a title or has headings, put a # before it",
                    spargel_last_error());
  return SPARGEL_BAD_FILE;
}

static spargel_status parse_numbers(spg_text line, int64_t *next, spg_triplets *triplets) {
  const char *start = line.first, *gap = start;
  for (spg_text field; spg_take_field(&line, &field); gap = field.end) {
    spargel_status status = follows_empty_cell(gap, field, gap > start)
                                ? refuse_empty_cell()
                                : store(field, next, triplets);
    if (status == SPARGEL_BAD_FILE && *next == 0)
      return explain_first_line(start, field);
    SPG_TRY(status);
  }
  /* This is how pandas saves a NaN in a single column. */
  bool lone_empty_cell = gap == start && line.end - start == 2 && memcmp(start, "\"\"", 2) == 0;
  return lone_empty_cell ? refuse_empty_cell() : SPARGEL_OK;
}

spargel_status spg_parse_table_line(const spg_table_labels *labels, spg_text line, int64_t *next,
                                    spg_triplets *triplets) {
  if (!labels->delimiter)
    return parse_numbers(line, next, triplets);
  return has_field(line) ? parse_labelled_row(labels, line, next, triplets) : SPARGEL_OK;
}

/* ---- Lists in brackets ---- */

/* Returns whether the line, after `indent` bytes, has exactly `count` fields, each within its own
 * `pitch` bytes. */
static bool fills_columns(spg_text line, int indent, int pitch, int count) {
  const char *start = line.first;
  int found = 0;
  for (spg_text field; found <= count && spg_take_field(&line, &field); found++)
    if (field.first - start < indent + found * pitch ||
        field.end - start >= indent + (found + 1) * pitch)
      return false;
  return found == count;
}

/* NumPy pads all values to one width, and breaks a line only when no further value fits in 75
 * columns beside the brackets. A matrix typed for MATLAB has lines of any length. */
static bool is_wrapped_by_numpy(spg_text first, spg_text second, int depth) {
  enum { LINE_WIDTH = 75 };
  int room = LINE_WIDTH + 1 - 2 * depth;
  for (int pitch = 2; pitch <= room / 2; pitch++)
    if (fills_columns(first, depth, pitch, room / pitch) &&
        fills_columns(second, depth, pitch, room / pitch))
      return true;
  return false;
}

spg_table_brackets spg_find_brackets(spg_text text) {
  enum { DEEPEST = 32 };
  spg_text first = spg_take_line(&text), second = spg_take_line(&text), rest = first, field;
  spg_take_field(&rest, &field);
  int64_t depth = count_of('[', first.first, field.first);
  if (depth == 0 || depth > DEEPEST || count_of(']', first.first, first.end) ||
      count_of(';', first.first, first.end))
    return (spg_table_brackets){0};
  bool continues = first.end[-1] == ','; /* as in Python's pprint */
  return (spg_table_brackets){(int)depth,
                              continues || is_wrapped_by_numpy(first, second, (int)depth)};
}

/* ---- The lengths of rows ---- */

void spg_join_rows(spg_table_rows *rows, spg_table_rows next, int64_t lines_before) {
  next.closing_brackets = rows->closing_brackets += next.closing_brackets;
  if (next.rows == 0)
    return;
  next.first_line += lines_before;
  next.first_change.line += lines_before;
  if (rows->rows == 0) {
    *rows = next;
    return;
  }
  bool changes = rows->last_length != next.first_length;
  if (changes) {
    next.first_change.row = 0;
    next.first_change.line = next.first_line;
    next.first_change.length = next.first_length;
  }
  if (rows->changes == 0) {
    rows->first_change = next.first_change;
    rows->first_change.row += rows->rows;
  }
  rows->changes += changes + next.changes;
  rows->rows += next.rows;
  rows->grouped_rows += next.grouped_rows;
  rows->last_length = next.last_length;
}

static void add_row(spg_table_rows *rows, int64_t length, bool grouped, int64_t line) {
  spg_table_rows row = {.rows = 1, grouped, length, length, .first_line = line};
  spg_join_rows(rows, row, 0);
}

/* MATLAB ends a row with a semicolon, as in [1 2; 3 4], but a spreadsheet may put one between all
 * cells. So semicolons end rows only if the line has other separators too. */
static bool semicolons_end_rows(spg_text line) {
  spg_text field;
  spg_take_field(&line, &field);
  for (const char *gap = field.end; spg_take_field(&line, &field); gap = field.end)
    if (!count_of(';', gap, field.first))
      return true;
  return false;
}

static bool ends_row(spg_text line, const char *gap, const char *end, int *semicolon_ends_row) {
  if (count_of(']', gap, end))
    return true;
  if (!count_of(';', gap, end))
    return false;
  if (*semicolon_ends_row < 0)
    *semicolon_ends_row = semicolons_end_rows(line);
  return *semicolon_ends_row;
}

/* Returns whether `field` could be the next three digits of a number that continues from
 * `before`. */
static bool continues_group(spg_text before, spg_text field, bool after_first) {
  int64_t digits = before.end - before.first - (*before.first == '-' && after_first);
  bool three =
      field.end - field.first == 3 || (field.end - field.first > 3 && field.first[3] == '.');
  return field.first == before.end + 1 && *before.end == ',' && digits <= 3 && three &&
         !count_of('.', before.first, before.end) && !count_of('.', field.first, field.first + 3) &&
         is_digit(*field.first) && !(after_first && *before.first == '0');
}

int64_t spg_count_table_line(const spg_table_labels *labels, spg_text line, int64_t number,
                             spg_table_rows *rows) {
  spg_text rest = line, before, field;
  for (const char *at = line.first; at < line.end && *at != '#' && *at != '%'; at++)
    rows->closing_brackets += *at == ']';
  if (!spg_take_field(&rest, &before))
    return 0;
  int64_t values = labels->delimiter ? labels->columns : 1, length = values;
  int semicolon_ends_row = -1; /* not yet known */
  bool grouped = true;
  for (; !labels->delimiter && spg_take_field(&rest, &field); before = field, values++, length++) {
    grouped = grouped && continues_group(before, field, values == 1);
    if (ends_row(line, before.end, field.first, &semicolon_ends_row)) {
      add_row(rows, length, false, number);
      length = 0;
    }
  }
  add_row(rows, length, grouped && length > 1 && !labels->delimiter, number);
  return values;
}
