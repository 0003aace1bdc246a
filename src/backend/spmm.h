/* Products of sparse and dense matrices, as back ends see them. The kernels take few forms: dense
 * operands by rows, and both inputs in one type. Everything else is first restaged into those. */
#ifndef SPG_SPMM_H
#define SPG_SPMM_H

#include "backend/values.h"

/* A batch of dense matrices. The stride of items is 0 where one serves all. */
typedef struct {
  spg_array values;
  int64_t row_stride, column_stride, item_stride;
} spg_strided;

/* A copy into another layout or type. */
typedef struct {
  spg_strided from, to;
  int64_t items, rows, cols;
  bool conjugate;
  spg_array picks; /* if present, column j comes from picks[j], or is zero if that is negative */
} spg_restaging;

/* Ranges of entries that stand in for the rows of CSR. The sum of piece i goes to row targets[i] of
 * C; or, if that is negative, as it is to row ~targets[i] of the partial sums. */
typedef struct {
  spg_array starts, lengths, targets; /* of one type, counted from 0 */
  bool by_column;                     /* neighbours lie over the same columns */
} spg_pieces;

/* A division of CSR that each run works out on the device, so that planning it costs nothing. The
 * entries are taken in quads, counted from the first of all. A row has a step for each quad from
 * the one with its first entry to the one that would have the entry after its last, so that its
 * first step is number row + offset / 4. Each part has equally many steps. A row that is split
 * among parts is finished from partial sums, of which each part has two rows. */
enum { SPG_STEP_ENTRIES = 4 };

typedef struct {
  int64_t length;       /* in steps */
  spg_array first_rows; /* workspace for the row in which each part begins, and one more */
} spg_parts;

/* A packed form, in which a line merges some neighbouring rows in order of column. A step of a line
 * is a word with a column above a tag, which is 0 for padding.
 * - In a bundle, the rows share a step if they share its column. It has a value for each row, and
 * the tag has a bit for each row that has an entry there.
 * - In a sweep, a step is one entry, and the tag is its row within the line, counted from 1.
 * A slice has `height` lines of equal length, and the offsets count its rounds. A round has four
 * words of each line in turn; its values lie likewise, for one row of a bundle after another. All
 * indices are in i32. */
enum { SPG_TAG_BITS = 5, SPG_MOST_BUNDLED_ROWS = 4, SPG_BUNDLE_LANES = 32 };

typedef struct {
  int rows, height; /* of a line and of a slice */
  int lane_bits;    /* of the lanes that share a line */
  int wave;         /* the sweeps' slices that run together; 0 for bundles */
  spg_array lines;  /* which is in each place of each slice */
} spg_row_slices;

SPG_INLINE int spg_values_in_step(const spg_row_slices *slices) {
  return slices->wave ? 1 : slices->rows;
}

/* A batch of CSR, of BSR with row-major blocks, or, without offsets, of Blocked-ELL. Item i has
 * each array from i times its stride on. */
typedef struct {
  int64_t rows, cols;
  int64_t entries; /* of a typical item */
  int64_t longest; /* no row or piece has more entries */
  int base, block;
  int64_t width;      /* the blocks in each block row of Blocked-ELL */
  bool zeros_outside; /* where blocks reach past the matrix; otherwise there may be anything */
  spg_array offsets, columns, values;
  int64_t offset_stride, index_stride, value_stride;
  spg_pieces pieces;     /* may be absent */
  spg_parts parts;       /* only for multiply_parts */
  spg_row_slices slices; /* only for multiply_slices */
  spg_array workspace;   /* only for multiply_dense, in f32 */
} spg_sparse_batch;

/* A "line" of CSR is a piece if there are any, and otherwise a row. */
typedef struct {
  int64_t first, end, target;
} spg_line;

SPG_INLINE int64_t spg_line_count_of(const spg_sparse_batch *A) {
  return A->pieces.starts.buffer ? A->pieces.starts.count : A->rows;
}

SPG_INLINE spg_line spg_line_at(const spg_sparse_batch *A, int64_t item, int64_t i) {
  const spg_pieces *pieces = &A->pieces;
  spg_line line = {0, 0, i};
  if (pieces->starts.buffer) {
    spargel_type type = pieces->starts.type;
    line.first = spg_index_at(spg_data(pieces->starts), type, i);
    line.end = line.first + spg_index_at(spg_data(pieces->lengths), type, i);
    line.target = spg_index_at(spg_data(pieces->targets), type, i);
  } else {
    i += item * A->offset_stride;
    line.first = spg_index_at(spg_data(A->offsets), A->offsets.type, i) - A->base;
    line.end = spg_index_at(spg_data(A->offsets), A->offsets.type, i + 1) - A->base;
  }
  return line;
}

/* C = alpha * A * B + beta * C. B has the type of A's values, and the partial sums that of the
 * arithmetic. Every column stride is 1, unless the kernel's entry in spg_spmm_ops says otherwise.
 */
typedef struct {
  spg_coefficient alpha, beta;
  spargel_type arithmetic;
  int64_t items, columns;
  spg_strided B, C, partials;
  /* Where a back end has a special kernel for some operands, it stores that kernel's name here when
   * it launches it. spargel.h lists the names. */
  const char **kernel;
} spg_spmm_operands;

/* values[k] = alpha * (row rows[k] of X) . (row columns[k] of Y) + beta * values[k], unless rows[k]
 * is negative. With blocks, rows and columns count in those, and each has its values together. */
typedef struct {
  spg_coefficient alpha, beta;
  spargel_type arithmetic;
  int64_t items, depth, x_rows, y_rows;
  spg_strided X, Y; /* of one type, with a column stride of 1 */
  int64_t count;    /* of entries or blocks in an item */
  int block;
  bool column_major_blocks;
  spg_array rows, columns, values;
  spg_array positions; /* if present, entry k has values[positions[k]]; only with one pattern */
  int64_t index_stride, value_stride;
} spg_sampling;

/* 2:4 sparsity is compressed in tiles, whose layout is the back end's own. Each has half its
 * elements as 16-bit values, and then a sixteenth as many such words that say where those belong.
 */
enum {
  SPG_TWO_OF_FOUR_ROWS = 256,
  SPG_TWO_OF_FOUR_COLUMNS = 64,
  SPG_TWO_OF_FOUR_VALUES = SPG_TWO_OF_FOUR_ROWS * SPG_TWO_OF_FOUR_COLUMNS / 2,
  SPG_TWO_OF_FOUR_WORDS = SPG_TWO_OF_FOUR_VALUES + SPG_TWO_OF_FOUR_VALUES / 8
};

typedef struct {
  int64_t rows, cols, item_stride;
  spg_array tiles;
} spg_two_of_four;

/* Tensor cores take blocks of a multiple of this size, and this many columns at a time. */
enum { SPG_TENSOR_BLOCK = 16, SPG_TILE_COLUMNS = 128 };

/* Long rows that are dense enough share columns. multiply_rows may gain if the pieces that lie over
 * the same columns run together, since they read the same rows of B. */
typedef struct {
  bool pays;
  double least_density, least_piece_length;
  double least_vectors; /* of 16 bytes in a row of B; it must have more than this */
  double occupancy;     /* the share of the device's lanes that the pieces should fill */
} spg_column_sharing_traits;

/* When multiply_shared beats multiply_rows. */
typedef struct {
  double least_density, least_density_on_request;
  int64_t least_columns;
  int tile_rows; /* the fewest rows that keep a processor busy */
} spg_shared_tile_traits;

/* A row of B has at most 32 bytes, at most 128, or more. */
enum { SPG_NARROW, SPG_MEDIUM, SPG_WIDE, SPG_WIDTHS };

/* When multiply_slices beats multiply_rows, and the shape of its sweeps. */
typedef struct {
  int lane_columns; /* of B, for each lane; 0 if they are as many as fill 16 bytes */
  /* For each width of B: the time of a step with one row, where multiply_rows takes 1 for an entry;
   * and the share of that which each further row adds. */
  struct {
    double step, growth;
  } bundles[SPG_WIDTHS];
  int sweep_threads, resident_sweeps; /* in a block; and the blocks on a processor */
  int64_t sweep_bytes;                /* of sums, that a block keeps in shared memory */
  int64_t cache_bytes;                /* of B, that all processors can share in the last cache */
  double least_reuse;                 /* entries of a wave for each row of B */
} spg_slice_traits;

/* When multiply_halves beats multiply_rows, if the columns are scattered. */
typedef struct {
  double least_caches, most_caches; /* the size of B, over spg_slice_traits' cache_bytes */
  int64_t least_row_length;         /* on average */
} spg_halving_traits;

/* The multiplications that one processor does in a cycle. */
typedef struct {
  /* For 16-bit tiles of side s, the lesser of loading * s and base + growth * s. */
  double loading, base, growth;
  double tf32_slowdown;
  /* For CSR, where a B of fewer than sparse_columns takes as long as one of that many. */
  double sparse, sparse_columns;
  /* For multiply_dense in 16 bits and in f32, and the cycles that it takes besides. */
  double dense, dense_f32, dense_start;
} spg_tensor_rates;

/* What a device's kernels take, and the rates and thresholds by which a plan chooses among them. */
typedef struct {
  /* Beside the arithmetic's type, kernels read f16, bf16 and i8, and write f16 and bf16. */
  bool narrow_types;
  bool tensor_cores;
  /* The bytes of Y that `sample` can keep in its nearest cache, or 0 if it takes no positions; and
   * the entries that a row must have in each such panel, on average, for panels to pay. */
  int64_t panel_bytes, least_panel_entries;
  /* The threads that fill a GPU, each of which takes 16 bytes of a row of B; and the rows below
   * which it is so empty that even equal rows are cut. Both are 0 for the CPU. */
  int64_t lanes, few_rows;
  int64_t shortest_piece, longest_piece; /* in entries */
  int64_t part_bytes[SPG_WIDTHS]; /* of A's columns and values, in a part for multiply_parts */
  spg_column_sharing_traits column_sharing;
  spg_shared_tile_traits shared_tiles; /* if there is multiply_shared */
  spg_halving_traits halves;           /* if there is multiply_halves */
  spg_slice_traits slices;             /* if there is multiply_slices */
  spg_tensor_rates rates;              /* if there are tensor cores */
  int64_t dense_workspace_bytes;
} spg_spmm_traits;

typedef spargel_status spg_restage_fn(spargel_context *context, const spg_restaging *job);
typedef spargel_status spg_spmm_fn(spargel_context *context, const spg_sparse_batch *A,
                                   const spg_spmm_operands *operands);
typedef bool spg_reads_columns_fn(const spargel_context *context, const spg_sparse_batch *A,
                                  const spg_spmm_operands *operands);
/* Returns whether multiply_dense can be used. It may wait and allocate. */
typedef bool spg_open_dense_fn(spargel_context *context);
typedef spargel_status spg_sample_fn(spargel_context *context, const spg_sampling *job);
/* Fills `compressed` from sorted CSR in f16 or bf16, which must be 2:4 sparse. */
typedef spargel_status spg_compress_two_of_four_fn(spargel_context *context,
                                                   const spg_sparse_batch *A, int64_t items,
                                                   const spg_two_of_four *compressed);
typedef spargel_status spg_multiply_two_of_four_fn(spargel_context *context,
                                                   const spg_two_of_four *A,
                                                   const spg_spmm_operands *operands);

typedef struct spg_spmm_ops {
  spg_spmm_traits (*traits)(const spargel_context *context);
  spg_restage_fn *restage;
  spg_spmm_fn *multiply_rows; /* of CSR; or its pieces, which Vulkan is never given */
  spg_sample_fn *sample;      /* entry by entry */

  /* May be NULL. For CSR with one pattern and fewer than 2^32 columns. */
  spg_spmm_fn *multiply_parts;

  /* May be NULL. For CSR and C in f32, and a narrow B. It passes over A once for each half of B's
   * rows, so that the cache holds most of those in use. */
  spg_spmm_fn *multiply_halves;

  /* May be NULL. For f32 and f64. */
  spg_spmm_fn *multiply_slices;

  /* May be NULL. For CSR with short rows in f32 or f64, where B and C are stored by columns. */
  spg_spmm_fn *multiply_columns;

  /* May be NULL. For sorted CSR in f16, bf16 or f32, with B's rows in shared memory. */
  spg_spmm_fn *multiply_shared;

  /* With tensor cores: for blocks in f16, bf16, i8 or (as TF32) f32; and for 2:4 sparsity. */
  spg_spmm_fn *multiply_blocks;              /* C may be stored by columns */
  spg_reads_columns_fn *blocks_read_columns; /* whether it also takes this B, stored by columns */
  spg_sample_fn *sample_blocks;
  spg_compress_two_of_four_fn *compress_two_of_four;
  spg_multiply_two_of_four_fn *multiply_two_of_four;

  /* May be NULL. For a matrix that is stored dense by rows, `width` elements apart, in f16, bf16 or
   * f32. C has that type or f32, and B and C may be stored by columns. */
  spg_open_dense_fn *open_dense;
  spg_spmm_fn *multiply_dense;
} spg_spmm_ops;

#endif
