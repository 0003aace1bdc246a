/* Arithmetic on single values and on registers of them. Part of ldu_fronts.inc. A register holds
 * complex values as memory does, with their parts side by side. */

typedef REAL V __attribute__((vector_size(WIDE_BYTES), aligned(sizeof(REAL)), may_alias));

/* The first `count` values, or all if it is LANES or more. The others are read as zeros. */
SPG_INLINE V NAME(load)(const T *from, int count) {
  return count >= LANES ? *(const V *)from : (V)load_words(from, count * (int)sizeof(T) / 4);
}

SPG_INLINE void NAME(store)(T *to, V values, int count) {
  if (count >= LANES)
    *(V *)to = values;
  else
    store_words(to, (words)values, count * (int)sizeof(T) / 4);
}

/* Zeroes the first `count` values, which may be any number. */
SPG_INLINE V NAME(without_first)(V values, int count) {
  return (V)((words)values & ~first_words(count * (int)sizeof(T) / 4));
}

#if PARTS == 1
SPG_INLINE T NAME(times)(T a, T b) {
  return a * b;
}

SPG_INLINE T NAME(reciprocal)(T z) {
  return 1 / z;
}

SPG_INLINE V NAME(scaled)(V values, T scale) {
  return values * scale;
}

SPG_INLINE V NAME(conjugates_if)(bool conjugate, V values) {
  return values;
}
#else
/* Unlike C's own product, this calls no function. */
SPG_INLINE T NAME(times)(T a, T b) {
  REAL re = __real__ a, im = __imag__ a;
  return MAKE(re * __real__ b - im * __imag__ b, re * __imag__ b + im * __real__ b);
}

/* Smith's method, which squares nothing. */
SPG_INLINE T NAME(reciprocal)(T z) {
  REAL re = __real__ z, im = __imag__ z;
  if (fabs((double)re) >= fabs((double)im)) {
    REAL ratio = im / re, scale = 1 / (re + im * ratio);
    return MAKE(scale, -ratio * scale);
  }
  REAL ratio = re / im, scale = 1 / (im + re * ratio);
  return MAKE(ratio * scale, -scale);
}

SPG_INLINE V NAME(repeated)(REAL re, REAL im) {
  V values;
  UNROLLED_FOR (int i = 0; i < REAL_LANES; i++)
    values[i] = i % 2 ? im : re;
  return values;
}

SPG_INLINE V NAME(times_i)(V values) {
  V swapped;
  UNROLLED_FOR (int i = 0; i < REAL_LANES; i++)
    swapped[i] = values[i ^ 1];
  return swapped * NAME(repeated)(-1, 1);
}

SPG_INLINE V NAME(scaled)(V values, T scale) {
  return values * __real__ scale + NAME(times_i)(values) * __imag__ scale;
}

SPG_INLINE V NAME(conjugates_if)(bool conjugate, V values) {
  return values * (conjugate ? NAME(repeated)(1, -1) : NAME(repeated)(1, 1));
}
#endif

SPG_INLINE T NAME(conjugate_if)(bool conjugate, T z) {
  return conjugate ? MAKE(__real__ z, -__imag__ z) : z;
}

/* The size of each part, or what `most` has there if that is larger. Floating-point sizes are in
 * the order of their bits, with NaNs last, and their high words are exact enough. */
SPG_INLINE words NAME(larger_sizes)(words most, V values) {
  words sizes = (words)values & INT32_MAX, is_larger = sizes > most;
  return (sizes & is_larger) | (most & ~is_larger);
}

/* Raises the report's growth to the largest of those sizes. */
static inline void NAME(report_sizes)(spg_cpu_ldu_report *report, words most) {
  enum { STEP = sizeof(REAL) / 4 };
  int32_t high = 0;
  UNROLLED_FOR (int i = STEP - 1; i < WIDE_BYTES / 4; i += STEP)
    high = most[i] > high ? most[i] : high;
  words first = {0};
  first[STEP - 1] = high;
  union {
    float value;
    uint32_t bits;
  } size = {(float)((V)first)[0]};
  report->growth = size.bits > report->growth ? size.bits : report->growth;
}
