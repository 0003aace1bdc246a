/* Nearly every line of a file is plain: indices in digits and a decimal value, between blanks.
 * These are parsed in one pass with no messages. Any other line, and any that is wrong, is left to
 * market_values.c, which knows the other spellings and explains the faults. */
#include "io/decimal.h"
#include "io/market.h"

static const char *skip_blanks(const char *at, const char *end) {
  while (at < end && (*at == ' ' || *at == '\t'))
    at++;
  return at;
}

/* Each of these returns where its number ends, or NULL. Control characters are left for the next
 * step to refuse. */
static const char *end_of_number(const char *at, const char *end) {
  return at == end || (unsigned char)*at <= ' ' ? at : NULL;
}

static inline const char *take_index(const char *at, const char *end, int64_t extent,
                                     int64_t *index) {
  enum { SAFE_DIGITS = 18 };
  const char *first = at = skip_blanks(at, end);
  uint64_t number = 0;
  for (; at < end && (unsigned)(*at - '0') < 10; at++)
    number = 10 * number + (unsigned)(*at - '0');
  *index = (int64_t)(number - 1);
  return at - first <= SAFE_DIGITS && number - 1 < (uint64_t)extent ? end_of_number(at, end) : NULL;
}

/* A value from this size on may overflow, or be an integer that was rounded. */
static double size_limit(const spg_market_header *header, spargel_type type) {
  return header->integer && spg_is_double(type) ? 0x1p53 : INFINITY;
}

typedef struct {
  spargel_type type;
  bool is_double;
  double limit;
} value_rule;

static inline const char *take_part(const char *at, const char *end, const value_rule *rule,
                                    double *value) {
  const char *first = skip_blanks(at, end), *stop = spg_parse_decimal(first, end, value);
  bool fits = stop > first && fabs(*value) < rule->limit &&
              (rule->is_double ||
               (spg_type_holds(rule->type, *value) && spg_type_holds(rule->type, -*value)));
  return fits ? end_of_number(stop, end) : NULL;
}

/* Returns where the next line starts, or NULL if this one goes on. */
static const char *take_line_end(const char *at, const char *end) {
  at = skip_blanks(at, end);
  if (at == end)
    return at;
  if (*at == '\r')
    return at + (at + 1 < end && at[1] == '\n' ? 2 : 1);
  return *at == '\n' ? at + 1 : NULL;
}

int64_t spg_parse_plain_lines(const spg_market_header *header, spg_text *text, int64_t first,
                              spg_triplets *triplets) {
  spargel_type type = triplets->value_type;
  value_rule rule = {type, spg_is_double(type), size_limit(header, type)};
  bool has_indices = header->layout == SPG_COORDINATE;
  bool refuses_diagonal = has_indices && header->symmetry == SPARGEL_FILE_SKEW;
  const char *start = text->first, *end = text->end;
  int64_t k = first;
  for (; start < end && k < header->count; k++) {
    const char *at = start;
    int64_t row = 0, column = 0;
    double parts[2] = {1, 0};
    if (has_indices)
      at = take_index(at, end, header->rows, &row);
    if (at && has_indices && !header->vector)
      at = take_index(at, end, header->cols, &column);
    for (int i = 0; at && i < header->parts; i++)
      at = take_part(at, end, &rule, &parts[i]);
    at = at ? take_line_end(at, end) : NULL;
    if (!at || (refuses_diagonal && row == column))
      break;
    if (has_indices) {
      spg_set_index(triplets->row_indices, triplets->index_type, k, row);
      spg_set_index(triplets->column_indices, triplets->index_type, k, column);
    }
    if (type == SPARGEL_F64)
      ((double *)triplets->values)[k] = parts[0];
    else
      spg_set_value(triplets->values, type, k, (spg_complex){parts[0], parts[1]});
    start = at;
  }
  text->first = start;
  return k - first;
}
