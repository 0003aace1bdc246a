/* The typed loops of products with a vector. */
#include "backend/cpu/spmv.h"
#include "backend/packed_slots.h"

enum { CACHE_LINE = 64 }; /* bytes */
enum { LANES = 4, BLOCK_BAND = 8 /* rows of a block whose sums are held at once */ };

/* Returns an address that may lie outside the array, which pointer arithmetic would not allow. */
SPG_INLINE const void *moved(const void *array, int64_t bytes) {
  return (const void *)((uintptr_t)array + (uintptr_t)bytes); // NOLINT(performance-no-int-to-ptr)
}

/* Prefetches a stream that is being read at `offset`. The processor's own prefetcher does not run
 * far enough ahead to give one thread all the bandwidth that it can have. */
SPG_INLINE void prefetch_ahead(const void *stream, int64_t offset) {
  enum { AHEAD_BYTES = 4096 };
  __builtin_prefetch(moved(stream, offset + AHEAD_BYTES), 0, 1);
}

/* ---- Chunks of short rows (csr_chunks.inc) ---- */

enum { CHUNK_ROWS = 64, CHUNK_ENTRIES = 8192, SHORT_ROW = 24, WIDE_BYTES = 32 };

/* The last row's vectors may reach past its end, by less than a chunk's width and one vector. */
_Static_assert((CHUNK_ENTRIES + 4 * SHORT_ROW) * sizeof(double) <= SPG_CPU_WORKSPACE_BYTES,
               "a chunk's products must fit in a thread's workspace");

typedef int32_t wide_words __attribute__((vector_size(WIDE_BYTES)));

typedef struct {
  int64_t row, first;             /* its first row, and its first entry */
  int32_t usual;                  /* a length that few of its rows exceed; at least 1 */
  int32_t starts[CHUNK_ROWS + 1]; /* of its rows, counted from that entry */
} chunk;

/* Returns false if most of the rows are long, or if they have too many entries. */
SPG_INLINE bool open_chunk(const spg_csr *A, spargel_type index_type, int64_t row, chunk *rows) {
  const void *offsets = spg_data(A->offsets);
  int64_t first = spg_index_at(offsets, index_type, row);
  int64_t entries = spg_index_at(offsets, index_type, row + CHUNK_ROWS) - first;
  if (entries > CHUNK_ENTRIES)
    return false;
  int32_t longest = 1, long_rows = 0, clipped = 0;
  for (int i = 0; i < CHUNK_ROWS; i++) {
    int64_t start = spg_index_at(offsets, index_type, row + i);
    int32_t length = (int32_t)spg_index_at(offsets, index_type, row + i + 1) - (int32_t)start;
    rows->starts[i] = (int32_t)start - (int32_t)first;
    longest = length > longest ? length : longest;
    long_rows += length > SHORT_ROW;
    clipped += length > SHORT_ROW ? SHORT_ROW : length;
  }
  rows->row = row;
  rows->first = first - A->base;
  rows->usual = (int32_t)spg_min(longest, 3 * clipped / (2 * CHUNK_ROWS) + LANES);
  rows->starts[CHUNK_ROWS] = (int32_t)entries;
  return 2 * long_rows < CHUNK_ROWS;
}

#define LOOPS "backend/cpu/spmv.inc"
#include "backend/cpu/product_types.inc"

static const struct {
  spargel_type value_type, vector_type;
  const spg_cpu_product_kernels *kernels;
} product_kernels[] = {
    {SPARGEL_F32, SPARGEL_F32, &products_f32_f32},
    {SPARGEL_F64, SPARGEL_F64, &products_f64_f64},
    {SPARGEL_F16, SPARGEL_F32, &products_f16_f32},
    {SPARGEL_BF16, SPARGEL_F32, &products_bf16_f32},
    {SPARGEL_F16, SPARGEL_F64, &products_f16_f64},
    {SPARGEL_BF16, SPARGEL_F64, &products_bf16_f64},
    {SPARGEL_F32, SPARGEL_F64, &products_f32_f64},
    {SPARGEL_I8, SPARGEL_F32, &products_i8_f32},
    {SPARGEL_I8, SPARGEL_I32, &products_i8_i32},
    {SPARGEL_I32, SPARGEL_I32, &products_i32_i32},
    {SPARGEL_CF32, SPARGEL_CF32, &products_cf32_cf32},
    {SPARGEL_CF64, SPARGEL_CF64, &products_cf64_cf64},
    {SPARGEL_CF16, SPARGEL_CF32, &products_cf16_cf32},
    {SPARGEL_CBF16, SPARGEL_CF32, &products_cbf16_cf32},
    {SPARGEL_CF16, SPARGEL_CF64, &products_cf16_cf64},
    {SPARGEL_CBF16, SPARGEL_CF64, &products_cbf16_cf64},
    {SPARGEL_CF32, SPARGEL_CF64, &products_cf32_cf64},
};

/* The interface has refused every combination that is not listed. */
const spg_cpu_product_kernels *SPG_CPU_NAME(products)(spargel_type value_type,
                                                      spargel_type vector_type) {
  size_t i = 0;
  while (product_kernels[i].value_type != value_type ||
         product_kernels[i].vector_type != vector_type)
    i++;
  return product_kernels[i].kernels;
}
