/* Reductions of many values of the type REAL, where BITS is an integer of the same size. The inner
 * loops have constant lengths, so the compiler gives each its own vector. Bound by memory. */

enum { NAME(LANES) = VECTOR_BYTES / sizeof(REAL), NAME(STEP) = CHAINS * NAME(LANES) };

/* There are 16 sums with any instruction set, so that all give the same bits. */
static double NAME(sum)(const void *data, spg_range range) {
  enum { SUMS = 16 };
  const REAL *values = data;
  double sums[SUMS] = {0}, rest = 0;
  int64_t k = range.first;
  for (; k + SUMS <= range.end; k += SUMS) {
    _Pragma("GCC unroll 16") for (int i = 0; i < SUMS; i++) sums[i] += values[k + i];
  }
  for (; k < range.end; k++)
    rest += values[k];
  for (int i = 0; i < 4; i++)
    sums[i] = (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]);
  return ((sums[0] + sums[2]) + (sums[1] + sums[3])) + rest;
}

typedef REAL NAME(reals) __attribute__((vector_size(VECTOR_BYTES)));
typedef BITS NAME(masks) __attribute__((vector_size(VECTOR_BYTES)));

SPG_INLINE NAME(reals) NAME(load)(const REAL *values, int64_t k, int chain) {
  NAME(reals) loaded;
  memcpy(&loaded, values + k + chain * NAME(LANES), sizeof loaded);
  return loaded;
}

static int64_t NAME(count)(const void *data, spg_range range) {
  enum { BETWEEN_TOTALS = 1 << 24 }; /* values, so that no lane overflows */
  const REAL *values = data;
  int64_t k = range.first, count = 0;
  while (k + NAME(STEP) <= range.end) {
    NAME(masks) counts = {0};
    for (int64_t end = spg_min(k + BETWEEN_TOTALS, range.end); k + NAME(STEP) <= end;
         k += NAME(STEP))
      counts -= ((NAME(load)(values, k, 0) != 0) + (NAME(load)(values, k, 1) != 0)) +
                ((NAME(load)(values, k, 2) != 0) + (NAME(load)(values, k, 3) != 0));
    for (int i = 0; i < NAME(LANES); i++)
      count += counts[i];
  }
  for (; k < range.end; k++)
    count += values[k] != 0;
  return count;
}

SPG_INLINE REAL NAME(better)(REAL best, REAL value, bool absolute, bool least) {
  value = absolute ? (REAL)fabs(value) : value;
  return (least ? best < value : best > value) ? best : value;
}

/* Requires a step's values at least. The last step overlaps the one before it. */
SPG_INLINE double NAME(extreme_as)(const REAL *values, spg_range range, bool absolute, bool least) {
  REAL best[CHAINS][NAME(LANES)], found = least ? INFINITY : -INFINITY;
  NAME(masks) nans = {0};
  for (int c = 0; c < CHAINS; c++)
    for (int i = 0; i < NAME(LANES); i++)
      best[c][i] = found;
  for (int64_t next = range.first; next < range.end; next += NAME(STEP)) {
    int64_t k = spg_min(next, range.end - NAME(STEP));
    _Pragma("GCC unroll 4") for (int c = 0; c < CHAINS; c++) {
      NAME(reals) loaded = NAME(load)(values, k, c), same = loaded;
      nans |= loaded != same;
      _Pragma("GCC unroll 1") for (int i = 0; i < NAME(LANES); i++) best[c][i] =
          NAME(better)(best[c][i], values[k + c * NAME(LANES) + i], absolute, least);
    }
  }
  for (int c = 1; c < CHAINS; c++) {
    _Pragma("GCC unroll 1") for (int i = 0; i < NAME(LANES); i++) best[0][i] =
        NAME(better)(best[0][i], best[c][i], false, least);
  }
  BITS has_nan = 0;
  for (int i = 0; i < NAME(LANES); i++) {
    found = NAME(better)(found, best[0][i], false, least);
    has_nan |= nans[i];
  }
  return has_nan ? NAN : found;
}

static double NAME(extreme)(const void *values, spg_range range, bool absolute, bool least) {
  if (absolute)
    return least ? NAME(extreme_as)(values, range, true, true)
                 : NAME(extreme_as)(values, range, true, false);
  return least ? NAME(extreme_as)(values, range, false, true)
               : NAME(extreme_as)(values, range, false, false);
}

static const spg_cpu_reduction_kernels NAME(reductions) = {NAME(sum), NAME(count), NAME(extreme)};

#undef NAME
#undef REAL
#undef BITS
