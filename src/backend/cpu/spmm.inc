/* Products with dense matrices, all in one type. A row of C is summed in registers, a band of
 * columns at a time. Bound by the reads of B's rows. Complex rows are taken as real ones of twice
 * the length, with one set of sums for each part of A's values. */

typedef REAL NAME(wide) __attribute__((vector_size(WIDE_BYTES)));

typedef struct {
  const void *columns;
  const REAL *values, *B;
  int64_t base, stride; /* the second between B's rows, in real numbers */
  int64_t first, end, last_entry;
  spargel_type index_type;
} NAME(terms);

SPG_INLINE const REAL *NAME(row_for)(NAME(terms) terms, int64_t k) {
  return terms.B + (spg_index_at(terms.columns, terms.index_type, k) - terms.base) * terms.stride;
}

/* From the sums for the real and the imaginary parts of A. A copy for each width of band would
 * take minutes to compile. */
static __attribute__((noinline)) void NAME(store_band)(const NAME(output) * given,
                                                       const REAL *restrict re,
                                                       const REAL *restrict im, int count) {
  NAME(output) out = *given;
  for (int i = 0; i < count; i += PARTS)
    NAME(update)(out, i / PARTS,
                 PARTS == 2 ? (NAME(number)){re[i] - im[i + 1], re[i + 1] + im[i]}
                            : (NAME(number)){re[i], 0});
}

/* Sums `count` real columns from `from`. Where that is a constant, so is `vectors`. */
SPG_INLINE void NAME(band)(NAME(terms) terms, int64_t from, int vectors, int count,
                           NAME(output) out) {
  enum { EACH = WIDE_BYTES / sizeof(REAL) };
  NAME(wide) sums[PARTS][BAND_VECTORS / PARTS];
  for (int part = 0; part < PARTS; part++)
    for (int v = 0; v < vectors; v++)
      sums[part][v] = (NAME(wide)){0};
  for (int64_t k = terms.first; k < terms.end; k++) {
    const REAL *row = NAME(row_for)(terms, k) + from;
    const REAL *ahead = NAME(row_for)(terms, spg_min(k + ROWS_AHEAD, terms.last_entry)) + from;
    _Pragma("GCC unroll 8") for (int v = 0; v < vectors; v++) {
      NAME(wide) b = {0};
      if (v * WIDE_BYTES % 64 == 0)
        __builtin_prefetch(ahead + (size_t)v * EACH);
      if (count >= EACH)
        memcpy(&b, row + (size_t)v * EACH, sizeof b);
      else
        for (int i = 0; i < EACH; i++)
          b[i] = i < count ? row[i] : 0;
      for (int part = 0; part < PARTS; part++)
        sums[part][v] += terms.values[PARTS * k + part] * b;
    }
  }
  REAL by_parts[PARTS * BAND_VECTORS * EACH];
  for (int part = 0; part < PARTS; part++)
    memcpy(by_parts + (size_t)part * BAND_VECTORS * EACH, sums[part], (size_t)vectors * WIDE_BYTES);
  out.y += from;
  NAME(store_band)(&out, by_parts, by_parts + (size_t)(PARTS - 1) * BAND_VECTORS * EACH, count);
}

SPG_INLINE void NAME(whole_row)(NAME(terms) terms, int64_t width, NAME(output) out) {
  enum { EACH = WIDE_BYTES / sizeof(REAL), MOST = BAND_VECTORS / PARTS, FEWER = MOST / 2 };
  int64_t from = 0;
  for (; from + (int64_t)MOST * EACH <= width; from += (int64_t)MOST * EACH)
    NAME(band)(terms, from, MOST, MOST * EACH, out);
  for (; from + (int64_t)FEWER * EACH <= width; from += (int64_t)FEWER * EACH)
    NAME(band)(terms, from, FEWER, FEWER * EACH, out);
  for (; from + EACH <= width; from += EACH)
    NAME(band)(terms, from, 1, EACH, out);
  if (from < width)
    NAME(band)(terms, from, 1, (int)((width - from) % EACH), out);
}

SPG_INLINE REAL *NAME(row_of)(const spg_strided *dense, int64_t item, int64_t row) {
  return NAME(from)(dense->values, item * dense->item_stride + row * dense->row_stride);
}

static void NAME(multiply_rows)(const spg_sparse_batch *A, const spg_spmm_operands *operands,
                                int64_t item, int64_t line, int64_t end) {
  spg_array columns = spg_array_from(A->columns, item * A->index_stride);
  NAME(terms)
  terms = {.columns = spg_data(columns),
           .values = NAME(from)(A->values, item * A->value_stride),
           .B = NAME(row_of)(&operands->B, item, 0),
           .base = A->base,
           .index_type = columns.type,
           .stride = PARTS * operands->B.row_stride};
  NAME(output)
  to_C = {NULL, NAME(narrow)(spg_coefficient_value(&operands->alpha)),
          NAME(narrow)(spg_coefficient_value(&operands->beta))};
  /* Pieces keep the order of their entries here, so those up to this one are all in use. */
  terms.last_entry = spg_line_at(A, item, end - 1).end - 1;
  for (; line < end; line++) {
    spg_line range = spg_line_at(A, item, line);
    NAME(output) out = range.target < 0 ? (NAME(output)){NULL, {1, 0}, {0, 0}} : to_C;
    out.y = range.target < 0 ? NAME(row_of)(&operands->partials, item, ~range.target)
                             : NAME(row_of)(&operands->C, item, range.target);
    terms.first = range.first;
    terms.end = range.end;
    NAME(whole_row)(terms, PARTS * operands->columns, out);
  }
}

/* Element i always goes to the same one of the sums, so the order does not depend on alignment. */
SPG_INLINE NAME(number) NAME(row_dot)(const REAL *x, const REAL *y, int64_t depth) {
  enum { EACH = WIDE_BYTES / sizeof(REAL) };
  NAME(wide) direct = {0}, crossed = {0};
  int64_t i = 0;
  for (; i + EACH <= PARTS * depth; i += EACH) {
    NAME(wide) a, b, swapped;
    memcpy(&a, x + i, sizeof a);
    memcpy(&b, y + i, sizeof b);
    for (int lane = 0; lane < EACH; lane++)
      swapped[lane] = b[lane ^ 1];
    direct += a * b;
    crossed += a * swapped;
  }
  NAME(number) sum = {0, 0};
  for (int lane = 0; lane < EACH; lane += 2) {
    sum.re += PARTS == 2 ? direct[lane] - direct[lane + 1] : direct[lane] + direct[lane + 1];
    sum.im += PARTS == 2 ? crossed[lane] + crossed[lane + 1] : 0;
  }
  for (i /= PARTS; i < depth; i++)
    sum = NAME(add_product)(sum, NAME(get)(x, i), NAME(get)(y, i));
  return sum;
}

static void NAME(sample)(const spg_sampling *job, int64_t item, int64_t k, int64_t end) {
  const void *rows = spg_data(job->rows), *columns = spg_data(job->columns);
  int64_t skipped = item * job->index_stride;
  NAME(output)
  out = {NAME(from)(job->values, item * job->value_stride),
         NAME(narrow)(spg_coefficient_value(&job->alpha)),
         NAME(narrow)(spg_coefficient_value(&job->beta))};
  for (; k < end; k++) {
    int64_t row = spg_index_at(rows, job->rows.type, skipped + k);
    int64_t column = spg_index_at(columns, job->columns.type, skipped + k);
    if (row >= 0)
      NAME(update)(out, k,
                   NAME(row_dot)(NAME(row_of)(&job->X, item, row),
                                 NAME(row_of)(&job->Y, item, column), job->depth));
  }
}

static const spg_cpu_matrix_kernels NAME(matrices) = {NAME(multiply_rows), NAME(sample)};
