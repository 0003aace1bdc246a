/* The pieces of the Matrix Market reader. As in fields.h, their messages give the cause alone. */
#ifndef SPG_MARKET_H
#define SPG_MARKET_H

#include "io/table.h"

typedef enum { SPG_COORDINATE, SPG_ARRAY, SPG_NO_BANNER } spg_market_layout;

typedef struct {
  spg_market_layout layout;
  spargel_field field;
  spargel_file_symmetry symmetry;
  int parts;    /* numbers in a value: 0 for a pattern, 2 for complex */
  bool integer; /* the field is one of whole numbers */
  bool vector;  /* entries have no column index */
  int64_t rows, cols;
  int64_t count; /* the values that the file must hold; unknown without a banner */
  spg_table_labels labels;
} spg_market_header;

/* Each returns the word for a banner. */
const char *spg_field_name(spargel_field field);
const char *spg_symmetry_name(spargel_file_symmetry symmetry);

/* Returns the value that a symmetry implies across the diagonal. */
static inline spg_complex spg_mirror_of(spargel_file_symmetry symmetry, bool complex,
                                        spg_complex value) {
  if (symmetry == SPARGEL_FILE_SKEW)
    value.re = -value.re;
  if (symmetry != SPARGEL_FILE_SYMMETRIC && complex)
    value.im = -value.im;
  return value;
}

/* Returns whether the line is meant as a banner, even a misspelt one. */
bool spg_is_banner(spg_text line);

/* Resets `header`, and sets its layout, symmetry and kind of value from the banner. */
spargel_status spg_parse_banner(spg_text line, spg_market_header *header);

/* Sets the shape and count in `header`, whose banner has been parsed, from the size line. */
spargel_status spg_parse_sizes(spg_text line, spg_market_header *header);

/* Parses whole lines of values on up to `threads` threads, and appends them to `triplets`. On entry
 * *line is the number of the line before the text; on return it is that of the last line, or of the
 * line at fault. For a file without a banner, the text's rows are added to `rows`. */
spargel_status spg_parse_values(const spg_market_header *header, spg_text text, int threads,
                                int64_t *line, spg_table_rows *rows, spg_triplets *triplets);

/* Removes lines from `text`, the body of a file with a banner, for as long as each holds one value
 * in the usual spelling and has no fault. Stores them from position `first` on, where `triplets`
 * must have room. Returns their number. */
int64_t spg_parse_plain_lines(const spg_market_header *header, spg_text *text, int64_t first,
                              spg_triplets *triplets);

/* Fails with SPARGEL_OVERFLOW if repeated integer entries have a sum that the value type might not
 * hold exactly. */
spargel_status spg_check_integer_sums(const spg_market_header *header,
                                      const spg_triplets *triplets);

/* Adds the triangle that a symmetric, skew-symmetric or Hermitian file leaves out. */
spargel_status spg_expand_symmetry(const spg_market_header *header, spg_triplets *triplets);

/* Orders places by their first index, then by their second. */
static inline int spg_compare_places(int64_t i, int64_t j, int64_t other_i, int64_t other_j) {
  if (i != other_i)
    return i < other_i ? -1 : 1;
  return (j > other_j) - (j < other_j);
}

#endif
