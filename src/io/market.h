/* The pieces of the Matrix Market reader. As in fields.h, their messages give the cause alone. */
#ifndef SPG_MARKET_H
#define SPG_MARKET_H

#include "io/fields.h"
#include "io/triplets.h"

typedef enum { SPG_COORDINATE, SPG_ARRAY, SPG_PLAIN_LIST } spg_market_layout;
typedef enum { SPG_GENERAL, SPG_SYMMETRIC, SPG_SKEW, SPG_HERMITIAN } spg_market_symmetry;

typedef struct {
  spg_market_layout layout;
  spg_market_symmetry symmetry;
  int parts;   /* numbers in a value: 0 for a pattern, 2 for complex */
  bool vector; /* entries have no column index */
  int64_t rows, cols;
  int64_t count; /* of the values that the file must hold; unknown for a plain list */
} spg_market_header;

bool spg_is_banner(spg_text line);
spargel_status spg_parse_banner(spg_text line, spg_market_header *header);
spargel_status spg_parse_sizes(spg_text line, spg_market_header *header);

/* Parses whole lines of values, on several threads, and appends them to `triplets`. *line is the
 * number of the line before the text; it advances to the last line, or to the one at fault. */
spargel_status spg_parse_values(const spg_market_header *header, spg_text text, int threads,
                                int64_t *line, spg_triplets *triplets);

/* Adds the triangle that a symmetric, skew-symmetric or Hermitian file leaves out. */
spargel_status spg_expand_symmetry(const spg_market_header *header, spg_triplets *triplets);

#endif
