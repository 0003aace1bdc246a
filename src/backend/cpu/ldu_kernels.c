#include "backend/cpu/ldu_kernels.h"

#include <math.h>

#include "backend/ldu_pairs.h"

/* A product keeps HEIGHT by REAL_COLUMNS registers of sums, which is most of those there are. */
#if defined(SPG_KERNELS_FOR_AVX512)
#include <immintrin.h>
enum { WIDE_BYTES = 64, REAL_COLUMNS = 8 };
#elif defined(SPG_KERNELS_FOR_AVX2)
#include <immintrin.h>
enum { WIDE_BYTES = 32, REAL_COLUMNS = 4 };
#else
enum { WIDE_BYTES = 16, REAL_COLUMNS = 4 };
#endif
enum { HEIGHT = 3 };

/* BLAS may have wider registers than the baseline's, or a matrix unit. It cannot gain on wide ones,
 * since it would pack its operands again for each of the small products that one thread may ask
 * for. */
enum { WANTS_BLAS = WIDE_BYTES == 16 };

#define UNROLLED_FOR _Pragma("GCC unroll 16") for

/* This file is compiled for four types and three instruction sets, so what is called from several
 * places is not copied into each. */
#ifdef __clang__
#define OUT_OF_LINE static __attribute__((noinline))
#else
#define OUT_OF_LINE static __attribute__((noinline, noclone))
#endif

/* load_words reads the first `count` 32-bit words of a register, which are some but not all, and
 * zeroes the rest. store_words writes that many. Neither touches the memory beyond them. */
typedef int32_t words __attribute__((vector_size(WIDE_BYTES)));

SPG_INLINE words word_positions(void) {
  static const int32_t positions[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  words first;
  memcpy(&first, positions, sizeof first);
  return first;
}

SPG_INLINE words first_words(int count) {
  return word_positions() < count;
}

SPG_INLINE words larger_words(words a, words b) {
  words is_larger = a > b;
  return (a & is_larger) | (b & ~is_larger);
}

/* Exchanges each word with the one whose position differs in this bit. */
SPG_INLINE words exchanged(words values, int bit) {
#ifdef __clang__
  words result;
  UNROLLED_FOR (int i = 0; i < WIDE_BYTES / 4; i++)
    result[i] = values[i ^ bit];
  return result;
#else
  return __builtin_shuffle(values, word_positions() ^ bit);
#endif
}

#if defined(SPG_KERNELS_FOR_AVX512)
SPG_INLINE words load_words(const void *from, int count) {
  return (words)_mm512_maskz_loadu_epi32((__mmask16)((1U << count) - 1), from);
}

SPG_INLINE void store_words(void *to, words values, int count) {
  _mm512_mask_storeu_epi32(to, (__mmask16)((1U << count) - 1), (__m512i)values);
}
#elif defined(SPG_KERNELS_FOR_AVX2)
SPG_INLINE words load_words(const void *from, int count) {
  return (words)_mm256_maskload_epi32(from, (__m256i)first_words(count));
}

SPG_INLINE void store_words(void *to, words values, int count) {
  _mm256_maskstore_epi32(to, (__m256i)first_words(count), (__m256i)values);
}
#else
typedef int32_t any_word __attribute__((may_alias));

OUT_OF_LINE words load_words(const void *from, int count) {
  const any_word *given = from;
  return (words){given[0], count > 1 ? given[1] : 0, count > 2 ? given[2] : 0};
}

OUT_OF_LINE void store_words(void *to, words values, int count) {
  UNROLLED_FOR (int i = 0; i < 3; i++)
    if (i < count)
      ((any_word *)to)[i] = values[i];
}
#endif

static inline int smaller(int a, int b) {
  return a < b ? a : b;
}

/* The marks of a strip's pairs, or NULL. */
static inline const bool *pairs_at(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                   int32_t top) {
  return layout->pairs ? layout->pairs + front->first_pivot + top : NULL;
}

static inline bool begins_pair(const bool *pairs, int column) {
  return pairs && pairs[column];
}

static inline bool ends_pair(const bool *pairs, int column) {
  return pairs && column > 0 && pairs[column - 1];
}

/* These follow the type that is being compiled. */
#define V NAME(vector)
#define BLOCK NAME(block)
#define PACK NAME(pack)
#define TARGET NAME(target)
#define STRIP NAME(strip)
#define ROW_GROUP NAME(row_group)
#define LANES ((int)(WIDE_BYTES / sizeof(T)))
#define WORDS ((int)sizeof(REAL) / 4)
#define REAL_LANES (LANES * PARTS)
#define COLUMNS (REAL_COLUMNS / PARTS)

#define LOOPS "backend/cpu/ldu_fronts.inc"
#include "backend/cpu/front_types.inc"

const spg_cpu_ldu_kernels *SPG_CPU_NAME(ldu)(spargel_type type) {
  static const spg_cpu_ldu_kernels *const tables[2][2] = {{&kernels_f32, &kernels_f64},
                                                          {&kernels_cf32, &kernels_cf64}};
  return tables[spg_is_complex(type)][spg_is_double(type)];
}
