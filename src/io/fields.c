#include "io/fields.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/values.h"
#include "io/decimal.h"

/* The exact decimal expansion of any double fits. */
enum { LONGEST_NUMBER = 1500 };

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_one_of(char c, const char *set) {
  return c != 0 && strchr(set, c) != NULL;
}

/* Returns the length of the separator at `at`, or 0 if there is none. Commas are handled
 * separately. */
static int separator_length(const char *at, const char *end) {
  static const bool separates[256] = {
      [' '] = true, ['\t'] = true, ['\f'] = true, ['\v'] = true, [';'] = true,
      ['['] = true, [']'] = true,  ['"'] = true,  [0x1a] = true /* DOS's end of file */};
  if (separates[(unsigned char)*at])
    return 1;
  return at[0] == '\xc2' && at + 1 < end && at[1] == '\xa0' ? 2 : 0; /* a no-break space */
}

static bool begins_with(const char *at, const char *end, const char *word) {
  return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

static bool is_error_cell(const char *at, const char *end) {
  static const char *const cells[] = {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"};
  for (size_t i = 0; i < sizeof cells / sizeof *cells; i++)
    if (begins_with(at, end, cells[i]))
      return true;
  return false;
}

static bool has_letter(const char *at, const char *end) {
  while (at < end && !isalpha((unsigned char)*at))
    at++;
  return at < end;
}

/* Returns whether a comment starts at `at`, in a field that began at `first`. Not every # or %
 * starts one: a spreadsheet's #N/A would then vanish, 1.#INF would read as 1, and 50% as 50. */
static bool starts_comment(const char *first, const char *at, const char *end) {
  if (*at == '%')
    return at == first || !is_digit(at[-1]) || has_letter(at, end);
  if (*at != '#')
    return false;
  if (at == first)
    return !is_error_cell(at, end);
  return at[-1] != '.' || at + 1 == end || !isupper((unsigned char)at[1]);
}

/* A comma separates fields unless it has digits on both sides and could belong to a number: as the
 * only comma in a word with no decimal point ("1,5"), or in grouped digits ("1,234.5", "1.234,5").
 * In parentheses it always separates, because C++ prints a complex number as (1,5). */
static bool comma_separates(const char *first, const char *comma, const char *end) {
  if (*first == '(' || !is_digit(comma[-1]) || comma + 1 == end || !is_digit(comma[1]))
    return true;
  const char *next = comma + 1;
  while (next < end && *next != ',' && !separator_length(next, end))
    next++;
  if (next + 1 < end && *next == ',' && next[1] != ',' && !separator_length(next + 1, end))
    return true;
  const char *point_after = memchr(comma, '.', (size_t)(next - comma));
  if (memchr(first, '.', (size_t)(comma - first)))
    return point_after || comma - first < 4 || comma[-4] != '.';
  return point_after && point_after != comma + 4;
}

/* ",5" may mean 0.5, because Fortran and databases leave out the zero before a decimal comma. */
static bool comma_starts_number(const spg_text *line, const char *comma) {
  bool starts_word = comma == line->first ? !line->after_field : is_one_of(comma[-1], " \t;");
  return starts_word && comma + 1 < line->end && is_digit(comma[1]);
}

static const char *skip_separators(const spg_text *line) {
  const char *at = line->first;
  while (at < line->end) {
    int length = *at == ',' ? !comma_starts_number(line, at) : separator_length(at, line->end);
    if (length == 0)
      break;
    at += length;
  }
  return at;
}

/* Old Fortran prints a blank for the plus of an exponent: 0.15E 01. */
static bool is_blank_sign(const char *first, const char *at, const char *end) {
  return *at == ' ' && (at[-1] == 'E' || at[-1] == 'D') && end - at > 2 && is_digit(at[1]) &&
         is_digit(at[2]) && memchr(first, '.', (size_t)(at - first));
}

static bool ends_field(const char *first, const char *at, const char *end, bool in_comma_list) {
  if (*at == ',')
    return at > first && (in_comma_list || comma_separates(first, at, end));
  if (separator_length(at, end))
    return !is_blank_sign(first, at, end);
  return starts_comment(first, at, end);
}

bool spg_take_field(spg_text *line, spg_text *field) {
  const char *first = skip_separators(line), *at = first, *end = line->end;
  /* Once one comma in a word has separated fields, the others in that word do too. */
  bool in_comma_list = first > line->first && *line->first == ',' && first[-1] == ',';
  while (at < end && (is_digit(*at) || !ends_field(first, at, end, in_comma_list)))
    at++;
  *field = (spg_text){first, at};
  *line = (spg_text){at, end, .after_field = true};
  return at > first;
}

spg_excerpt spg_excerpt_of(spg_text text) {
  spg_excerpt excerpt = {{0}};
  size_t length = (size_t)(text.end - text.first), room = sizeof excerpt.text - sizeof "...";
  for (size_t i = 0; i < length && i < room; i++) {
    char c = text.first[i];
    excerpt.text[i] = (char)(c >= ' ' && c <= '~' ? c : c == '\t' ? ' ' : '?');
  }
  if (length > room)
    memcpy(excerpt.text + room, "...", sizeof "...");
  return excerpt;
}

static spargel_status not_a_number(spg_text field) {
  if (memchr(field.first, ',', (size_t)(field.end - field.first)))
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "\"%s\" looks like a number with a decimal comma or grouped digits; write "
                    "numbers like 1234.5, with blanks between them",
                    spg_excerpt_of(field).text);
  return SPG_FAIL(SPARGEL_BAD_FILE, "\"%s\" is not a number", spg_excerpt_of(field).text);
}

/* Microsoft's C library long printed 1.#INF00, -1.#IND00 and 1.#QNAN0. `mark` is the #. */
static bool respell_not_finite(char *text, char *mark) {
  const char *end = mark + strlen(mark);
  bool infinite = begins_with(mark, end, "#INF");
  bool known = infinite || begins_with(mark, end, "#IND") || begins_with(mark, end, "#QNAN") ||
               begins_with(mark, end, "#SNAN");
  if (!known || mark - text < 2 || !begins_with(mark - 2, end, "1."))
    return false;
  memcpy(mark - 2, infinite ? "inf" : "nan", sizeof "inf");
  return true;
}

/* If the parser stopped at a spelling that it does not know, such as Fortran's, this rewrites it in
 * C's spelling. `text` must have room for one more byte. Returns false if nothing changed. */
static bool respell(char *text, char *stop) {
  static const char minus_sign[] = "\xe2\x88\x92";
  char *minus = strstr(text, minus_sign);
  if (minus) {
    *minus = '-';
    memmove(minus + 1, minus + strlen(minus_sign), strlen(minus + strlen(minus_sign)) + 1);
    return true;
  }
  if (stop == text)
    return false;
  if (*stop == '#')
    return respell_not_finite(text, stop);
  bool has_point = memchr(text, '.', (size_t)(stop - text)) != NULL;
  if (is_one_of(*stop, "dDqQ")) { /* 1.5D3 */
    *stop = 'e';
  } else if (is_one_of(*stop, "eE") && stop[1] == ' ') { /* 1.5E 03 */
    stop[1] = '+';
  } else if (is_one_of(*stop, "+-") && has_point && !strpbrk(text, "eE")) {
    /* Fortran drops the E of 1.5E+100 to fit, and reads any exponent without it. */
    memmove(stop + 1, stop, strlen(stop) + 1);
    *stop = 'e';
  } else if ((is_one_of(*stop, "fFlL") && !stop[1]) ||
             (*stop == '_' && stop[1] && (has_point || !is_digit(stop[1])) &&
              strspn(stop + 1, "0123456789") < 3)) {
    *stop = 0; /* drops the type suffix of 1.5f or 1.5_dp; 1_000 has none */
  } else {
    return false;
  }
  return true;
}

/* Returns where the number in `text` ends. Two of C's spellings are not decimal, and give a value's
 * bits instead: 0x1.8p1, and nan(0x7). */
static char *scan(char *text, double *value) {
  char *end = text + strlen(text), *digits = text + is_one_of(*text, "+-");
  if (strncasecmp(digits, "0x", 2) == 0 || strncasecmp(digits, "nan", 3) == 0) {
    *value = strtod(text, &end);
    return end;
  }
  return text + (spg_parse_decimal(text, end, value) - text);
}

spargel_status spg_parse_real(spg_text field, double *value) {
  char text[LONGEST_NUMBER + 2], *stop;
  size_t length = (size_t)(field.end - field.first);
  if (length > LONGEST_NUMBER || memchr(field.first, 0, length))
    return not_a_number(field);
  memcpy(text, field.first, length);
  text[length] = 0;
  do
    stop = scan(text, value);
  while (*stop && respell(text, stop));
  if (*stop || stop == text)
    return not_a_number(field);
  if (isinf(*value) && !strpbrk(text, "iI"))
    return SPG_FAIL(SPARGEL_BAD_FILE, "%s is too large for double precision",
                    spg_excerpt_of(field).text);
  return SPARGEL_OK;
}

bool spg_type_holds(spargel_type type, double value) {
  union {
    double f64;
    float f32;
    int32_t i32;
    uint16_t bits;
  } stored = {0};
  spg_set_part(&stored, type, 0, value);
  double rounded = spg_part_at(&stored, type, 0);
  return spg_is_integer(type) ? rounded == value : !isinf(rounded) || isinf(value);
}

static bool is_plain_integer(spg_text field) {
  const char *at = field.first + is_one_of(*field.first, "+-");
  while (at < field.end && is_digit(*at))
    at++;
  return at == field.end;
}

/* Whether the field's significant digits are those of the whole number that it was rounded to. */
static bool spells_exactly(spg_text field, double whole) {
  char digits[DBL_MAX_10_EXP + 2];
  snprintf(digits, sizeof digits, "%.0f", fabs(whole));
  const char *due = digits, *at = field.first;
  while (at < field.end && !is_one_of(*at, "123456789"))
    at++;
  for (; at < field.end && (is_digit(*at) || *at == '.'); at++) {
    if (*at == '.')
      continue;
    if (*at != (*due ? *due : '0'))
      return false;
    due += *due != 0;
  }
  return due[strspn(due, "0")] == 0;
}

spargel_status spg_parse_value(spg_text field, spargel_type type, spg_integer_rule rule,
                               double *value) {
  SPG_TRY(spg_parse_real(field, value));
  if (!spg_type_holds(type, *value))
    return SPG_FAIL(SPARGEL_BAD_FILE, "%s does not fit the type %s", spg_excerpt_of(field).text,
                    spargel_type_name(type));
  /* A caller who asks for a narrower floating type expects rounding. */
  bool at_risk = fabs(*value) >= 0x1p53 && isfinite(*value) && spg_is_double(type);
  if (!at_risk || rule == SPG_NEVER_INTEGER ||
      (rule == SPG_INTEGER_IF_DIGITS && !is_plain_integer(field)) || spells_exactly(field, *value))
    return SPARGEL_OK;
  return SPG_FAIL(SPARGEL_OVERFLOW,
                  "the integer %s is beyond 2**53, and double precision cannot hold it exactly; to "
                  "have it rounded, %s",
                  spg_excerpt_of(field).text,
                  rule == SPG_ALWAYS_INTEGER ? "say \"real\" in the banner"
                                             : "write it with a decimal point");
}

spargel_status spg_parse_whole(spg_text field, const char *what, int64_t *value) {
  /* Plain digits are nearly all of a file's indices, and are exact beyond a double's 53 bits. */
  enum { SAFE_DIGITS = 18 };
  const char *at = field.first;
  for (*value = 0; at < field.end && at < field.first + SAFE_DIGITS && is_digit(*at); at++)
    *value = *value * 10 + (*at - '0');
  if (at == field.end)
    return SPARGEL_OK;
  double real;
  SPG_TRY(spg_parse_real(field, &real));
  if (real != floor(real) || fabs(real) >= 0x1p53)
    return SPG_FAIL(SPARGEL_BAD_FILE, "the %s is %s, which is %s", what, spg_excerpt_of(field).text,
                    real == floor(real) ? "too large" : "not a whole number");
  *value = (int64_t)real;
  return SPARGEL_OK;
}
