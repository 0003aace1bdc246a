/* The banner and the size line. The banner's words may come in any order and letter case, and those
 * left out mean "coordinate real general". */
#include <strings.h>

#include "io/market.h"

/* Skips comment marks and blanks; numpy.savetxt puts "# " before a header. The last two bytes in
 * the set are a no-break space. */
static void skip_marks(spg_text *text) {
  while (text->first < text->end && *text->first && strchr("%# \t\"\xc2\xa0", *text->first))
    text->first++;
}

static bool take_prefix(spg_text *text, const char *word) {
  skip_marks(text);
  size_t length = strlen(word);
  if ((size_t)(text->end - text->first) < length || strncasecmp(text->first, word, length) != 0)
    return false;
  text->first += length;
  return true;
}

typedef enum { OBJECT, LAYOUT, FIELD, SYMMETRY, ASPECTS } aspect;

typedef struct {
  const char *word;
  aspect aspect;
  int value;
} banner_word;

/* The first word for each meaning is the standard one. */
static const banner_word words[] = {
    {"matrix", OBJECT, 0},
    {"vector", OBJECT, 1},
    {"coordinate", LAYOUT, SPG_COORDINATE},
    {"coordinates", LAYOUT, SPG_COORDINATE},
    {"sparse", LAYOUT, SPG_COORDINATE},
    {"array", LAYOUT, SPG_ARRAY},
    {"dense", LAYOUT, SPG_ARRAY},
    {"pattern", FIELD, SPARGEL_FIELD_PATTERN},
    {"real", FIELD, SPARGEL_FIELD_REAL},
    {"double", FIELD, SPARGEL_FIELD_REAL},
    {"float", FIELD, SPARGEL_FIELD_REAL},
    {"integer", FIELD, SPARGEL_FIELD_INTEGER},
    {"unsigned-integer", FIELD, SPARGEL_FIELD_UNSIGNED_INTEGER},
    {"complex", FIELD, SPARGEL_FIELD_COMPLEX},
    {"general", SYMMETRY, SPARGEL_FILE_GENERAL},
    {"unsymmetric", SYMMETRY, SPARGEL_FILE_GENERAL},
    {"asymmetric", SYMMETRY, SPARGEL_FILE_GENERAL},
    {"symmetric", SYMMETRY, SPARGEL_FILE_SYMMETRIC},
    {"skew-symmetric", SYMMETRY, SPARGEL_FILE_SKEW},
    {"skew", SYMMETRY, SPARGEL_FILE_SKEW},
    {"skew_symmetric", SYMMETRY, SPARGEL_FILE_SKEW},
    {"skewsymmetric", SYMMETRY, SPARGEL_FILE_SKEW},
    {"hermitian", SYMMETRY, SPARGEL_FILE_HERMITIAN},
};

static const char *word_for(aspect of, int value) {
  const banner_word *word = words;
  while (word->aspect != of || word->value != value)
    word++;
  return word->word;
}

const char *spg_field_name(spargel_field field) {
  return word_for(FIELD, (int)field);
}

const char *spg_symmetry_name(spargel_file_symmetry symmetry) {
  return word_for(SYMMETRY, (int)symmetry);
}

static const banner_word *look_up(spg_text field) {
  size_t length = (size_t)(field.end - field.first);
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    if (strlen(words[i].word) == length && strncasecmp(field.first, words[i].word, length) == 0)
      return &words[i];
  return NULL;
}

/* Removes "%%MatrixMarket" from the line and returns true; or else removes the first word, whatever
 * it is, and returns false. */
static bool take_banner_start(spg_text *line) {
  spg_text rest = *line, word;
  if (take_prefix(&rest, "matrix") && take_prefix(&rest, "market")) {
    *line = rest;
    return true;
  }
  skip_marks(line);
  spg_take_field(line, &word);
  return false;
}

/* Returns whether the text consists of at least three banner words, one of which is a layout. */
static bool describes_layout(spg_text rest) {
  int count = 0;
  bool layout = false;
  for (spg_text field; spg_take_field(&rest, &field); count++) {
    const banner_word *word = look_up(field);
    if (!word)
      return false;
    layout = layout || word->aspect == LAYOUT;
  }
  return layout && count >= 3;
}

/* A comment such as "% Matrix Market file from ..." is not a banner. A misspelt banner must count
 * as one: if it were skipped as a comment, the size line would be read as part of a plain list. */
bool spg_is_banner(spg_text line) {
  spg_text field, joined = line;
  bool marked = line.end - line.first >= 2 && line.first[0] == '%' && line.first[1] == '%';
  if (marked && take_prefix(&joined, "matrixmarket"))
    return true;
  if (!take_banner_start(&line))
    return marked && describes_layout(line);
  return spg_take_field(&line, &field) && look_up(field);
}

spargel_status spg_parse_banner(spg_text line, spg_market_header *header) {
  int values[ASPECTS] = {
      [LAYOUT] = SPG_COORDINATE, [FIELD] = SPARGEL_FIELD_REAL, [SYMMETRY] = SPARGEL_FILE_GENERAL};
  bool given[ASPECTS] = {false};
  spg_text field;
  for (take_banner_start(&line); spg_take_field(&line, &field);) {
    const banner_word *word = look_up(field);
    if (!word)
      return SPG_FAIL(
          SPARGEL_BAD_FILE,
          "the banner has the unknown word \"%s\"; if it is a remark, put a %% before it",
          spg_excerpt_of(field).text);
    if (word->aspect == SYMMETRY && word->value == SPARGEL_FILE_SYMMETRIC &&
        values[SYMMETRY] == SPARGEL_FILE_SKEW)
      continue; /* "skew symmetric" */
    if (given[word->aspect] && values[word->aspect] != word->value)
      return SPG_FAIL(SPARGEL_BAD_FILE, "the banner's \"%s\" contradicts an earlier word",
                      word->word);
    given[word->aspect] = true;
    values[word->aspect] = word->value;
  }
  *header = (spg_market_header){
      .layout = values[LAYOUT],
      .field = values[FIELD],
      .symmetry = values[SYMMETRY],
      .parts = values[FIELD] == SPARGEL_FIELD_COMPLEX ? 2 : values[FIELD] != SPARGEL_FIELD_PATTERN,
      .integer = spg_is_whole_field(values[FIELD]),
      .vector = values[OBJECT]};
  if (header->layout == SPG_ARRAY && header->parts == 0)
    return SPG_FAIL(SPARGEL_BAD_FILE, "the banner says both array and pattern, which cannot be");
  return SPARGEL_OK;
}

static spargel_status count_array_values(spg_market_header *header) {
  int64_t n = header->rows;
  if (n > 0 && header->cols > SPG_MAX_SIZE / n)
    return SPG_FAIL(SPARGEL_BAD_FILE, "no file can hold a %" PRId64 " x %" PRId64 " array", n,
                    header->cols);
  header->count = header->symmetry == SPARGEL_FILE_GENERAL ? n * header->cols
                  : header->symmetry == SPARGEL_FILE_SKEW  ? n * (n - 1) / 2
                                                           : n * (n + 1) / 2;
  return SPARGEL_OK;
}

spargel_status spg_parse_sizes(spg_text line, spg_market_header *header) {
  static const char *const names[] = {"number of rows", "number of columns", "number of entries"};
  int wanted = header->layout == SPG_ARRAY ? 2 : 3, count = 0;
  int64_t sizes[3] = {0};
  spg_text whole = line, field;
  for (; spg_take_field(&line, &field) && count <= wanted; count++) {
    if (count == wanted)
      continue;
    SPG_TRY(spg_parse_whole(field, names[count], &sizes[count]));
    if (sizes[count] < 0 || sizes[count] > SPG_MAX_SIZE)
      return SPG_FAIL(SPARGEL_BAD_FILE, "the %s is %" PRId64 ", which is %s", names[count],
                      sizes[count], sizes[count] < 0 ? "negative" : "above the limit of 2^56");
  }
  /* A "vector" may leave its column out, here and in its entries. */
  header->vector = header->vector && count == wanted - 1;
  if (count != wanted && !header->vector)
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "expected the size line, \"%s\", but found \"%s\", which is not of length %d",
                    wanted == 2 ? "rows columns" : "rows columns entries",
                    spg_excerpt_of(whole).text, wanted);
  header->rows = sizes[0];
  header->cols = header->vector ? 1 : sizes[1];
  header->count = sizes[count - 1];
  if (header->symmetry != SPARGEL_FILE_GENERAL && header->rows != header->cols)
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "a %" PRId64 " x %" PRId64 " matrix cannot have the symmetry in the banner",
                    header->rows, header->cols);
  return header->layout == SPG_ARRAY ? count_array_values(header) : SPARGEL_OK;
}
