/* CSR rows times a vector, for one combination of types. Bound by memory for large matrices, and by
 * the scattered loads of x for small ones. */

typedef REAL NAME(lanes) __attribute__((vector_size(LANES * sizeof(REAL))));

/* Callers make the last two fields constants, so that each case compiles to its own loop. */
typedef struct {
  const void *columns, *positions;
  const VALUE *values;
  const REAL *x; /* less the base, so that a stored column indexes it */
  int64_t base;
  REAL imaginary_sign; /* -1 to conjugate the values */
  spargel_type index_type;
  bool indirect;
} NAME(entries);

SPG_INLINE NAME(entries) NAME(entries_of)(const spg_csr *A, const spg_cpu_product *product) {
  return (NAME(entries)){spg_data(A->columns),
                         spg_data(A->positions),
                         spg_data(A->values),
                         moved(product->x, -A->base * (int64_t)(PARTS * sizeof(REAL))),
                         A->base,
                         A->conjugate ? -1 : 1,
                         A->columns.type,
                         A->positions.buffer != NULL};
}

/* Real number i of the values, and of the elements of x, that go with the entries from k on. */
SPG_INLINE REAL NAME(value_part)(NAME(entries) A, int64_t k, int i) {
  k += i / PARTS;
  k = A.indirect ? spg_index_at(A.positions, A.index_type, k) : k;
  return WIDEN(A.values[PARTS * k + i % PARTS]);
}

SPG_INLINE REAL NAME(x_part)(NAME(entries) A, int64_t k, int i) {
  return A.x[PARTS * spg_index_at(A.columns, A.index_type, k + i / PARTS) + i % PARTS];
}

SPG_INLINE NAME(lanes) NAME(value_lanes)(NAME(entries) A, int64_t k) {
  return (NAME(lanes)){NAME(value_part)(A, k, 0), NAME(value_part)(A, k, 1),
                       NAME(value_part)(A, k, 2), NAME(value_part)(A, k, 3)};
}

/* Separate loads of x are no slower than AVX2's gather. */
SPG_INLINE NAME(lanes) NAME(x_lanes)(NAME(entries) A, int64_t k) {
  return (NAME(lanes)){NAME(x_part)(A, k, 0), NAME(x_part)(A, k, 1), NAME(x_part)(A, k, 2),
                       NAME(x_part)(A, k, 3)};
}

SPG_INLINE void NAME(prefetch_entries)(NAME(entries) A, int64_t k) {
  int64_t index_bytes = A.index_type == SPARGEL_I32 ? 4 : 8;
  prefetch_ahead(A.columns, k * index_bytes);
  if (A.indirect)
    prefetch_ahead(A.positions, k * index_bytes);
  else
    prefetch_ahead(A.values, k * (int64_t)(PARTS * sizeof(VALUE)));
}

/* With complex values the lanes alternate real and imaginary parts, and `crossed` collects the
 * products of unlike parts. */
SPG_INLINE void NAME(add_lanes)(NAME(entries) A, int64_t k, NAME(lanes) * direct,
                                NAME(lanes) * crossed) {
  NAME(lanes) values = NAME(value_lanes)(A, k), x = NAME(x_lanes)(A, k);
  *direct += values * x;
  if (PARTS == 2)
    *crossed += values * (NAME(lanes)){x[1], x[0], x[3], x[2]};
}

/* Sums entries from *k on while they fill the lanes, and advances *k past them. */
SPG_INLINE NAME(number) NAME(sum_in_lanes)(NAME(entries) A, int64_t *k, int64_t end) {
  enum { STEP = LANES / PARTS };
  NAME(lanes) direct[2] = {{0}}, crossed[2] = {{0}};
  for (; *k + 2 * STEP <= end; *k += 2 * STEP) {
    NAME(prefetch_entries)(A, *k);
    NAME(add_lanes)(A, *k, &direct[0], &crossed[0]);
    NAME(add_lanes)(A, *k + STEP, &direct[1], &crossed[1]);
  }
  if (*k + STEP <= end) {
    NAME(add_lanes)(A, *k, &direct[0], &crossed[0]);
    *k += STEP;
  }
  NAME(lanes) d = direct[0] + direct[1], c = crossed[0] + crossed[1];
  if (PARTS == 1)
    return (NAME(number)){(d[0] + d[2]) + (d[1] + d[3]), 0};
  return (NAME(number)){(d[0] + d[2]) - A.imaginary_sign * (d[1] + d[3]),
                        (c[0] + c[2]) + A.imaginary_sign * (c[1] + c[3])};
}

SPG_INLINE NAME(number) NAME(sum_entries)(NAME(entries) A, int64_t k, int64_t end, bool lanes) {
  NAME(number) sum = {0, 0};
  if (lanes && end - k >= LANES)
    sum = NAME(sum_in_lanes)(A, &k, end);
  for (; k < end; k++) {
    NAME(number)
    value = {NAME(value_part)(A, k, 0), A.imaginary_sign * NAME(value_part)(A, k, PARTS - 1)};
    NAME(number) x = {NAME(x_part)(A, k, 0), NAME(x_part)(A, k, PARTS - 1)};
    sum = NAME(plus)(sum, NAME(times)(value, x));
  }
  return sum;
}

#if PARTS == 1
#include "backend/cpu/csr_chunks.inc"
#endif

SPG_INLINE void NAME(rows_with)(const spg_csr *csr, NAME(entries) A, const spg_cpu_product *product,
                                int64_t row, int64_t end, void *workspace) {
  const void *offsets = spg_data(csr->offsets), *targets = spg_data(csr->targets);
  NAME(output) out = NAME(output_of)(product);
  bool lanes = product->lanes;
  while (row < end) {
    int64_t stop = spg_min(row + CHUNK_ROWS, end);
#if PARTS == 1
    chunk rows;
    if (!targets && stop - row == CHUNK_ROWS && open_chunk(csr, A.index_type, row, &rows)) {
      NAME(multiply_chunk)(A, &rows, out, workspace);
      row = stop;
    }
#endif
    for (int64_t k = spg_index_at(offsets, A.index_type, row) - A.base; row < stop; row++) {
      int64_t next = spg_index_at(offsets, A.index_type, row + 1) - A.base;
      NAME(update)(out, targets ? spg_index_at(targets, A.index_type, row) : row,
                   NAME(sum_entries)(A, k, next, lanes));
      k = next;
    }
  }
}

/* Each index width gets a loop of its own, unless the time goes to scattered values anyway. */
static void NAME(rows)(const spg_csr *csr, const spg_cpu_product *product, int64_t first,
                       int64_t end, void *workspace) {
  NAME(entries) A = NAME(entries_of)(csr, product), narrow = A, wide = A;
  narrow.indirect = wide.indirect = false;
  narrow.index_type = SPARGEL_I32;
  wide.index_type = SPARGEL_I64;
  if (A.indirect)
    NAME(rows_with)(csr, A, product, first, end, workspace);
  else if (A.index_type == SPARGEL_I32)
    NAME(rows_with)(csr, narrow, product, first, end, workspace);
  else
    NAME(rows_with)(csr, wide, product, first, end, workspace);
}

static spg_complex NAME(sum)(const spg_csr *A, const spg_cpu_product *product, int64_t first,
                             int64_t end) {
  NAME(number) sum = NAME(sum_entries)(NAME(entries_of)(A, product), first, end, true);
  return (spg_complex){sum.re, sum.im};
}

static void NAME(store)(const spg_csr *A, const spg_cpu_product *product, int64_t row,
                        spg_complex sum) {
  /* Through 64 bits, a sum of 32-bit integers wraps as it would have in one piece. */
  bool whole = (REAL)0.5 == 0;
  NAME(update)(NAME(output_of)(product),
               A->targets.buffer ? spg_index_at(spg_data(A->targets), A->targets.type, row) : row,
               whole ? (NAME(number)){(REAL)(int64_t)sum.re, 0} : NAME(narrow)(sum));
}
