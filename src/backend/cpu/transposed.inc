/* The transpose of CSR times a vector, for one combination of types: each stored row adds its share
 * to the sums of its columns. Bound by memory, or by those scattered sums. */

/* A column's terms are added one by one, so single precision would lose too much in a long one. */
typedef __typeof__(_Generic((REAL)0, float: 0.0, default: (REAL)0)) NAME(total);

SPG_INLINE NAME(total) *
    NAME(total_of)(NAME(entries) A, int64_t k, NAME(total) * sums, int64_t low) {
  return sums + PARTS * (spg_index_at(A.columns, A.index_type, k) - low);
}

SPG_INLINE void NAME(scatter_entry)(NAME(entries) A, int64_t k, NAME(number) x, NAME(total) * sums,
                                    int64_t low) {
  NAME(number) term = NAME(times)(NAME(value)(A.values, k, A.imaginary_sign), x);
  NAME(total) *total = NAME(total_of)(A, k, sums, low);
  total[0] += term.re;
  if (PARTS == 2)
    total[1] += term.im;
}

/* Multiplies the entries from k on by x[0], x[stride] and so on. sums[0] is for the stored column
 * index `low`. The matrix has `count` entries. */
SPG_INLINE void NAME(scatter_entries)(NAME(entries) A, int64_t k, int64_t end, int64_t count,
                                      const REAL *x, int stride, NAME(total) * sums, int64_t low) {
  enum {
    STEP = 4,
    AHEAD = 128
  }; /* entries, since the processor cannot foresee scattered columns */
  for (int64_t last = spg_min(end, count - AHEAD) - STEP; k <= last; k += STEP) {
    NAME(prefetch_entries)(A, k);
    _Pragma("GCC unroll 4") for (int i = 0; i < STEP; i++, x += PARTS * stride) {
      __builtin_prefetch(NAME(total_of)(A, k + i + AHEAD, sums, low), 1);
      NAME(scatter_entry)(A, k + i, NAME(get)(x, 0), sums, low);
    }
  }
  for (; k < end; k++, x += PARTS * stride)
    NAME(scatter_entry)(A, k, NAME(get)(x, 0), sums, low);
}

SPG_INLINE void NAME(scatter_with)(const spg_csr *csr, NAME(entries) A, const REAL *x,
                                   const spg_cpu_window *window, void *workspace) {
  const void *offsets = spg_data(csr->offsets);
  NAME(total) *sums = window->sums;
  int64_t row = window->rows.first, low = window->columns.first + A.base, count = csr->entries;
  while (row < window->rows.end) {
    int64_t stop = spg_min(row + CHUNK_ROWS, window->rows.end);
#if PARTS == 1
    chunk rows;
    if (stop - row == CHUNK_ROWS && open_chunk(csr, A.index_type, row, &rows)) {
      NAME(repeat_for_entries)(&rows, x + row, workspace);
      NAME(scatter_entries)(A, rows.first, rows.first + rows.starts[CHUNK_ROWS], count, workspace,
                            1, sums, low);
      row = stop;
    }
#endif
    for (; row < stop; row++) {
      REAL own[PARTS];
      NAME(set)(own, 0, NAME(get)(x, row));
      NAME(scatter_entries)(A, spg_index_at(offsets, A.index_type, row) - A.base,
                            spg_index_at(offsets, A.index_type, row + 1) - A.base, count, own, 0,
                            sums, low);
    }
  }
}

static void NAME(scatter)(const spg_csr *csr, const spg_cpu_product *product,
                          const spg_cpu_window *window, void *workspace) {
  NAME(entries) A = NAME(entries_of)(csr, product), narrow = A, wide = A;
  narrow.indirect = wide.indirect = false;
  narrow.index_type = SPARGEL_I32;
  wide.index_type = SPARGEL_I64;
  memset(window->sums, 0,
         sizeof(NAME(total)) * PARTS * (size_t)(window->columns.end - window->columns.first));
  if (A.index_type == SPARGEL_I32)
    NAME(scatter_with)(csr, narrow, product->x, window, workspace);
  else
    NAME(scatter_with)(csr, wide, product->x, window, workspace);
}

static void NAME(gather)(const spg_cpu_product *product, const spg_cpu_window *windows, int count,
                         spg_range own) {
  enum { BLOCK = 256 };
  NAME(output) out = NAME(output_of)(product);
  for (int64_t first = own.first; first < own.end; first += BLOCK) {
    int64_t end = spg_min(first + BLOCK, own.end);
    NAME(total) block[PARTS * BLOCK] = {0};
    for (const spg_cpu_window *window = windows; window < windows + count; window++) {
      const NAME(total) *sums = window->sums;
      spg_range has = window->columns;
      for (int64_t j = PARTS * spg_max(first, has.first), stop = PARTS * spg_min(end, has.end);
           j < stop; j++)
        block[j - PARTS * first] += sums[j - PARTS * has.first];
    }
    for (int64_t j = first; j < end; j++) {
      const NAME(total) *sum = block + PARTS * (j - first);
      NAME(update)(out, j, (NAME(number)){(REAL)sum[0], PARTS == 2 ? (REAL)sum[PARTS - 1] : 0});
    }
  }
}
