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
OUT_OF_LINE T NAME(reciprocal)(T z) {
  REAL re = __real__ z, im = __imag__ z;
  if (fabs((double)re) >= fabs((double)im)) {
    REAL ratio = im / re, scale = 1 / (re + im * ratio);
    return MAKE(scale, -ratio * scale);
  }
  REAL ratio = re / im, scale = 1 / (im + re * ratio);
  return MAKE(ratio * scale, -scale);
}

/* Flips the signs of the real parts, or of the imaginary ones. */
SPG_INLINE V NAME(negate_part)(V values, int part, bool negates) {
  words is_sign = (word_positions() & (2 * WORDS - 1)) == part * WORDS + WORDS - 1;
  return (V)((words)values ^ (is_sign & (negates ? INT32_MIN : 0)));
}

SPG_INLINE V NAME(times_i)(V values) {
  return NAME(negate_part)((V)exchanged((words)values, WORDS), 0, true);
}

SPG_INLINE V NAME(scaled)(V values, T scale) {
  return values * __real__ scale + NAME(times_i)(values) * __imag__ scale;
}

SPG_INLINE V NAME(conjugates_if)(bool conjugate, V values) {
  return NAME(negate_part)(values, 1, conjugate);
}
#endif

SPG_INLINE T NAME(conjugate_if)(bool conjugate, T z) {
  return conjugate ? MAKE(__real__ z, -__imag__ z) : z;
}

SPG_INLINE REAL NAME(sum_of)(V values) {
  UNROLLED_FOR (int bit = WIDE_BYTES / 8; bit >= WORDS; bit /= 2)
    values += (V)exchanged((words)values, bit);
  return values[0];
}

/* The size of each part, or what `most` has there if that is larger. Floating-point sizes are in
 * the order of their bits, with NaNs last, and their high words are exact enough. */
SPG_INLINE words NAME(larger_sizes)(words most, V values) {
  return larger_words(most, (words)values & INT32_MAX);
}

/* Raises the report's growth to the largest of those sizes. */
OUT_OF_LINE void NAME(report_sizes)(spg_cpu_ldu_report *report, words most) {
  UNROLLED_FOR (int bit = WIDE_BYTES / 8; bit >= WORDS; bit /= 2)
    most = larger_words(most, exchanged(most, bit));
  V high = (V)(most & (word_positions() == WORDS - 1));
  union {
    float value;
    uint32_t bits;
  } size = {(float)high[0]};
  report->growth = size.bits > report->growth ? size.bits : report->growth;
}
