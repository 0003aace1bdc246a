/* CSR with short rows times a vector, for real types. A loop over a short row ends at a branch that
 * cannot be predicted, which costs as much as a dozen entries. So a chunk of rows takes two passes:
 * the first stores each entry's product, whatever its row, and the second sums the same number of
 * those for every row, with the surplus masked out. Bound by memory, or by the loads of x. */

enum { NAME(WIDE) = WIDE_BYTES / sizeof(REAL) };
typedef REAL NAME(wide) __attribute__((vector_size(WIDE_BYTES)));

/* Returns the number of products that are read for every row, in whole vectors. */
SPG_INLINE int NAME(width_of)(const chunk *rows) {
  return (rows->usual + NAME(WIDE) - 1) / NAME(WIDE) * NAME(WIDE);
}

SPG_INLINE void NAME(store_products)(NAME(entries) A, int64_t first, int64_t end,
                                     REAL *restrict products) {
  enum { STEP = 2 * LANES };
  int64_t k = first;
  for (; k + STEP <= end; k += STEP) {
    NAME(prefetch_entries)(A, k);
    _Pragma("GCC unroll 2") for (int i = 0; i < STEP; i += LANES) {
      NAME(lanes) some = NAME(value_lanes)(A, k + i) * NAME(x_lanes)(A, k + i);
      memcpy(products + (k + i - first), &some, sizeof some);
    }
  }
  for (; k < end; k++)
    products[k - first] = NAME(value_part)(A, k, 0) * NAME(x_part)(A, k, 0);
}

/* Loads a vector of a row's products from number j on, with zeros past the row's `count`. */
SPG_INLINE NAME(wide) NAME(masked)(const REAL *products, int j, wide_words count) {
  enum { WORDS = sizeof(REAL) / sizeof(int32_t) };
  const wide_words lanes = {0 / WORDS, 1 / WORDS, 2 / WORDS, 3 / WORDS,
                            4 / WORDS, 5 / WORDS, 6 / WORDS, 7 / WORDS};
  wide_words loaded;
  memcpy(&loaded, products + j, sizeof loaded);
  return (NAME(wide))(loaded & (lanes + j < count));
}

/* Adds a vector's upper lanes to its first four, if it has more. */
SPG_INLINE NAME(lanes) NAME(folded)(NAME(wide) v) {
  enum { HIGH = NAME(WIDE) - LANES };
  NAME(lanes) low = {v[0], v[1], v[2], v[3]};
  return HIGH == 0 ? low : low + (NAME(lanes)){v[HIGH], v[HIGH + 1], v[HIGH + 2], v[HIGH + 3]};
}

SPG_INLINE NAME(lanes) NAME(add_neighbours)(NAME(lanes) a, NAME(lanes) b) {
  return (NAME(lanes)){a[0], b[0], a[2], b[2]} + (NAME(lanes)){a[1], b[1], a[3], b[3]};
}

/* Returns the sum of each of four vectors. */
SPG_INLINE NAME(lanes) NAME(sum_each)(const NAME(wide) v[LANES]) {
  NAME(lanes) a = NAME(add_neighbours)(NAME(folded)(v[0]), NAME(folded)(v[1]));
  NAME(lanes) b = NAME(add_neighbours)(NAME(folded)(v[2]), NAME(folded)(v[3]));
  return (NAME(lanes)){a[0], a[1], b[0], b[1]} + (NAME(lanes)){a[2], a[3], b[2], b[3]};
}

/* Sums four rows side by side, up to `width` products each. Few rows have more. */
SPG_INLINE NAME(lanes) NAME(sum_rows)(const REAL *products, const int32_t *starts, int width) {
  NAME(wide) sums[LANES];
  wide_words counts[LANES];
  _Pragma("GCC unroll 4") for (int i = 0; i < LANES; i++) {
    counts[i] = (wide_words){0} + (starts[i + 1] - starts[i]);
    sums[i] = NAME(masked)(products + starts[i], 0, counts[i]);
  }
  for (int j = NAME(WIDE); j < width; j += NAME(WIDE)) {
    _Pragma("GCC unroll 4") for (int i = 0; i < LANES; i++) sums[i] +=
        NAME(masked)(products + starts[i], j, counts[i]);
  }
  _Pragma("GCC unroll 4") for (int i = 0; i < LANES; i++) for (int j = width;
                                                               j < starts[i + 1] - starts[i];
                                                               j += NAME(WIDE)) sums[i] +=
      NAME(masked)(products + starts[i], j, counts[i]);
  return NAME(sum_each)(sums);
}

/* Sets the chunk's rows of y. */
SPG_INLINE void NAME(multiply_chunk)(NAME(entries) A, const chunk *rows, NAME(output) out,
                                     REAL *products) {
  int width = NAME(width_of)(rows);
  NAME(store_products)(A, rows->first, rows->first + rows->starts[CHUNK_ROWS], products);
  REAL *y = out.y + rows->row;
  for (int i = 0; i < CHUNK_ROWS; i += LANES) {
    NAME(lanes) old, result = out.alpha.re * NAME(sum_rows)(products, rows->starts + i, width);
    if (out.beta.re != 0) {
      memcpy(&old, y + i, sizeof old);
      result += out.beta.re * old;
    }
    memcpy(y + i, &result, sizeof result);
  }
}

/* Gives each of the chunk's entries its row's element of x. Each row overwrites the surplus of the
 * one before it. */
SPG_INLINE void NAME(repeat_for_entries)(const chunk *rows, const REAL *x, REAL *repeated) {
  int width = NAME(width_of)(rows);
  for (int i = 0; i < CHUNK_ROWS; i++) {
    NAME(wide) same = x[i] - (NAME(wide)){0};
    int32_t j = rows->starts[i],
            end = rows->starts[i + 1] > j + width ? rows->starts[i + 1] : j + width;
    for (; j < end; j += NAME(WIDE))
      memcpy(repeated + j, &same, sizeof same);
  }
}
