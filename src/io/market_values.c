/* The body of a Matrix Market file. A block of text is cut at line ends into a part for each
 * thread. Each counts its lines and values, which tells every part where its own go; then each
 * parses. The first fault in the file is the one reported, whatever the thread count. */
#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "io/c_locale.h"
#include "io/market.h"

enum { BYTES_WORTH_A_THREAD = 1 << 15 };

typedef struct {
  spg_text text;
  int64_t lines, values; /* in this part */
  int64_t line, next;    /* the line last read, and where the next value goes */
  spg_table_rows rows;   /* of a file with no banner */
  spargel_status status;
  char cause[SPG_MESSAGE_BYTES];
} part;

/* In a single column or row, where the lines break cannot change the meaning. */
static bool allows_several_a_line(const spg_market_header *header) {
  return header->layout == SPG_ARRAY && (header->rows == 1 || header->cols == 1);
}

static bool is_lone_parenthesis(spg_text field) {
  return field.end - field.first == 1 && (*field.first == '(' || *field.first == ')');
}

/* Fortran prints a complex number as (1.0,2.0), with or without blanks inside. */
static bool take_number(const spg_market_header *header, spg_text *line, spg_text *field) {
  while (spg_take_field(line, field)) {
    if (header->parts < 2)
      return true;
    if (is_lone_parenthesis(*field))
      continue;
    field->first += *field->first == '(';
    if (field->end[-1] == ')' && !memchr(field->first, '(', (size_t)(field->end - field->first)))
      field->end--;
    return true;
  }
  return false;
}

static int64_t count_values(const spg_market_header *header, spg_text line) {
  bool several = allows_several_a_line(header);
  while (line.first < line.end && *line.first == ' ')
    line.first++;
  if (!several && line.first < line.end && (unsigned)(*line.first - '0') < 10)
    return 1;
  int64_t fields = 0;
  for (spg_text field; (several || fields == 0) && take_number(header, &line, &field);)
    fields++;
  return several ? spg_divide_up(fields, header->parts) : fields;
}

static void count_part(const spg_market_header *header, part *mine) {
  int64_t lines = 0, values = 0;
  spg_table_rows rows = {0};
  for (spg_text text = mine->text; text.first < text.end; lines++) {
    spg_text line = spg_take_line(&text);
    values += header->layout == SPG_NO_BANNER
                  ? spg_count_table_line(&header->labels, line, lines + 1, &rows)
                  : count_values(header, line);
  }
  mine->lines = lines;
  mine->values = values;
  mine->rows = rows;
}

static spargel_status parse_index(spg_text *line, const char *what, int64_t extent,
                                  int64_t *index) {
  spg_text field;
  if (!spg_take_field(line, &field))
    return SPG_FAIL(SPARGEL_BAD_FILE, "the %s is missing; the file may be truncated", what);
  SPG_TRY(spg_parse_whole(field, what, index));
  if (*index < 1 || *index > extent)
    return SPG_FAIL(SPARGEL_BAD_FILE, "%s %" PRId64 " is out of the range 1 to %" PRId64 "%s", what,
                    *index, extent, *index == 0 ? "; Matrix Market counts from 1" : "");
  --*index;
  return SPARGEL_OK;
}

static spargel_status parse_value(const spg_market_header *header, spargel_type type,
                                  spg_text *line, spg_complex *value) {
  double parts[2] = {1, 0};
  for (int i = 0; i < header->parts; i++) {
    spg_text field;
    if (!take_number(header, line, &field))
      return SPG_FAIL(SPARGEL_BAD_FILE, "the %s is missing; the file may be truncated",
                      i ? "imaginary part" : "value");
    SPG_TRY(spg_parse_value(field, type, header->integer ? SPG_ALWAYS_INTEGER : SPG_NEVER_INTEGER,
                            &parts[i]));
    if (header->symmetry == SPARGEL_FILE_SKEW && !spg_type_holds(type, -parts[i]))
      return SPG_FAIL(SPARGEL_BAD_FILE, "the negative of %s does not fit the type %s",
                      spg_excerpt_of(field).text, spargel_type_name(type));
  }
  *value = (spg_complex){parts[0], parts[1]};
  return SPARGEL_OK;
}

static spargel_status parse_entry(const spg_market_header *header, spg_text *line, int64_t k,
                                  spg_triplets *triplets) {
  int64_t row, column = 0;
  spg_complex value;
  SPG_TRY(parse_index(line, "row index", header->rows, &row));
  if (!header->vector)
    SPG_TRY(parse_index(line, "column index", header->cols, &column));
  SPG_TRY(parse_value(header, triplets->value_type, line, &value));
  if (header->symmetry == SPARGEL_FILE_SKEW && row == column && (value.re != 0 || value.im != 0))
    return SPG_FAIL(SPARGEL_BAD_FILE, "a skew-symmetric matrix has only zeros on its diagonal");
  spg_set_triplet(triplets, k, row, column, value);
  return SPARGEL_OK;
}

static spargel_status parse_element(const spg_market_header *header, spg_text *line, int64_t k,
                                    spg_triplets *triplets) {
  spg_complex value;
  SPG_TRY(parse_value(header, triplets->value_type, line, &value));
  spg_set_value(triplets->values, triplets->value_type, k, value);
  return SPARGEL_OK;
}

static spargel_status refuse_extra_field(const spg_market_header *header, spg_text field) {
  static const char *const entries[] = {"a pattern's entry is a row and a column",
                                        "a real entry is a row, a column and one value",
                                        "a complex entry is a row, a column and two parts"};
  return SPG_FAIL(SPARGEL_BAD_FILE, "\"%s\" is one field too many: %s", spg_excerpt_of(field).text,
                  header->layout == SPG_COORDINATE
                      ? entries[header->parts]
                      : "an array has one value a line, going down each column in turn");
}

static spargel_status parse_line(const spg_market_header *header, spg_text line, int64_t *next,
                                 spg_triplets *triplets) {
  if (header->layout == SPG_NO_BANNER)
    return spg_parse_table_line(&header->labels, line, next, triplets);
  spg_text field;
  int64_t first = *next;
  for (spg_text rest = line; take_number(header, &rest, &field); rest = line, ++*next) {
    if (*next > first && !allows_several_a_line(header))
      return refuse_extra_field(header, field);
    if (*next >= header->count)
      return SPG_FAIL(SPARGEL_BAD_FILE,
                      "there are more than the %" PRId64 " entries that the size line states",
                      header->count);
    SPG_TRY(triplets->is_dense ? parse_element(header, &line, *next, triplets)
                               : parse_entry(header, &line, *next, triplets));
  }
  return SPARGEL_OK;
}

static spargel_status parse_lines(const spg_market_header *header, spg_text text, int64_t *line,
                                  int64_t *next, spg_triplets *triplets) {
  for (;;) {
    if (header->layout != SPG_NO_BANNER) {
      int64_t plain = spg_parse_plain_lines(header, &text, *next, triplets);
      *line += plain;
      *next += plain;
    }
    if (text.first == text.end)
      return SPARGEL_OK;
    ++*line;
    SPG_TRY(parse_line(header, spg_take_line(&text), next, triplets));
  }
}

static void parse_part(const spg_market_header *header, part *mine, spg_triplets *triplets) {
  spg_c_locale locale;
  int64_t line = mine->line, next = mine->next;
  spargel_status status = spg_enter_c_locale(&locale);
  if (status == SPARGEL_OK) {
    status = parse_lines(header, mine->text, &line, &next, triplets);
    spg_leave_c_locale(&locale);
  }
  mine->line = line;
  mine->next = next;
  mine->status = status;
  if (status != SPARGEL_OK) /* the message belongs to this thread */
    snprintf(mine->cause, sizeof mine->cause, "%s", spargel_last_error());
}

static void cut_at_line_ends(spg_text text, part *parts, int count) {
  const char *first = text.first;
  for (int i = 0; i < count; i++) {
    spg_text rest = {text.first + spg_part_start(text.end - text.first, count, i + 1), text.end};
    if (rest.first > first)
      spg_take_line(&rest);
    else
      rest.first = first;
    parts[i].text = (spg_text){first, rest.first};
    first = rest.first;
  }
}

static spargel_status parse_parts(const spg_market_header *header, part *parts, int count,
                                  int64_t *line, spg_table_rows *rows, spg_triplets *triplets) {
#pragma omp parallel for num_threads(spg_team_size(count))
  for (int i = 0; i < count; i++)
    count_part(header, &parts[i]);
  int64_t lines = *line, values = triplets->count;
  for (int i = 0; i < count; i++) {
    parts[i].line = lines;
    parts[i].next = values;
    spg_join_rows(rows, parts[i].rows, lines);
    lines += parts[i].lines;
    values += parts[i].values;
  }
  SPG_TRY(spg_triplets_reserve(triplets, spg_min(values, header->count)));
#pragma omp parallel for num_threads(spg_team_size(count))
  for (int i = 0; i < count; i++)
    parse_part(header, &parts[i], triplets);
  for (int i = 0; i < count; i++) {
    *line = parts[i].line;
    if (parts[i].status != SPARGEL_OK)
      return SPG_FAIL(parts[i].status, "%s", parts[i].cause);
  }
  triplets->count = values;
  return SPARGEL_OK;
}

spargel_status spg_parse_values(const spg_market_header *header, spg_text text, int threads,
                                int64_t *line, spg_table_rows *rows, spg_triplets *triplets) {
  int count = spg_part_count(threads, text.end - text.first, BYTES_WORTH_A_THREAD);
  part *parts = spg_host_alloc(count, sizeof *parts);
  if (!parts)
    return SPARGEL_OUT_OF_MEMORY;
  cut_at_line_ends(text, parts, count);
  spargel_status status = parse_parts(header, parts, count, line, rows, triplets);
  free(parts);
  return status;
}
