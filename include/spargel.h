/* Spargel: sparse linear algebra for GPUs and CPUs. SPDX-License-Identifier: Apache-2.0
 *
 * These conventions hold for every function, and its own comment does not repeat them.
 *
 * Arguments
 * - The context, or the object that acts, comes first. The operands follow, including those that
 *   are written; then the options; and last the pointers that receive new handles and reports.
 * - `context` is the context that does the work. Every matrix and dense object in the call must be
 *   on its device. A plan, solver or factorization works on the context that made it.
 * - A pointer must not be NULL unless its comment allows that. `options` may always be NULL, which
 *   means all defaults, and so may an array that has no elements.
 * - If a struct begins with `size`, set that to sizeof the struct, also when the library fills the
 *   struct in. In every other field, zero means the default. Later releases only append fields.
 * - A `flags` field takes only the flags that its comment names, and any other bit is refused.
 * - Sizes are from 0 to 2^56. A "batch" is several matrices or blocks that one call handles; a
 *   function takes a batch only where its comment says so.
 *
 * Results
 * - A function that returns a spargel_status returns SPARGEL_OK on success. After a failure,
 *   spargel_last_error() names the argument and the cause.
 * - Any such function may return SPARGEL_INVALID_ARGUMENT, SPARGEL_OUT_OF_MEMORY,
 *   SPARGEL_UNSUPPORTED or SPARGEL_DEVICE_ERROR, and one that takes long may return
 *   SPARGEL_CANCELLED if the context has a monitor. Its other statuses are listed after "Errors".
 * - A new handle is stored only on success, and the caller must destroy it. Handles may be
 *   destroyed in any order, and every destroy function accepts NULL.
 *
 * Waiting and threads
 * - Work runs in order on the context's device. A function that "waits" has finished its own work
 *   there when it returns. The work of one that does not wait may still be queued.
 * - A context serves one thread at a time. Several contexts on one device may read the same matrix
 *   or dense object at once; synchronize them before changing or destroying it. */
#ifndef SPARGEL_H
#define SPARGEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this header. */
#define SPARGEL_VERSION "0.2.0"

#if defined(__GNUC__)
#define SPARGEL_API __attribute__((visibility("default")))
#else
#define SPARGEL_API
#endif

typedef struct spargel_context spargel_context; /* a device and a queue of work on it */
typedef struct spargel_matrix spargel_matrix;   /* a sparse matrix */
typedef struct spargel_dense spargel_dense;     /* a dense vector or matrix */
typedef struct spargel_plan spargel_plan;       /* an operation analysed once, to run often */
typedef struct spargel_solver spargel_solver;   /* a system set up once, to solve often */
typedef struct spargel_factor spargel_factor;   /* a direct solver's factorization */
typedef struct spargel_qr spargel_qr;           /* a sparse QR factorization */

/* ---- Status -------------------------------------------------------------------------------- */

typedef enum spargel_status {
  SPARGEL_OK = 0,                 /* the call succeeded */
  SPARGEL_INVALID_ARGUMENT = 1,   /* a NULL, a shape, an offset or an option is wrong */
  SPARGEL_INDEX_OUT_OF_RANGE = 2, /* a row or column index lies outside the matrix */
  SPARGEL_TYPE_MISMATCH = 3,      /* the operands' value types do not go together */
  SPARGEL_OVERFLOW = 4,           /* a size does not fit the index type asked for */
  SPARGEL_OUT_OF_MEMORY = 5,      /* on the host or the device; the context still works */
  SPARGEL_UNSUPPORTED = 6,        /* valid, but not offered by this back end or release */
  SPARGEL_NO_DEVICE = 7,          /* the device asked for is not present */
  SPARGEL_DEVICE_ERROR = 8,       /* the driver reported a failure */
  SPARGEL_IO_ERROR = 9,           /* a file could not be opened, read or written */
  SPARGEL_BAD_FILE = 10,          /* a file's contents are wrong */
  SPARGEL_ZERO_PIVOT = 11,        /* a preconditioner or triangular solve would divide by zero */
  SPARGEL_CALLBACK_FAILED = 12,   /* the caller's operator or preconditioner returned a failure */

  /* These say why a solve ended short of its tolerance. After an iterative solve, x then holds a
   * finite iterate; for SPARGEL_NOT_FINITE, that is the initial guess if it is finite, and
   * otherwise zeros. The other functions say what they leave in their outputs. */
  SPARGEL_ITERATION_LIMIT = 100,       /* the iterations allowed were not enough */
  SPARGEL_STAGNATION = 101,            /* the true residual has stopped falling */
  SPARGEL_BREAKDOWN = 102,             /* the recurrence failed or diverged, and restarts did too */
  SPARGEL_NOT_POSITIVE_DEFINITE = 103, /* A for CG, or the preconditioner for CG or MINRES */
  SPARGEL_NOT_FINITE = 104,            /* A, b or the initial guess holds a NaN or an infinity */
  SPARGEL_CANCELLED = 105,             /* a progress callback or monitor asked to stop */
  SPARGEL_SINGULAR = 106               /* A has no inverse; each function says what x is */
} spargel_status;

/* Returns the version of the library that is loaded, in the form of SPARGEL_VERSION. */
SPARGEL_API const char *spargel_version(void);

/* Returns a stable identifier for `status`, such as "ok" or "iteration_limit". It returns "unknown"
 * for a number that is no status, and never NULL. */
SPARGEL_API const char *spargel_status_name(spargel_status status);

/* Returns the message of this thread's latest failure. The text is valid until the thread's next
 * call into the library. */
SPARGEL_API const char *spargel_last_error(void);

/* ---- Types --------------------------------------------------------------------------------- */

/* The type of a value or an index. A complex value is its real part followed by its imaginary part,
 * and is aligned like either. Conversion rounds to nearest; conversion to an integer type
 * saturates, and turns a NaN into 0. */
typedef enum spargel_type {
  SPARGEL_TYPE_DEFAULT = 0, /* each field or argument says what its default is */
  SPARGEL_F32 = 1,          /* float */
  SPARGEL_F64 = 2,          /* double */
  SPARGEL_CF32 = 3,         /* complex, with f32 parts */
  SPARGEL_CF64 = 4,         /* complex, with f64 parts */
  SPARGEL_I32 = 5,          /* int32_t, for indices and values */
  SPARGEL_I64 = 6,          /* int64_t, for indices only */
  SPARGEL_F16 = 7,          /* IEEE half precision */
  SPARGEL_BF16 = 8,         /* bfloat16 */
  SPARGEL_CF16 = 9,         /* complex, with f16 parts */
  SPARGEL_CBF16 = 10,       /* complex, with bf16 parts */
  SPARGEL_I8 = 11           /* int8_t, for values only */
} spargel_type;

/* Returns the name of `type`, such as "f32" or "cf64", or NULL if it names no type. */
SPARGEL_API const char *spargel_type_name(spargel_type type);

/* Returns the bytes in one element of `type`, or 0 if it names no type. */
SPARGEL_API size_t spargel_type_size(spargel_type type);

/* What is done to a matrix A before it is used. The result is written op(A). */
typedef enum spargel_op {
  SPARGEL_OP_NONE = 0,                /* A itself */
  SPARGEL_OP_TRANSPOSE = 1,           /* A^T */
  SPARGEL_OP_CONJUGATE_TRANSPOSE = 2, /* A^H */
  SPARGEL_OP_CONJUGATE = 3            /* the complex conjugate of A, not transposed */
} spargel_op;

/* A coefficient, such as alpha or beta, given on the host or on the device. */
typedef struct spargel_scalar {
  double re, im; /* the real and imaginary parts, which are used if `stored` is NULL */
  /* NULL, or a 1 x 1 dense object of the type that the operation computes in. It is read on the
   * device when the operation runs, and must not lie inside the operation's output. */
  const spargel_dense *stored;
} spargel_scalar;

/* Returns the coefficient with the real part `re` and the imaginary part `im`. */
static inline spargel_scalar spargel_complex(double re, double im) {
  spargel_scalar scalar = {re, im, NULL};
  return scalar;
}

/* Returns the real coefficient `value`. */
static inline spargel_scalar spargel_real(double value) {
  return spargel_complex(value, 0);
}

/* ---- Devices and contexts ------------------------------------------------------------------ */

typedef enum spargel_backend {
  /* A CUDA device if there is one, then a Vulkan GPU that is not emulated, then the CPU. */
  SPARGEL_BACKEND_AUTO = 0,
  SPARGEL_BACKEND_CPU = 1,   /* the host's processors, which are always present */
  SPARGEL_BACKEND_CUDA = 2,  /* NVIDIA GPUs */
  SPARGEL_BACKEND_VULKAN = 3 /* any device with a Vulkan driver */
} spargel_backend;

/* What a device can do. A call that needs one of the first three features returns
 * SPARGEL_UNSUPPORTED on a device that lacks it. */
typedef enum spargel_feature {
  /* It computes products in f64 and cf64. Every device can store, convert and solve with them. */
  SPARGEL_FEATURE_DOUBLE = 1,
  SPARGEL_FEATURE_WIDE_INDICES = 2, /* it takes indices of type SPARGEL_I64 */
  /* It takes values of type SPARGEL_I8, and computes products in i32. Every device can store
   * i32. */
  SPARGEL_FEATURE_INTEGER_VALUES = 4,
  /* The host can read and write at the device's addresses while the device is not at work. */
  SPARGEL_FEATURE_HOST_MEMORY = 8,
  SPARGEL_FEATURE_EMULATED = 16 /* a software rasterizer: a CPU that stands in for a GPU */
} spargel_feature;

typedef struct spargel_device_info {
  size_t size;
  spargel_backend backend; /* the back end that drives it; never SPARGEL_BACKEND_AUTO */
  int device;              /* its number within the back end */
  int64_t memory_bytes;    /* all of its memory, free or not */
  int64_t processors;      /* CPU threads, or GPU multiprocessors; 0 if the driver does not say */
  char name[128];          /* its name, as a string */
  uint64_t features;       /* a sum of spargel_feature */
  int64_t largest_array_bytes; /* a larger array, workspace included, is SPARGEL_OUT_OF_MEMORY */
  int64_t import_alignment;    /* host arrays aligned to this can be wrapped; 0 if none can */
} spargel_device_info;

typedef struct spargel_context_options {
  size_t size;
  spargel_backend backend; /* default: SPARGEL_BACKEND_AUTO */
  int device;              /* its number within the back end; must be 0 with SPARGEL_BACKEND_AUTO */
  /* The threads for the CPU back end and for reading files, at most 1024. Default: OpenMP's. */
  int64_t threads;

  /* The caller's allocator for all arrays and workspace on the device; give both functions or
   * neither. Each is passed `allocator_data`. `allocate` returns memory that spargel_dense_wrap
   * would accept, aligned to 16 bytes, or NULL if it has none. The device has finished with a block
   * by the time `release` gets it. If objects outlive the context, that may be after the context is
   * destroyed. */
  void *(*allocate)(void *allocator_data, size_t bytes);
  void (*release)(void *allocator_data, void *block, size_t bytes);
  void *allocator_data;
} spargel_context_options;

/* Returns the name of `backend`, such as "auto" or "cpu". It returns NULL past the last back end,
 * so a loop from 1 visits them all. */
SPARGEL_API const char *spargel_backend_name(spargel_backend backend);

/* Describes a device without opening it.
 * - `backend` and `device` select it, as in spargel_context_options. Devices are numbered from 0.
 * - `info` receives the description.
 * Does not wait. Errors: SPARGEL_NO_DEVICE past the last device, with a message that says why. */
SPARGEL_API spargel_status spargel_device_describe(spargel_backend backend, int device,
                                                   spargel_device_info *info);

/* Opens the device that `options` selects, and stores the new handle in `context`.
 * Does not wait. Errors: SPARGEL_NO_DEVICE. */
SPARGEL_API spargel_status spargel_context_create(const spargel_context_options *options,
                                                  spargel_context **context);

/* Fills in `info` for the device that `context` runs on. Does not wait. */
SPARGEL_API spargel_status spargel_context_describe(const spargel_context *context,
                                                    spargel_device_info *info);

/* Waits until all the work that was given to `context` is done. */
SPARGEL_API spargel_status spargel_synchronize(spargel_context *context);

/* Lets the caller watch and cancel those calls on `context` that can take seconds.
 * - `monitor` is called on the calling thread, and must not use the context. NULL removes it. Its
 *   `task` names the work in hand, such as "factorizing", and `done` is the fraction that is
 *   finished, or negative if that is unknown. If it returns anything but 0, the call ends with
 *   SPARGEL_CANCELLED and leaves its outputs as any other failure would.
 * - `data` is passed to the monitor.
 * - `interval` is the least time between calls of the monitor, in seconds. It may be 0.
 * Does not wait. */
SPARGEL_API spargel_status spargel_context_set_monitor(spargel_context *context,
                                                       int (*monitor)(void *data, const char *task,
                                                                      double done),
                                                       void *data, double interval);

/* Releases `context`. The device stays open until the objects that were made with the context are
 * destroyed too. May wait. */
SPARGEL_API void spargel_context_destroy(spargel_context *context);

/* ---- Dense vectors and matrices ------------------------------------------------------------ */

typedef enum spargel_order {
  SPARGEL_COLUMN_MAJOR = 0, /* the elements of a column are adjacent */
  SPARGEL_ROW_MAJOR = 1     /* the elements of a row are adjacent */
} spargel_order;

/* Describes a dense object. A vector is one with a single column or row, and adjacent elements. */
typedef struct spargel_dense_desc {
  size_t size;
  spargel_type type;   /* default: f64 */
  spargel_order order; /* default: column-major */
  int64_t rows, cols;  /* the shape */
  /* The leading dimension: the elements from the start of one column to that of the next (or row,
   * if row-major). By default there are no gaps. */
  int64_t leading;
  void *values; /* the first element */
  /* A batch is `batch` matrices of this shape (default: 1). Each starts `batch_stride` elements
   * after the one before, and lies wholly after it (default: right after it). So a stride of 0 does
   * not repeat a matrix; to use one matrix for a whole batch, leave `batch` at 1. Only the
   * functions of this section, SpMM, SDDMM and the solves of a spargel_factor take a batch. */
  int64_t batch, batch_stride;
} spargel_dense_desc;

/* Makes a dense object that owns its values.
 * - `desc` gives the shape, layout and type. Its `values`, in host or device memory, are copied; if
 *   that pointer is NULL, the object holds zeros.
 * - `dense` receives the new object.
 * Waits. */
SPARGEL_API spargel_status spargel_dense_create(spargel_context *context,
                                                const spargel_dense_desc *desc,
                                                spargel_dense **dense);

/* Makes a dense column that owns its values.
 * - `type` is the type of the values (default: f64), and `length` is their number.
 * - `values` is an array in host or device memory to copy, or NULL for zeros.
 * - `vector` receives the new object.
 * Waits. */
SPARGEL_API spargel_status spargel_vector_create(spargel_context *context, spargel_type type,
                                                 int64_t length, const void *values,
                                                 spargel_dense **vector);

/* Makes a dense object that uses the caller's array, without a copy.
 * - `desc` gives the shape, layout and type. Its `values` must be in the device's memory, and must
 *   outlive the object.
 * - `dense` receives the new object.
 * Does not wait. */
SPARGEL_API spargel_status spargel_dense_wrap(spargel_context *context,
                                              const spargel_dense_desc *desc,
                                              spargel_dense **dense);

/* Makes a dense object that shares some of the elements of `dense`, such as one of its columns.
 * - `first_row` and `first_col` give the view's first element, and `rows` and `cols` its shape.
 * - `view` receives the new object, which keeps the values alive. A view of a batch is a batch.
 * Does not wait. Errors: SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_dense_view(spargel_dense *dense, int64_t first_row,
                                              int64_t first_col, int64_t rows, int64_t cols,
                                              spargel_dense **view);

/* Fills in `desc` with the shape, layout and type of `dense`, and with the address of its values on
 * the device. Does not wait. */
SPARGEL_API spargel_status spargel_dense_describe(const spargel_dense *dense,
                                                  spargel_dense_desc *desc);

/* Replaces all the values of `dense`.
 * - `values` is an array of batch * rows * cols elements in host or device memory. It has the
 *   object's order and type, and no gaps.
 * Waits. */
SPARGEL_API spargel_status spargel_dense_upload(spargel_context *context, spargel_dense *dense,
                                                const void *values);

/* Copies all the values out of `dense`.
 * - `values` receives them, and is laid out as for spargel_dense_upload.
 * Waits. */
SPARGEL_API spargel_status spargel_dense_download(spargel_context *context,
                                                  const spargel_dense *dense, void *values);

/* Frees `dense`, and its values unless they were wrapped. May wait. */
SPARGEL_API void spargel_dense_destroy(spargel_dense *dense);

/* ---- Sparse matrices ----------------------------------------------------------------------- */

/* How a sparse matrix is stored. Each comment lists the format's arrays and their lengths. Every
 * format also has values[entries]; in the last three, `entries` includes the padding. */
typedef enum spargel_format {
  SPARGEL_FORMAT_DEFAULT = 0, /* CSR */
  SPARGEL_CSR = 1,            /* offsets[rows + 1], column_indices[entries] */
  SPARGEL_COO = 2,            /* row_indices[entries], column_indices[entries] */
  SPARGEL_CSC = 3,            /* offsets[cols + 1], row_indices[entries] */

  /* Block CSR, with square blocks. offsets[block rows + 1] and column_indices[blocks] count in
   * blocks. The last block row and column may reach past the matrix, where values are never
   * used. */
  SPARGEL_BSR = 4,

  /* Slices of slice_height rows, each padded to its longest row and stored column by column. It has
   * offsets[slices + 1] and column_indices[entries]. An index of -1 (or 0, in base 1) is
   * padding. */
  SPARGEL_SLICED_ELL = 5,

  /* Square blocks, with the same number in each block row. column_indices[block rows][blocks per
   * block row] counts in blocks, and marks padding as sliced ELL does. The values form a row-major
   * matrix in which the blocks of a block row lie side by side. The last blocks may reach past the
   * matrix, as in BSR. */
  SPARGEL_BLOCKED_ELL = 6
} spargel_format;

typedef enum spargel_matrix_flag {
  /* The offsets and indices are not checked, so the caller must be sure that they are valid. */
  SPARGEL_UNCHECKED = 1 << 0,
  /* The entries are in order, and none repeats. The checks find this out for CSR, CSC, COO and BSR,
   * except in a batch with several patterns, and spargel_matrix_describe reports it. With
   * SPARGEL_UNCHECKED, the caller's flag is trusted. */
  SPARGEL_SORTED = 1 << 1,
  /* Each block of BSR is stored column by column, not row by row. */
  SPARGEL_COLUMN_MAJOR_BLOCKS = 1 << 2
} spargel_matrix_flag;

/* Describes a sparse matrix. Entries may come in any order (within their row, or their column for
 * CSC), and repeated entries count as their sum. */
typedef struct spargel_matrix_desc {
  size_t size;
  spargel_format format;   /* default: CSR */
  spargel_type value_type; /* default: f64 */
  spargel_type index_type; /* SPARGEL_I32 (the default) or SPARGEL_I64, for offsets and indices */
  int index_base;          /* 0 or 1, for offsets and indices */
  int64_t rows, cols, entries; /* the shape, and the length of `values` */
  /* The arrays that spargel_format lists; the others are ignored. `offsets` may be NULL if there
   * are no entries. */
  const void *offsets;
  const void *row_indices;
  const void *column_indices;
  void *values;
  uint64_t flags;       /* a sum of spargel_matrix_flag */
  int64_t block_size;   /* of BSR and Blocked-ELL: from 1 to 2^15 */
  int64_t slice_height; /* of sliced ELL: from 1 to 2^15; default: 32 */

  /* A batch is several matrices with the same format, shape and number of entries. Only
   * spargel_spmm, spargel_sddmm, their plans, spargel_softmax, a spargel_factor, and the functions
   * that make, describe, upload and download a matrix take one. A stride is the number of elements
   * from the start of one matrix's array to that of the next, and is at least the array's length.
   * For offsets and indices, a stride of 0 means that all the matrices share one array; for values,
   * it means that the arrays follow each other without gaps. Uploads and downloads include any
   * gaps.
   */
  int64_t batch; /* default: 1 */
  int64_t offset_stride, index_stride, value_stride;
} spargel_matrix_desc;

/* Makes a matrix that owns a copy of the caller's arrays. The entries stay in the order given.
 * - `desc` describes the matrix. Its arrays may be in host or device memory.
 * - `matrix` receives the new matrix.
 * Waits. Errors: SPARGEL_INDEX_OUT_OF_RANGE, SPARGEL_OVERFLOW. */
SPARGEL_API spargel_status spargel_matrix_create(spargel_context *context,
                                                 const spargel_matrix_desc *desc,
                                                 spargel_matrix **matrix);

/* Makes a matrix that uses the caller's arrays, without a copy.
 * - `desc` describes the matrix. Its arrays must be in the device's memory, and must outlive the
 *   matrix and its plans. The values may change between calls, but the offsets and indices may not.
 * - `matrix` receives the new matrix.
 * Waits, except with SPARGEL_UNCHECKED. Errors: as spargel_matrix_create. */
SPARGEL_API spargel_status spargel_matrix_wrap(spargel_context *context,
                                               const spargel_matrix_desc *desc,
                                               spargel_matrix **matrix);

/* Fills in `desc` with the format, shape and types of `matrix`, and with the addresses of its
 * arrays on the device. Does not wait. */
SPARGEL_API spargel_status spargel_matrix_describe(const spargel_matrix *matrix,
                                                   spargel_matrix_desc *desc);

/* Replaces all the values of `matrix`.
 * - `values` is an array in host or device memory, with the type and layout of the matrix's own.
 * Waits. */
SPARGEL_API spargel_status spargel_matrix_upload_values(spargel_context *context,
                                                        spargel_matrix *matrix, const void *values);

/* Makes a wrapped matrix use another array of values, without a copy.
 * - `matrix` comes from spargel_matrix_wrap. Nothing else may use it during this call.
 * - `values` is in the device's memory, and has the type and layout of the array that it replaces.
 * An SpMV plan that works in place reads the new array from its next run, and a triangular plan
 * from its next update. Any other plan, solver or factorization may go on reading the old one.
 * Does not wait, except as spargel_matrix_destroy may. */
SPARGEL_API spargel_status spargel_matrix_rebind_values(spargel_matrix *matrix, void *values);

/* Copies the arrays of `matrix` out, exactly as they are stored.
 * - `offsets`, `row_indices`, `column_indices` and `values` each receive that array, in host or
 *   device memory. NULL skips an array, and is required for one that the format does not have.
 * Waits. */
SPARGEL_API spargel_status spargel_matrix_download(spargel_context *context,
                                                   const spargel_matrix *matrix, void *offsets,
                                                   void *row_indices, void *column_indices,
                                                   void *values);

typedef enum spargel_symmetry {
  SPARGEL_SYMMETRIC_PATTERN = 1 << 21, /* (j, i) is stored wherever (i, j) is */
  SPARGEL_SYMMETRIC = 1 << 22,         /* A^T = A */
  SPARGEL_SKEW_SYMMETRIC = 1 << 23,    /* A^T = -A */
  SPARGEL_HERMITIAN = 1 << 24          /* A^H = A; for a real matrix, the same as symmetric */
} spargel_symmetry;

/* Finds the symmetries of `matrix`.
 * - `symmetry` receives the sum of every spargel_symmetry that holds exactly, or 0 if the matrix is
 *   not square.
 * Waits. */
SPARGEL_API spargel_status spargel_matrix_symmetry(spargel_context *context,
                                                   const spargel_matrix *matrix,
                                                   uint64_t *symmetry);

/* Copies the diagonal of `matrix`, with zeros where it has no entry.
 * - `diagonal` receives it, and is a vector of length min(rows, cols) and of any type.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH if the matrix is complex and the vector is real. */
SPARGEL_API spargel_status spargel_matrix_diagonal(spargel_context *context,
                                                   const spargel_matrix *matrix,
                                                   spargel_dense *diagonal);

/* Releases `matrix`. Its arrays, unless they were wrapped, are freed once no plan, solver or
 * factorization needs them. May wait. */
SPARGEL_API void spargel_matrix_destroy(spargel_matrix *matrix);

/* ---- Plans --------------------------------------------------------------------------------- */

/* The later sections make plans, and each kind of plan has its own function that runs it. A plan
 * keeps its matrices alive. */

/* How a product is computed. Each algorithm gives the same bits on every run. The comments here are
 * for products with vectors; spargel_spmm_options says what each means for matrices. */
typedef enum spargel_algorithm {
  SPARGEL_ALGORITHM_AUTO = 0,           /* chosen from the row lengths */
  SPARGEL_ALGORITHM_THREAD_PER_ROW = 1, /* for short rows of similar length */
  SPARGEL_ALGORITHM_LANE_GROUP = 2,     /* several lanes share a row; for longer rows */
  SPARGEL_ALGORITHM_BALANCED = 3,       /* threads take equal shares of entries; for uneven rows */
  /* The plan keeps a private, smaller copy of the matrix, encoded tile by tile. The algorithms
   * above work in place: they read the matrix's own arrays. */
  SPARGEL_ALGORITHM_PACKED = 4,
  SPARGEL_ALGORITHM_TILED = 5,      /* only for SpMM */
  SPARGEL_ALGORITHM_TWO_OF_FOUR = 6 /* only for SpMM, with 2:4 sparsity */
} spargel_algorithm;

typedef struct spargel_plan_info {
  size_t size;
  int64_t bytes;           /* device memory that the plan holds, workspace included */
  const char *description; /* what the plan does, for people to read; valid while the plan lives */
  spargel_algorithm algorithm; /* the one that was chosen, if the plan is for a product */
  spargel_op op;               /* what the plan applies to its matrix */
  int64_t workspace_bytes;     /* what spargel_plan_set_workspace needs; 0 if the plan takes none */
  /* The name of the kernel, as a constant string, for tests and benchmarks. The names may change
   * between releases. It is "" for a plan that is not for SpMM or SDDMM, or has nothing to compute.
   * - SpMM has "rows", "pieces", "pieces_by_column", "parts", "halves", "columns", "bundles",
   *   "sweeps", "shared_tiles", "tensor_blocks", "two_of_four" and "dense". On CUDA, a run may find
   *   that its operands suit a special kernel, which is then named until the next run: "strips",
   *   "tensor_blocks_sm90" or "two_of_four_sm90".
   * - SDDMM has "entries", "panels" and "tensor_blocks". */
  const char *kernel;
} spargel_plan_info;

/* Brings a plan's private copy up to date after its matrix's values have changed.
 * - `plan` is for SpMV, SpMM, SDDMM or a triangular solve. If it works in place, nothing is done.
 * Does not allocate. Waits only for a triangular plan, to check its diagonal.
 * Errors: SPARGEL_ZERO_PIVOT. */
SPARGEL_API spargel_status spargel_plan_update_values(spargel_plan *plan);

/* Fills in `info` with the choices that `plan` made and the memory that it holds. Does not wait. */
SPARGEL_API spargel_status spargel_plan_describe(const spargel_plan *plan, spargel_plan_info *info);

/* Gives a plan the caller's memory to work in, and frees any workspace of the plan's own.
 * - `plan` is for SpMM or SDDMM.
 * - `workspace` is device memory, aligned to 16 bytes, that overlaps no operand. The plan keeps
 *   nothing there between runs, so plans that run one after another may share it.
 * - `bytes` is its size, and is at least the workspace_bytes that spargel_plan_describe reports.
 * Does not wait. */
SPARGEL_API spargel_status spargel_plan_set_workspace(spargel_plan *plan, void *workspace,
                                                      int64_t bytes);

/* Frees `plan` and what it holds. May wait. */
SPARGEL_API void spargel_plan_destroy(spargel_plan *plan);

/* ---- Assembly and conversion --------------------------------------------------------------- */

typedef enum spargel_result_flag {
  /* Leave out the entries whose value is zero. A call that makes a plan refuses this. */
  SPARGEL_DROP_ZEROS = 1 << 3,
  /* For assignments only. If A is sorted CSR or CSC, already has every entry that is needed, and
   * has the form that the options ask for, then change A's own values and store NULL in *result. */
  SPARGEL_IN_PLACE = 1 << 4,
  /* The call may return while the device still fills the result in. That is safe for the context's
   * own later work; synchronize before anything else uses the result or changes the operands. */
  SPARGEL_NO_FINAL_WAIT = 1 << 5,
  /* For spargel_map and spargel_map_with_dense only. The function takes each stored value on its
   * own, and the result has A's format, indices and repeated entries. The options may then change
   * only the value type, and may not drop zeros. */
  SPARGEL_AS_STORED = 1 << 6
} spargel_result_flag;

/* The form of a new matrix, for every function that makes one from others. */
typedef struct spargel_convert_options {
  size_t size;
  spargel_format format;   /* default: CSR */
  spargel_type value_type; /* default: the source's; complex does not convert to real */
  spargel_type index_type; /* default: the source's, widened if the result needs it */
  spargel_op op;           /* the result is op(source) */
  int64_t block_size;      /* for BSR and Blocked-ELL; default: the source's, if it has blocks */
  int64_t slice_height;    /* for sliced ELL; default: 32 */
  uint64_t flags;          /* a sum of spargel_result_flag and SPARGEL_COLUMN_MAJOR_BLOCKS */
} spargel_convert_options;

/* Converts a matrix to another format or type; from COO, this is assembly. The result has index
 * base 0 and sorted, unique entries. Repeated entries are summed, and stored zeros are kept,
 * including those within blocks.
 * - `source` is a matrix in any format.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * - `plan` is NULL, or receives a plan for spargel_refill.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_OVERFLOW. */
SPARGEL_API spargel_status spargel_convert(spargel_context *context, const spargel_matrix *source,
                                           const spargel_convert_options *options,
                                           spargel_matrix **result, spargel_plan **plan);

/* Repeats a conversion or selection for new values, in one gather.
 * - `plan` comes from spargel_convert, spargel_select or spargel_select_band.
 * - `source` has the new values, and `result` receives them. Their values must not overlap. Both
 *   must have the patterns and types that the plan was made with; their formats, shapes and types
 *   are checked, but their patterns are not.
 * Does not wait or allocate. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_refill(spargel_plan *plan, const spargel_matrix *source,
                                          spargel_matrix *result);

/* Converts `source` as spargel_convert does, but leaves out its small entries.
 * - `tolerance` is 0 or more. An entry is dropped if its absolute value, after repeated entries are
 *   summed, is at most this. So 0 drops the zeros, and a NaN is always kept.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_drop_small(spargel_context *context,
                                              const spargel_matrix *source, double tolerance,
                                              const spargel_convert_options *options,
                                              spargel_matrix **result);

/* Makes a sparse matrix from the nonzero elements of the dense object `source`.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_from_dense(spargel_context *context, const spargel_dense *source,
                                              const spargel_convert_options *options,
                                              spargel_matrix **result);

/* Writes the sparse matrix `source` out in full, with zeros where it has no entry.
 * - `result` is an existing dense object of the same shape and any type. Every element is set.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH if the source is complex and the result is real. */
SPARGEL_API spargel_status spargel_to_dense(spargel_context *context, const spargel_matrix *source,
                                            spargel_dense *result);

/* ---- Indexing ------------------------------------------------------------------------------ */

/* In this section and the next four, a matrix may have any format, but one that is not sorted CSR
 * may be converted on each call. Sorted CSC and sorted COO need no conversion for indexing, nor
 * does sorted CSC for a join or a sum in which every operand is sorted CSC. Where the operands and
 * the result are COO, the cost follows their entries and not their shapes. A new matrix is sorted
 * as by spargel_convert. */

typedef enum spargel_index_kind {
  SPARGEL_ALL = 0,        /* every row or column, in order */
  SPARGEL_RANGE = 1,      /* start, start + step, and so on */
  SPARGEL_LIST = 2,       /* indices in any order, which may repeat */
  SPARGEL_MASK = 3,       /* a byte for each row or column; a nonzero byte selects it */
  SPARGEL_PERMUTATION = 4 /* a list that is checked to hold every index once */
} spargel_index_kind;

typedef enum spargel_index_flag {
  SPARGEL_FROM_END = 1 << 6 /* in a list, -1 is the last row or column, and so on */
} spargel_index_flag;

/* Selects rows or columns, counted from 0 whatever the matrix's index base. Wherever a function
 * takes one, NULL selects them all. */
typedef struct spargel_index {
  size_t size;
  spargel_index_kind kind; /* default: SPARGEL_ALL, for which `count` and `data` must be zero */
  spargel_type type;       /* the type of a list: SPARGEL_I32 (the default) or SPARGEL_I64 */
  int64_t count;           /* the length of the range, list or mask */
  const void *data;        /* the list or mask, in host or device memory */
  int64_t start, step;     /* for a range; the step may be negative, and 0 means 1 */
  uint64_t flags;          /* a sum of spargel_index_flag */
} spargel_index;

/* Returns the range of `count` indices that begins at `start` and advances by `step`. */
static inline spargel_index spargel_range(int64_t start, int64_t count, int64_t step) {
  spargel_index index = {sizeof index, SPARGEL_RANGE, SPARGEL_I32, count, NULL, start, step, 0};
  return index;
}

/* Returns the list of the `count` elements of `indices`, which is not copied. */
static inline spargel_index spargel_list(const int32_t *indices, int64_t count) {
  spargel_index index = {sizeof index, SPARGEL_LIST, SPARGEL_I32, count, indices, 0, 0, 0};
  return index;
}

/* Makes the submatrix A[rows, cols].
 * - `rows` and `cols` select from A, in the order that the result is to have.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * - `plan` is NULL, or receives a plan for spargel_refill.
 * Waits. Errors: as spargel_convert, and SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_select(spargel_context *context, const spargel_matrix *A,
                                          const spargel_index *rows, const spargel_index *cols,
                                          const spargel_convert_options *options,
                                          spargel_matrix **result, spargel_plan **plan);

/* Makes a matrix of A's shape from a band of its diagonals.
 * - `lowest` and `highest` select the entries (i, j) with lowest <= j - i <= highest. The lower
 *   triangle is from INT64_MIN to 0, and the upper triangle from 0 to INT64_MAX.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * - `plan` is NULL, or receives a plan for spargel_refill.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_select_band(spargel_context *context, const spargel_matrix *A,
                                               int64_t lowest, int64_t highest,
                                               const spargel_convert_options *options,
                                               spargel_matrix **result, spargel_plan **plan);

/* Reads single elements: values[k] = A(rows[k], cols[k]), or zero where A has no entry.
 * - `rows` and `cols` must have the same length.
 * - `values` is a vector of that length and of any type. It must not overlap A's values.
 * Waits. Errors: SPARGEL_INDEX_OUT_OF_RANGE; SPARGEL_TYPE_MISMATCH if A is complex and the vector
 * is real. */
SPARGEL_API spargel_status spargel_get_points(spargel_context *context, const spargel_matrix *A,
                                              const spargel_index *rows, const spargel_index *cols,
                                              spargel_dense *values);

/* The next five functions are the assignments. Each makes a changed copy of A, or with
 * SPARGEL_IN_PLACE may change A itself. Either way, a failure leaves A as it was. An entry that is
 * overwritten with zero stays stored, unless the options have SPARGEL_DROP_ZEROS. */

/* Sets single elements: A(rows[k], cols[k]) = values[k]. If a point repeats, its last value is
 * used.
 * - `rows` and `cols` must have the same length.
 * - `values` is a vector of that length, or is 1 x 1 to give every point the same value.
 * - `options` gives the form of the changed copy, and `result` receives it.
 * Waits. Errors: as spargel_convert, and SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_set_points(spargel_context *context, spargel_matrix *A,
                                              const spargel_index *rows, const spargel_index *cols,
                                              const spargel_dense *values,
                                              const spargel_convert_options *options,
                                              spargel_matrix **result);

/* Adds to single elements: A(rows[k], cols[k]) += values[k]. If a point repeats, all its values are
 * added.
 * - `rows`, `cols`, `values`, `options` and `result` are as for spargel_set_points.
 * Waits. Errors: as spargel_convert, and SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_add_points(spargel_context *context, spargel_matrix *A,
                                              const spargel_index *rows, const spargel_index *cols,
                                              const spargel_dense *values,
                                              const spargel_convert_options *options,
                                              spargel_matrix **result);

/* Assigns a sparse matrix to a submatrix: A[rows, cols] = values.
 * - `rows` and `cols` select the submatrix. If an index repeats, its last occurrence is used.
 * - `values` has the shape of the submatrix.
 * - `options` gives the form of the changed copy, and `result` receives it.
 * Waits. Errors: as spargel_convert, and SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_assign(spargel_context *context, spargel_matrix *A,
                                          const spargel_index *rows, const spargel_index *cols,
                                          const spargel_matrix *values,
                                          const spargel_convert_options *options,
                                          spargel_matrix **result);

/* Assigns a dense object to the submatrix A[rows, cols].
 * - `values` has the shape of the submatrix, or has a single row or column that is repeated to fill
 *   it. Its zeros add no entries.
 * - `rows`, `cols`, `options` and `result` are as for spargel_assign.
 * Waits. Errors: as spargel_convert, and SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_assign_dense(spargel_context *context, spargel_matrix *A,
                                                const spargel_index *rows,
                                                const spargel_index *cols,
                                                const spargel_dense *values,
                                                const spargel_convert_options *options,
                                                spargel_matrix **result);

/* Sets every element of the submatrix A[rows, cols] to `value`. A zero adds no entries.
 * - `rows`, `cols`, `options` and `result` are as for spargel_assign.
 * Waits. Errors: as spargel_convert, and SPARGEL_INDEX_OUT_OF_RANGE. */
SPARGEL_API spargel_status spargel_assign_scalar(spargel_context *context, spargel_matrix *A,
                                                 const spargel_index *rows,
                                                 const spargel_index *cols, spargel_scalar value,
                                                 const spargel_convert_options *options,
                                                 spargel_matrix **result);

/* Joins a grid of matrices into one.
 * - `grid_rows` and `grid_cols` are the shape of the grid. A grid of one row concatenates
 *   horizontally, and a grid of one column vertically.
 * - `blocks` lists the matrices row by row. Those in a row of the grid must have the same height,
 *   and those in a column the same width. NULL stands for zeros in the shape that its neighbours
 *   imply; a row or column of the grid with only NULLs has no height or width.
 * - `options` gives the form of the new matrix, and `result` receives it. If the blocks' value
 *   types differ, the default is the first of i32, single and double precision that holds them all.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_concatenate(spargel_context *context, int64_t grid_rows,
                                               int64_t grid_cols,
                                               const spargel_matrix *const *blocks,
                                               const spargel_convert_options *options,
                                               spargel_matrix **result);

/* Joins matrices along a diagonal.
 * - `blocks` lists `count` matrices of any shapes, none of them NULL.
 * - `options` and `result` are as for spargel_concatenate.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_block_diagonal(spargel_context *context, int64_t count,
                                                  const spargel_matrix *const *blocks,
                                                  const spargel_convert_options *options,
                                                  spargel_matrix **result);

/* ---- Constructors -------------------------------------------------------------------------- */

/* Diagonal k holds the elements (i, i + k), so that a positive k is above the main diagonal. One
 * that lies outside the matrix has no elements. Unless the comment says otherwise, `options` gives
 * the form of a new matrix, which is sorted as by spargel_convert. */

/* Makes a matrix with ones on one diagonal.
 * - `rows` and `cols` are its shape, and `diagonal` is 0 for the identity.
 * - `options` gives its form, with f64 as the default value type, and `result` receives it.
 * Waits. Errors: SPARGEL_OVERFLOW. */
SPARGEL_API spargel_status spargel_identity(spargel_context *context, int64_t rows, int64_t cols,
                                            int64_t diagonal,
                                            const spargel_convert_options *options,
                                            spargel_matrix **result);

/* Makes a matrix from some of its diagonals. Every element of those becomes an entry, unless it is
 * zero and the options have SPARGEL_DROP_ZEROS.
 * - `rows` and `cols` are its shape.
 * - `diagonals` is a host array that names `count` different diagonals, in any order.
 * - `values` lists a vector for each of them. It has the diagonal's length, or is 1 x 1 to give
 *   every element the same value.
 * - `options` and `result` are as for spargel_concatenate.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_from_diagonals(spargel_context *context, int64_t rows,
                                                  int64_t cols, int64_t count,
                                                  const int64_t *diagonals,
                                                  const spargel_dense *const *values,
                                                  const spargel_convert_options *options,
                                                  spargel_matrix **result);

/* Makes a random matrix. Every set of places is equally likely. Floating values, and both parts of
 * complex ones, are uniform between 0 and 1, and never either; integers are uniform from 1 to their
 * type's largest. The same arguments give the same matrix on every device.
 * - `rows` and `cols` are its shape, and `entries` is at most their product.
 * - `seed` is any number. The places depend on it, the shape and `entries` alone.
 * - `options` gives its form, with f64 as the default value type, and `result` receives it.
 * Waits. Errors: SPARGEL_OVERFLOW. */
SPARGEL_API spargel_status spargel_random(spargel_context *context, int64_t rows, int64_t cols,
                                          int64_t entries, uint64_t seed,
                                          const spargel_convert_options *options,
                                          spargel_matrix **result);

/* Computes the Kronecker product of A and B, whose block (i, j) is A(i, j) * B. It has an entry for
 * each pair of theirs, which is computed in double precision and rounded to the result's type.
 * - `options` and `result` are as for spargel_concatenate.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_kron(spargel_context *context, const spargel_matrix *A,
                                        const spargel_matrix *B,
                                        const spargel_convert_options *options,
                                        spargel_matrix **result);

/* Computes the Kronecker sum kron(I, A) + kron(B, I) of the square matrices A and B.
 * - `options` and `result` are as for spargel_concatenate.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_kron_sum(spargel_context *context, const spargel_matrix *A,
                                            const spargel_matrix *B,
                                            const spargel_convert_options *options,
                                            spargel_matrix **result);

/* Makes a matrix with the elements of A in another shape.
 * - `rows` and `cols` are that shape. Their product must be that of A's, and below 2^63.
 * - `order` says whether the elements are read and placed row by row, or column by column.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_reshape(spargel_context *context, const spargel_matrix *A,
                                           int64_t rows, int64_t cols, spargel_order order,
                                           const spargel_convert_options *options,
                                           spargel_matrix **result);

/* Makes a copy of A that is cut off, or extended with zeros, at the bottom and on the right.
 * - `rows` and `cols` are the new shape.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_resize(spargel_context *context, const spargel_matrix *A,
                                          int64_t rows, int64_t cols,
                                          const spargel_convert_options *options,
                                          spargel_matrix **result);

/* Sets one diagonal of A, as spargel_set_points would.
 * - `diagonal` says which.
 * - `values` is a vector of the diagonal's length, or is 1 x 1 to give every element that value.
 * - `options` gives the form of the changed copy, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_set_diagonal(spargel_context *context, spargel_matrix *A,
                                                int64_t diagonal, const spargel_dense *values,
                                                const spargel_convert_options *options,
                                                spargel_matrix **result);

/* Sorts the entries of A, which is CSR, CSC, COO or BSR. Repeated entries stay apart, in the order
 * that they had; spargel_convert sums them.
 * - `result` receives a copy with A's format and types and index base 0, or NULL if the entries of
 *   A are in order already.
 * Waits. */
SPARGEL_API spargel_status spargel_sort_indices(spargel_context *context, const spargel_matrix *A,
                                                spargel_matrix **result);

/* ---- Dense extraction ---------------------------------------------------------------------- */

/* Many sets of indices. Give them either as lists, or as the rows of a pattern. */
typedef struct spargel_sets {
  size_t size;
  /* As lists: there are `count` sets, and set k is indices[offsets[k]] up to but excluding
   * indices[offsets[k + 1]]. offsets[0] is 0. A set may be in any order and have repeats. The
   * arrays are in host or device memory. */
  int64_t count;
  const void *offsets, *indices;
  spargel_type type; /* the type of both arrays: SPARGEL_I32 (the default) or SPARGEL_I64 */
  uint64_t flags;    /* a sum of spargel_index_flag */
  /* As a pattern, with the fields above left zero: there is a set for each row of `pattern` that
   * `pattern_rows` selects, and it holds that row's columns in ascending order. If the pattern is a
   * graph's adjacency matrix, the sets are the neighbourhoods of its vertices. */
  const spargel_matrix *pattern;
  const spargel_index *pattern_rows;
} spargel_sets;

/* What is written for each element. Blocks follow each other without gaps, and each is stored row
 * by row. */
typedef enum spargel_output {
  SPARGEL_OUTPUT_VALUES = 0, /* its value, in the matrix's type */
  SPARGEL_OUTPUT_BYTES = 1,  /* a byte: 1 where the comparison holds, and otherwise 0 */
  /* A bit that is set where the comparison holds. A row is (cols + 63) / 64 uint64_t words. Column
   * j is bit j % 64 of word j / 64, counted from the lowest bit, and the spare bits are 0. */
  SPARGEL_OUTPUT_BITS = 2
} spargel_output;

/* An exact comparison of a real value with a threshold. An absent entry is a zero, and a NaN
 * satisfies only SPARGEL_NOT_EQUAL. */
typedef enum spargel_comparison {
  SPARGEL_NOT_EQUAL = 0,        /* value != threshold */
  SPARGEL_GREATER = 1,          /* value > threshold */
  SPARGEL_GREATER_OR_EQUAL = 2, /* value >= threshold */
  SPARGEL_LESS = 3,             /* value < threshold */
  SPARGEL_LESS_OR_EQUAL = 4     /* value <= threshold */
} spargel_comparison;

typedef enum spargel_extract_flag {
  SPARGEL_BATCHES_ON_DEVICE = 1 << 7 /* spargel_extract_batch does not copy to the host */
} spargel_extract_flag;

typedef struct spargel_extract_options {
  size_t size;
  spargel_output output;         /* default: values */
  spargel_comparison comparison; /* for bytes and bits only; default: not equal */
  double threshold;              /* for bytes and bits only; must not be a NaN */
  /* A batch has as many blocks as fit in this size, and at least one. Default: 32 MiB. */
  int64_t batch_bytes;
  uint64_t flags; /* a sum of spargel_extract_flag */
} spargel_extract_options;

/* Describes the blocks of some consecutive sets. Its three arrays are on the host, and belong to
 * the plan. */
typedef struct spargel_block_batch {
  size_t size;
  int64_t first, count, bytes; /* the first set, the number of sets, and the size of their blocks */
  const int64_t *rows, *cols;  /* the shape of each block */
  /* It has count + 1 elements. Block k begins at byte offsets[k] - offsets[0] of `data`. */
  const int64_t *offsets;
  const void *data; /* the blocks themselves */
} spargel_block_batch;

/* Writes the dense block A[I, J] for each of many pairs of index sets I and J.
 * - `rows` gives the sets I.
 * - `cols` gives the same number of sets J, or is NULL for J = I.
 * - `options` says what is written for each element.
 * - `output` receives the blocks. It is in host or device memory, is aligned like its elements, and
 *   does not overlap A's values.
 * - `bytes` is the size of the output, which must hold all the blocks.
 * Waits. Errors: SPARGEL_INDEX_OUT_OF_RANGE, SPARGEL_OVERFLOW; SPARGEL_TYPE_MISMATCH for a
 * comparison of complex values. */
SPARGEL_API spargel_status spargel_extract(spargel_context *context, const spargel_matrix *A,
                                           const spargel_sets *rows, const spargel_sets *cols,
                                           const spargel_extract_options *options, void *output,
                                           int64_t bytes);

/* Checks the sets and lays out their blocks, for the three functions below. Each run reads A's own
 * values, so they may change freely between runs.
 * - `rows`, `cols` and `options` are as for spargel_extract.
 * - `plan` receives the new plan.
 * Waits. Errors: as spargel_extract. */
SPARGEL_API spargel_status spargel_extract_plan(spargel_context *context, const spargel_matrix *A,
                                                const spargel_sets *rows, const spargel_sets *cols,
                                                const spargel_extract_options *options,
                                                spargel_plan **plan);

/* Fills in `layout` with the shapes and offsets of all the blocks of `plan`, as one batch whose
 * `data` is NULL. Does not wait. */
SPARGEL_API spargel_status spargel_extract_layout(const spargel_plan *plan,
                                                  spargel_block_batch *layout);

/* Writes all the blocks of `plan`, which comes from spargel_extract_plan.
 * - `output` and `bytes` are as for spargel_extract, but the output must be in the device's memory.
 * Does not wait or allocate, and can be captured in a CUDA graph. */
SPARGEL_API spargel_status spargel_extract_run(spargel_plan *plan, void *output, int64_t bytes);

/* Returns the blocks of `plan` one batch at a time, so that an output of any size can be streamed.
 * A GPU computes the following batch while the caller reads this one, so do not change A's values
 * between batches.
 * - `first` is the set with which the batch begins: 0, and then the last batch's first + count.
 * - `batch` receives the description. Its data is valid until the next call, and is in host memory
 *   (pinned, on a GPU) unless the plan has SPARGEL_BATCHES_ON_DEVICE.
 * Waits for that batch. */
SPARGEL_API spargel_status spargel_extract_batch(spargel_plan *plan, int64_t first,
                                                 spargel_block_batch *batch);

/* ---- Sparse arithmetic --------------------------------------------------------------------- */

/* A new matrix has the default value type that spargel_concatenate would give. Its pattern follows
 * from the operands' patterns alone, so zeros that come from cancellation are kept. The first three
 * functions compute each value in double precision on every device, and their stored coefficients
 * may have any type. A sum or product of equal patterns may share their index arrays, as the result
 * of spargel_map does. */

/* Computes alpha * A + beta * B, with an entry wherever either operand has one.
 * - A and B must have the same shape.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_add(spargel_context *context, spargel_scalar alpha,
                                       const spargel_matrix *A, spargel_scalar beta,
                                       const spargel_matrix *B,
                                       const spargel_convert_options *options,
                                       spargel_matrix **result);

/* Computes the elementwise product A(i, j) * B(i, j), with an entry wherever both operands have
 * one.
 * - A and B must have the same shape.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_multiply_elements(spargel_context *context,
                                                     const spargel_matrix *A,
                                                     const spargel_matrix *B,
                                                     const spargel_convert_options *options,
                                                     spargel_matrix **result);

/* Scales A in place: A(i, j) *= alpha * row_scales[i] * column_scales[j]. A is not converted,
 * whatever its format, and a failure leaves it as it was.
 * - `row_scales` and `column_scales` are vectors of any type, with an element for each row and for
 *   each column. NULL stands for ones. Neither may overlap A's values.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH if A is real and a multiplier is complex. */
SPARGEL_API spargel_status spargel_scale(spargel_context *context, spargel_scalar alpha,
                                         const spargel_dense *row_scales, spargel_matrix *A,
                                         const spargel_dense *column_scales);

/* Divides each stored value of A in place: A(i, j) /= divisors(i, j). Each quotient is computed in
 * double precision and rounded to A's type. A failure leaves A as it was.
 * - `divisors` has any type. It has A's shape, or has a single row or column that is repeated to
 *   fill that shape. It must not overlap A's values.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH if A is real and the divisors are complex. */
SPARGEL_API spargel_status spargel_divide(spargel_context *context, spargel_matrix *A,
                                          const spargel_dense *divisors);

/* Sums the entries of A in double precision, and rounds each sum once to the output's type.
 * - `sums` is the output, a vector that does not overlap A's values. Its shape says what is summed:
 *   rows x 1 receives the sum of each row, 1 x cols the sum of each column, and 1 x 1 the total.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH if A is complex and the output is real. */
SPARGEL_API spargel_status spargel_sum(spargel_context *context, const spargel_matrix *A,
                                       spargel_dense *sums);

/* Computes the sparse product A * B. The arithmetic is in single precision if that holds every
 * value of the types of A, B and the result, and otherwise in double; but integers give i32, modulo
 * 2^32. Each sum is taken in the order of A's columns. If the operands are sorted CSR and have the
 * result's types, the workspace is smaller than A, B and the result together, plus 1 MiB.
 * - A must have as many columns as B has rows.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * - `plan` is NULL, or receives a plan for spargel_spgemm_run.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_spgemm(spargel_context *context, const spargel_matrix *A,
                                          const spargel_matrix *B,
                                          const spargel_convert_options *options,
                                          spargel_matrix **result, spargel_plan **plan);

/* Computes the values of A * B again, for operands with new values.
 * - `plan` comes from spargel_spgemm.
 * - A, B and `result` must have the patterns and types that the plan was made with; their shapes
 *   and types are checked, but their patterns are not. The result's values are overwritten, and
 *   must not overlap those of A or B.
 * Does not wait or allocate, and can be captured in a CUDA graph. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_spgemm_run(spargel_plan *plan, const spargel_matrix *A,
                                              const spargel_matrix *B, spargel_matrix *result);

/* ---- Functions of elements ----------------------------------------------------------------- */

/* A function of a value x, and perhaps of the operands y and z. Each has the name and the meaning
 * of a function of NumPy, also for NaNs, infinities and the branch cuts of complex values. Complex
 * values are ordered by their real parts, and then by their imaginary parts. */
typedef enum spargel_function {
  SPARGEL_FUNCTION_COPY = 0,      /* x, which serves to change the type */
  SPARGEL_FUNCTION_NEGATIVE = 1,  /* -x */
  SPARGEL_FUNCTION_CONJUGATE = 2, /* the complex conjugate */
  SPARGEL_FUNCTION_REAL = 3,      /* the real part */
  SPARGEL_FUNCTION_IMAG = 4,      /* the imaginary part */
  SPARGEL_FUNCTION_ABS = 5,       /* |x| */
  SPARGEL_FUNCTION_SIGN = 6,      /* x / |x|, or 0 */
  SPARGEL_FUNCTION_RINT = 7,      /* the nearest integer, or the even one of two */
  SPARGEL_FUNCTION_FLOOR = 8,     /* rounds a real x down */
  SPARGEL_FUNCTION_CEIL = 9,      /* rounds a real x up */
  SPARGEL_FUNCTION_TRUNC = 10,    /* rounds a real x toward zero */
  SPARGEL_FUNCTION_SQRT = 11,     /* the square root */
  SPARGEL_FUNCTION_EXP = 12,      /* e^x */
  SPARGEL_FUNCTION_EXPM1 = 13,    /* e^x - 1 */
  SPARGEL_FUNCTION_LOG = 14,      /* the natural logarithm */
  SPARGEL_FUNCTION_LOG1P = 15,    /* log(1 + x) */
  SPARGEL_FUNCTION_SIN = 16,      /* the sine */
  SPARGEL_FUNCTION_TAN = 17,      /* the tangent */
  SPARGEL_FUNCTION_ARCSIN = 18,   /* the inverse sine */
  SPARGEL_FUNCTION_ARCTAN = 19,   /* the inverse tangent */
  SPARGEL_FUNCTION_SINH = 20,     /* the hyperbolic sine */
  SPARGEL_FUNCTION_TANH = 21,     /* the hyperbolic tangent */
  SPARGEL_FUNCTION_ARCSINH = 22,  /* the inverse hyperbolic sine */
  SPARGEL_FUNCTION_ARCTANH = 23,  /* the inverse hyperbolic tangent */
  SPARGEL_FUNCTION_ISNAN = 24,    /* 1 if a part of x is a NaN, and otherwise 0 */
  SPARGEL_FUNCTION_ISINF = 25,    /* 1 if a part of x is infinite, and otherwise 0 */

  /* These have the operand y. In a product or quotient, a real operand only scales the parts of a
   * complex one, so an infinite part does not make the other part a NaN as it does in NumPy. */
  SPARGEL_FUNCTION_ADD = 26,          /* x + y */
  SPARGEL_FUNCTION_SUBTRACT = 27,     /* x - y */
  SPARGEL_FUNCTION_MULTIPLY = 28,     /* x * y */
  SPARGEL_FUNCTION_DIVIDE = 29,       /* x / y */
  SPARGEL_FUNCTION_FLOOR_DIVIDE = 30, /* floor(x / y), for real values */
  SPARGEL_FUNCTION_REMAINDER = 31,    /* x - y * floor(x / y), for real values */
  SPARGEL_FUNCTION_POWER = 32,        /* x^y */
  SPARGEL_FUNCTION_MINIMUM = 33,      /* the lesser, or a NaN if either is one */
  SPARGEL_FUNCTION_MAXIMUM = 34,      /* the greater, or a NaN if either is one */

  /* These give 1 if the comparison holds, and otherwise 0. */
  SPARGEL_FUNCTION_EQUAL = 35,         /* x == y */
  SPARGEL_FUNCTION_NOT_EQUAL = 36,     /* x != y */
  SPARGEL_FUNCTION_LESS = 37,          /* x < y */
  SPARGEL_FUNCTION_LESS_EQUAL = 38,    /* x <= y */
  SPARGEL_FUNCTION_GREATER = 39,       /* x > y */
  SPARGEL_FUNCTION_GREATER_EQUAL = 40, /* x >= y */

  /* The rest are for spargel_map only. The y of the first three is an integer that is given on the
   * host. The first two are NumPy's casts to an integer type of y bits, from 1 to 64: they round a
   * real x toward zero and reduce it modulo 2^y. A NaN or an infinity gives 0. */
  SPARGEL_FUNCTION_WRAP_SIGNED = 41,   /* to the range from -2^(y - 1) to 2^(y - 1) - 1 */
  SPARGEL_FUNCTION_WRAP_UNSIGNED = 42, /* to the range from 0 to 2^y - 1 */
  SPARGEL_FUNCTION_ROUND = 43,         /* rounds to y decimal places, from -308 to 308 */
  SPARGEL_FUNCTION_CLIP = 44           /* minimum(maximum(x, y), z) */
} spargel_function;

/* Returns the name of `function`, such as "abs" or "less_equal". It returns NULL past the last
 * function, so a loop from 0 visits them all. */
SPARGEL_API const char *spargel_function_name(spargel_function function);

/* The next three functions compute each value in double precision on every device, after repeated
 * entries are summed, and round it to the result's type. By default, that is the type that
 * spargel_concatenate would give the operands. But it is real if the function's values always are,
 * and f64 where integers may give fractions. A result that has the pattern and the format of A
 * shares A's index arrays, unless those were wrapped or are another context's. Either matrix may
 * be destroyed first. */

/* Applies a function to each entry of A. The elements that A does not store stay zero, even if the
 * function of zero is not.
 * - `function` is the function, and `operands` lists its `count` operands: none, y, or y and z.
 * - `options` gives the form of the new matrix, and `result` receives it. With SPARGEL_DROP_ZEROS,
 *   a comparison keeps the entries for which it holds.
 * Waits. Errors: as spargel_convert, and SPARGEL_TYPE_MISMATCH if the function is for real values
 * and is given complex ones. */
SPARGEL_API spargel_status spargel_map(spargel_context *context, spargel_function function,
                                       const spargel_matrix *A, int64_t count,
                                       const spargel_scalar *operands,
                                       const spargel_convert_options *options,
                                       spargel_matrix **result);

/* Applies a function of x and y to each entry of A, with y from a dense object.
 * - `function` is the function.
 * - Y has any type. It has A's shape, or has a single row or column that is repeated to fill that
 *   shape. So multiplying by a column scales the rows of A.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_map. */
SPARGEL_API spargel_status spargel_map_with_dense(spargel_context *context,
                                                  spargel_function function,
                                                  const spargel_matrix *A, const spargel_dense *Y,
                                                  const spargel_convert_options *options,
                                                  spargel_matrix **result);

/* Applies a function of x and y to the elements of two matrices, wherever either has an entry. The
 * other's element is zero if it has none there.
 * - `function` is the function. A gives its x, and B its y. They must have the same shape.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_map. */
SPARGEL_API spargel_status spargel_map_pair(spargel_context *context, spargel_function function,
                                            const spargel_matrix *A, const spargel_matrix *B,
                                            const spargel_convert_options *options,
                                            spargel_matrix **result);

/* ---- Reductions ---------------------------------------------------------------------------- */

/* The functions of this section compute in double precision on every device, and round each result
 * once. Repeated entries count as their sum. The rows of sorted CSR and the columns of sorted CSC
 * are read in place; anything else may be converted on each call. */

/* Which elements are taken together. */
typedef enum spargel_axis {
  SPARGEL_WHOLE = 0,      /* all of them, for a single result */
  SPARGEL_EACH_ROW = 1,   /* those of a row, for a result for each row */
  SPARGEL_EACH_COLUMN = 2 /* those of a column, for a result for each column */
} spargel_axis;

/* What is computed from them. The last four are the "extremes". Complex values are ordered by their
 * real parts and then by their imaginary parts, and a NaN is more extreme than any number. */
typedef enum spargel_reduction {
  SPARGEL_REDUCE_SUM = 0,     /* the sum, whose error grows as the logarithm of the count */
  SPARGEL_REDUCE_MEAN = 1,    /* the sum divided by the number of elements */
  SPARGEL_REDUCE_COUNT = 2,   /* the number of elements that are not zero */
  SPARGEL_REDUCE_NORM_1 = 3,  /* the sum of the absolute values */
  SPARGEL_REDUCE_NORM_2 = 4,  /* the Euclidean norm; no square overflows or vanishes */
  SPARGEL_REDUCE_MIN = 5,     /* the least value */
  SPARGEL_REDUCE_MAX = 6,     /* the greatest value */
  SPARGEL_REDUCE_MIN_ABS = 7, /* the least absolute value */
  SPARGEL_REDUCE_MAX_ABS = 8  /* the greatest absolute value, which is the infinity norm */
} spargel_reduction;

typedef enum spargel_reduce_flag {
  /* Only stored entries count. Otherwise an element that is not stored counts as a zero. */
  SPARGEL_STORED_ONLY = 1 << 0,
  SPARGEL_SKIP_NAN = 1 << 1 /* for an extreme: a NaN is chosen only if there is nothing else */
} spargel_reduce_flag;

typedef struct spargel_reduce_options {
  size_t size;
  uint64_t flags; /* a sum of spargel_reduce_flag */
} spargel_reduce_options;

/* Reduces each row of A, each column, or the whole matrix to a number. Over no elements, a mean is
 * a NaN and every other result is 0.
 * - `reduction` says what is computed, and `axis` from which elements.
 * - `result` is a vector of any type, with an element for each result. It must not overlap A's
 *   values.
 * - `options` says which elements count.
 * Waits only if it converts A, or A has SPARGEL_UNCHECKED. Errors: SPARGEL_TYPE_MISMATCH if the
 * results are complex and the vector is real. */
SPARGEL_API spargel_status spargel_reduce(spargel_context *context, spargel_reduction reduction,
                                          spargel_axis axis, const spargel_matrix *A,
                                          spargel_dense *result,
                                          const spargel_reduce_options *options);

/* Finds where A has an extreme: this is argmin and argmax. Of equal elements it takes the first,
 * row by row.
 * - `reduction` is one of the extremes. `axis` and `options` are as for spargel_reduce.
 * - `indices` is an array of int64_t in host or device memory. It receives a column for each row,
 *   or a row for each column, or for the whole matrix a row and then a column. They are counted
 *   from 0, and are -1 where there is no element to choose.
 * Waits. */
SPARGEL_API spargel_status spargel_arg_reduce(spargel_context *context, spargel_reduction reduction,
                                              spargel_axis axis, const spargel_matrix *A,
                                              void *indices, const spargel_reduce_options *options);

/* Makes a matrix of A's shape that keeps only the k most extreme of the stored entries of each row,
 * of each column, or of the whole matrix. Of equal entries it keeps the first, row by row.
 * - `reduction` is one of the extremes, and `axis` says which entries are compared.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert; SPARGEL_TYPE_MISMATCH for complex values, unless their
 * absolute values are compared. */
SPARGEL_API spargel_status spargel_top_k(spargel_context *context, spargel_reduction reduction,
                                         spargel_axis axis, const spargel_matrix *A, int64_t k,
                                         const spargel_convert_options *options,
                                         spargel_matrix **result);

/* Replaces each stored value v of A with exp(v) / s, where s is the sum of exp over the stored
 * values of its row, of its column, or of the whole matrix. Large values do not overflow.
 * - `axis` says which values share a sum.
 * - A may be a batch. It must have a real floating type, and no repeated entries.
 * Waits as spargel_reduce does. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_softmax(spargel_context *context, spargel_axis axis,
                                           spargel_matrix *A);

/* Finds the entries of A on one diagonal, for spargel_diagonal_run.
 * - `offset` selects the elements (i, i + offset). The diagonal may lie outside the matrix, and
 *   then has no elements.
 * - `plan` receives the new plan. Each run reads A's own values, so they may change freely.
 * Waits. */
SPARGEL_API spargel_status spargel_diagonal_plan(spargel_context *context, const spargel_matrix *A,
                                                 int64_t offset, spargel_plan **plan);

/* Copies the diagonal of `plan`, with zeros where the matrix has no entry.
 * - `diagonal` receives it. It is a vector of that length and of any type, and must not overlap the
 *   matrix's values.
 * Does not wait or allocate, and can be captured in a CUDA graph. Errors: SPARGEL_TYPE_MISMATCH if
 * the matrix is complex and the vector is real. */
SPARGEL_API spargel_status spargel_diagonal_run(spargel_plan *plan, spargel_dense *diagonal);

/* Does what spargel_reduce does for the dense object x. This gives the norms of vectors.
 * - `reduction`, `axis`, `result` and `options` are as for spargel_reduce.
 * Does not wait. Errors: as spargel_reduce. */
SPARGEL_API spargel_status spargel_dense_reduce(spargel_context *context,
                                                spargel_reduction reduction, spargel_axis axis,
                                                const spargel_dense *x, spargel_dense *result,
                                                const spargel_reduce_options *options);

/* Computes dot products: the sums of conj(x(i, j)) * y(i, j).
 * - x and y have the same shape, and any types and orders.
 * - `axis` and `result` are as for spargel_reduce. The result must not overlap x or y.
 * Does not wait. Errors: SPARGEL_TYPE_MISMATCH if x or y is complex and the result is real. */
SPARGEL_API spargel_status spargel_dot(spargel_context *context, spargel_axis axis,
                                       const spargel_dense *x, const spargel_dense *y,
                                       spargel_dense *result);

/* Computes y = alpha * x + beta * y. With beta = 0, the old values of y are never used.
 * - x and y have the same shape, and any types and orders. They may overlap. Stored coefficients
 *   may have any type.
 * Does not wait. Errors: SPARGEL_TYPE_MISMATCH if y is real and another operand is complex. */
SPARGEL_API spargel_status spargel_axpby(spargel_context *context, spargel_scalar alpha,
                                         const spargel_dense *x, spargel_scalar beta,
                                         spargel_dense *y);

/* ---- Products with vectors ----------------------------------------------------------------- */

/* The types of A, x and y may differ, within these rules. A and y are both real or both complex,
 * and must be complex if x is. The arithmetic is in double precision if any of the three is, and
 * otherwise in single. If y is i32, then A and x must be i8 or i32, and the arithmetic is exact,
 * modulo 2^32. With any other y, an i8 matrix allows only single precision. A vector whose type is
 * not that of the arithmetic costs an extra pass to convert it. */

typedef struct spargel_spmv_options {
  size_t size;
  spargel_op op;               /* the plan multiplies by op(A) */
  spargel_algorithm algorithm; /* default: chosen from the row lengths */
  spargel_type x_type;         /* default: the matrix's */
  spargel_type y_type;         /* default: x_type, or i32 if that is i8 */

  /* With SPARGEL_ALGORITHM_AUTO, the plan packs A if this many products would repay the cost. A
   * caller who sets this must call spargel_plan_update_values after changing A's values. */
  int64_t expected_products;
} spargel_spmv_options;

/* Computes y = alpha * op(A) * x + beta * y. With beta = 0, the old values of y are never used.
 * - x is a vector with an element for each column of op(A).
 * - y is a vector with an element for each row of op(A). It must not overlap x or A's values.
 * Does not wait if the rows of op(A) are stored as rows. Otherwise (for COO, transposed CSR or
 * untransposed CSC, for example) it may sort the pattern on each call, so repeat it by a plan.
 * Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_spmv(spargel_context *context, spargel_op op,
                                        spargel_scalar alpha, const spargel_matrix *A,
                                        const spargel_dense *x, spargel_scalar beta,
                                        spargel_dense *y);

/* Analyses the pattern of A for spargel_spmv_run.
 * - `options` gives the operation, the algorithm and the vectors' types. Unless it allows packing,
 *   the plan reads A's own values each time it runs, so they may change freely.
 * - `plan` receives the new plan.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH; SPARGEL_UNSUPPORTED for SPARGEL_ALGORITHM_PACKED with more
 * than 2^31 - 2^16 rows or columns. */
SPARGEL_API spargel_status spargel_spmv_plan(spargel_context *context, const spargel_matrix *A,
                                             const spargel_spmv_options *options,
                                             spargel_plan **plan);

/* Computes y = alpha * op(A) * x + beta * y, with the matrix and operation of `plan`.
 * - x and y are as for spargel_spmv, and must have the types that the plan was made for.
 * Does not wait or allocate, and can be captured in a CUDA graph. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_spmv_run(spargel_plan *plan, spargel_scalar alpha,
                                            const spargel_dense *x, spargel_scalar beta,
                                            spargel_dense *y);

/* ---- Products of matrices ------------------------------------------------------------------ */

/* The types in these products follow the rules for spargel_spmv. The operands may be batches: the
 * output has a matrix for each product, and each input has either as many or a single one that all
 * the products share. The output must not overlap an input, where an operand covers all the memory
 * from its first element to its last. */

typedef enum spargel_product_flag {
  SPARGEL_DENSE_TIMES_SPARSE = 1 << 8, /* SpMM computes op(B) * op(A), not op(A) * op(B) */
  /* A packed plan may turn A into dense tiles, or into one dense matrix if no tile is empty. A NaN
   * or an infinity in B then reaches every row of a tile that has an entry in its column. */
  SPARGEL_ALLOW_DENSE_TILES = 1 << 9,
  SPARGEL_ALLOW_TF32 = 1 << 10, /* tensor cores may round f32 inputs to 10 bits of fraction */
  /* The plan allocates no workspace. If it needs any, call spargel_plan_set_workspace before a
   * run. */
  SPARGEL_CALLERS_WORKSPACE = 1 << 11
} spargel_product_flag;

typedef struct spargel_spmm_options {
  size_t size;
  spargel_op op_A, op_B; /* what is applied to A and to B */
  /* AUTO          One of the next three, from A's structure.
   * LANE_GROUP    Each row of C is summed whole. THREAD_PER_ROW is the same.
   * BALANCED      The work is divided by entries, so long rows are split.
   * TILED         Many rows share the rows of B that they read: on tensor cores for BSR and
   *               Blocked-ELL with blocks of a multiple of 16, and otherwise in shared memory.
   * PACKED        As AUTO, but from a private copy of A wherever that is quicker.
   * TWO_OF_FOUR   From a compressed copy of op(A), which must pass spargel_check_two_of_four, on
   *               sparse tensor cores. A group with fewer than two entries is filled up with zeros,
   *               which pass on a NaN from B. For dense times sparse, it is op(A)'s transpose that
   *               must pass.
   * If the device, the types or A do not suit an algorithm, the plan chooses as for AUTO or PACKED.
   * With the last two, call spargel_plan_update_values whenever A's values have changed. */
  spargel_algorithm algorithm;
  uint64_t flags; /* a sum of spargel_product_flag */
} spargel_spmm_options;

/* Computes C = alpha * op(A) * op(B) + beta * C. With beta = 0, the old values of C are never used.
 * - A is sparse, in any format. B and C are dense, in either order, and have shapes that fit.
 * - `options` gives the operations and the algorithm.
 * It does not wait if op(A) is stored as CSR, unless PACKED or TWO_OF_FOUR is asked for. Otherwise
 * it analyses A on each call, and may wait for that. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_spmm(spargel_context *context, spargel_scalar alpha,
                                        const spargel_matrix *A, const spargel_dense *B,
                                        spargel_scalar beta, spargel_dense *C,
                                        const spargel_spmm_options *options);

/* Analyses the pattern of A for spargel_spmm_run.
 * - B and C stand for the operands of the runs. Only their shapes, types, orders and batch sizes
 *   are noted, and their values are not used.
 * - `options` is as for spargel_spmm, and `plan` receives the new plan.
 * Waits, except with SPARGEL_CALLERS_WORKSPACE where spargel_spmm would not. On a GPU it then takes
 * no device memory either. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_spmm_plan(spargel_context *context, const spargel_matrix *A,
                                             const spargel_dense *B, const spargel_dense *C,
                                             const spargel_spmm_options *options,
                                             spargel_plan **plan);

/* Computes C = alpha * op(A) * op(B) + beta * C, with the options of `plan`.
 * - A is the plan's matrix. Unless PACKED or TWO_OF_FOUR was asked for, it may also be another
 *   matrix with the same pattern, value type and value_stride. Only its values are read, so its
 *   pattern is not checked.
 * - B and C have the shapes, types, orders and batch sizes that the plan noted. Their addresses,
 *   leading dimensions and strides may differ from run to run.
 * Does not wait or allocate, and can be captured in a CUDA graph. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_spmm_run(spargel_plan *plan, spargel_scalar alpha,
                                            const spargel_matrix *A, const spargel_dense *B,
                                            spargel_scalar beta, spargel_dense *C);

typedef struct spargel_sddmm_options {
  size_t size;
  spargel_op op_A, op_B; /* what is applied to A and to B */
  uint64_t flags;        /* a sum of SPARGEL_ALLOW_TF32 and SPARGEL_CALLERS_WORKSPACE */
} spargel_sddmm_options;

/* Computes a dense product only at the entries that C stores:
 * C(i, j) = alpha * (op(A) * op(B))(i, j) + beta * C(i, j).
 * - A and B are dense, and have shapes that fit. A and C are both real or both complex.
 * - C is sparse, in any format. Each of its repeated entries receives the whole product, and its
 *   padding is left alone.
 * - `options` gives the operations.
 * It analyses C on each call, and may wait for that. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_sddmm(spargel_context *context, spargel_scalar alpha,
                                         const spargel_dense *A, const spargel_dense *B,
                                         spargel_scalar beta, spargel_matrix *C,
                                         const spargel_sddmm_options *options);

/* Analyses the pattern of C for spargel_sddmm_run.
 * - A and B stand for the operands of the runs. Only their shapes, types, orders and batch sizes
 *   are noted, and their values are not used.
 * - `options` is as for spargel_sddmm, and `plan` receives the new plan.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_sddmm_plan(spargel_context *context, const spargel_dense *A,
                                              const spargel_dense *B, const spargel_matrix *C,
                                              const spargel_sddmm_options *options,
                                              spargel_plan **plan);

/* Does what spargel_sddmm does with `alpha` and `beta`, with the options of `plan`.
 * - A and B have the shapes, types, orders and batch sizes that the plan noted, at any addresses.
 * - C is the plan's matrix, or another with the same pattern, value type and value_stride.
 * Does not wait or allocate, and can be captured in a CUDA graph. Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_sddmm_run(spargel_plan *plan, spargel_scalar alpha,
                                             const spargel_dense *A, const spargel_dense *B,
                                             spargel_scalar beta, spargel_matrix *C);

/* For 2:4 sparsity, each row is cut into groups of four columns, of which the last may be short. A
 * matrix is 2:4 sparse if no group has more than two entries. */

/* Makes a 2:4 sparse matrix from the dense object `source`. It keeps the two elements of largest
 * absolute value in each group, even if they are zeros. Of equal elements the first is kept, and a
 * NaN counts as larger than any number.
 * - `options` gives the form of the new matrix, and `result` receives it.
 * Waits. Errors: as spargel_convert. */
SPARGEL_API spargel_status spargel_prune_two_of_four(spargel_context *context,
                                                     const spargel_dense *source,
                                                     const spargel_convert_options *options,
                                                     spargel_matrix **result);

/* Finds out whether op(A) is 2:4 sparse. Stored zeros count as entries.
 * - `row` receives the first row that has more than two entries in a group, and `column` the first
 *   column of that group. Both receive -1 if there is no such row.
 * Waits. */
SPARGEL_API spargel_status spargel_check_two_of_four(spargel_context *context,
                                                     const spargel_matrix *A, spargel_op op,
                                                     int64_t *row, int64_t *column);

/* ---- Triangular solves --------------------------------------------------------------------- */

typedef enum spargel_trisolve_flag {
  SPARGEL_UPPER = 1 << 12,        /* use A's upper triangle, and not its lower one */
  SPARGEL_UNIT_DIAGONAL = 1 << 13 /* take the diagonal to be ones, whatever A stores there */
} spargel_trisolve_flag;

typedef struct spargel_trisolve_options {
  size_t size;
  spargel_op op; /* the solve is with op(T), where T is the triangle */
  /* The type of b and x, as for spargel_solve. Default: the narrowest that A allows. */
  spargel_type type;
  /* A sum of spargel_trisolve_flag and SPARGEL_UNCHECKED. With the latter, the diagonal is checked
   * only when the plan is made: updates do not wait, and a zero then gives infinities or NaNs. */
  uint64_t flags;
  /* How many right-hand sides are solved at once; each takes a vector of workspace. A run may still
   * have any number of them. Default: 1. */
  int64_t columns;
} spargel_trisolve_options;

/* Solves op(T) x = b for each column of b, where T is one triangle of A.
 * - A is square, in any format. Its entries outside the triangle are ignored.
 * - b and x have the same shape, and any order and leading dimension. They may be the same object,
 *   but must not overlap otherwise.
 * - `options` selects the triangle and the operation.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_ZERO_PIVOT; SPARGEL_CANCELLED, which may leave some
 * columns of x solved; SPARGEL_UNSUPPORTED for 2^31 - 2^16 rows or more. */
SPARGEL_API spargel_status spargel_trisolve(spargel_context *context, const spargel_matrix *A,
                                            const spargel_dense *b, spargel_dense *x,
                                            const spargel_trisolve_options *options);

/* Analyses a triangle of A for spargel_trisolve_run. The plan copies the triangle, so call
 * spargel_plan_update_values after changing A's values.
 * - `options` is as for spargel_trisolve, and `plan` receives the new plan.
 * Waits. Errors: as spargel_trisolve. */
SPARGEL_API spargel_status spargel_trisolve_plan(spargel_context *context, const spargel_matrix *A,
                                                 const spargel_trisolve_options *options,
                                                 spargel_plan **plan);

/* Solves op(T) x = b, with the triangle and operation of `plan`.
 * - b and x are as for spargel_trisolve, and must have the type that the plan was made for.
 * Does not wait or allocate, and can be captured in a CUDA graph.
 * Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_CANCELLED; SPARGEL_ZERO_PIVOT if the latest update found
 * one. */
SPARGEL_API spargel_status spargel_trisolve_run(spargel_plan *plan, const spargel_dense *b,
                                                spargel_dense *x);

/* Replaces the diagonal in the copy that a triangular plan holds, until the plan's next update.
 * - `plan` comes from spargel_trisolve_plan, and ignores this if it has SPARGEL_UNIT_DIAGONAL. Its
 *   matrix is not changed.
 * - `diagonal` is a vector of the plan's type, with an element for each row.
 * Does not allocate, and waits as spargel_plan_update_values does.
 * Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_ZERO_PIVOT. */
SPARGEL_API spargel_status spargel_trisolve_set_diagonal(spargel_plan *plan,
                                                         const spargel_dense *diagonal);

/* ---- Solvers ------------------------------------------------------------------------------- */

/* If the options name no method, preconditioner or limit, a solve takes the way that it predicts to
 * be quickest. It begins with a Krylov method, and may move on to multigrid or a factorization. The
 * predictions come from counts and never from a clock, so the same calls give the same bits. */

typedef enum spargel_method {
  /* The library chooses. It begins with LSMR if A is not square or there is damping, and otherwise
   * with GMRES if the caller gives a preconditioner. For a Hermitian A it takes CG if the diagonal
   * is positive, and MINRES if not or if CG finds A indefinite. It takes BiCGSTAB for all other
   * matrices, and in place of MINRES if the preconditioner may be indefinite. */
  SPARGEL_METHOD_AUTO = 0,
  SPARGEL_METHOD_CG = 1,       /* for a Hermitian positive definite A */
  SPARGEL_METHOD_BICGSTAB = 2, /* for any square A */
  SPARGEL_METHOD_GMRES = 3,    /* for any square A; the preconditioner may vary */
  SPARGEL_METHOD_MINRES = 4,   /* for a Hermitian A and a positive definite preconditioner */
  SPARGEL_METHOD_LSMR = 5,     /* for least squares of any shape; it takes no preconditioner */
  /* A factorization of the kind that suits A, for a matrix of any shape. An iteration is a step of
   * iterative refinement. It takes no other preconditioner. */
  SPARGEL_METHOD_DIRECT = 6
} spargel_method;

/* Returns the name of `method`, such as "auto" or "cg", by which the command and Python know it. It
 * returns NULL past the last method, so a loop from 0 visits them all. */
SPARGEL_API const char *spargel_method_name(spargel_method method);

typedef enum spargel_precond {
  /* The library chooses: the caller's own if there is one, and otherwise Jacobi if it can be used.
   * With SPARGEL_METHOD_AUTO and no limit, it may move on from Jacobi. */
  SPARGEL_PRECOND_AUTO = 0,
  SPARGEL_PRECOND_NONE = 1,         /* no preconditioner */
  SPARGEL_PRECOND_JACOBI = 2,       /* divides by the diagonal; for MINRES, by its magnitudes */
  SPARGEL_PRECOND_BLOCK_JACOBI = 3, /* the inverses of the blocks on the diagonal */
  SPARGEL_PRECOND_ILU0 = 4,         /* incomplete LU, on A's pattern and the diagonal */
  SPARGEL_PRECOND_IC0 = 5,          /* incomplete Cholesky, for a Hermitian A; see `shift` */
  SPARGEL_PRECOND_CHEBYSHEV = 6,    /* a polynomial in A, scaled by a matrix's diagonal */
  SPARGEL_PRECOND_CALLBACK = 7,     /* the options' `precondition` */
  /* The options' `factorization`; or else a complete one of A, as by spargel_factor_create, in the
   * type of the iterations. If it escalates, an update or a run may allocate device memory. */
  SPARGEL_PRECOND_DIRECT = 8,
  /* One cycle of algebraic multigrid, for matrices such as those of diffusion, elasticity and
   * graph Laplacians. See the options' `block_size` and `near_null`. A matrix that it does not suit
   * is refused with SPARGEL_INVALID_ARGUMENT or SPARGEL_ZERO_PIVOT, and the message says why. */
  SPARGEL_PRECOND_AMG = 9
} spargel_precond;

/* Returns the name of `precond`, such as "none" or "block-jacobi", by which the command and Python
 * know it. It returns NULL past the last preconditioner. "callback" is among the names, although
 * choosing it also takes a function. */
SPARGEL_API const char *spargel_precond_name(spargel_precond precond);

/* Asks the caller's linear map M for y = op(M) x. Work on x may still be queued on the context, so
 * the work on y must either be queued there too, or be finished before the callback returns. */
typedef struct spargel_request {
  size_t size;
  spargel_op op;            /* the operation to apply */
  spargel_context *context; /* the solver's context */
  const spargel_dense *x;   /* the input vector, valid only during the call */
  spargel_dense *y;         /* the output vector, valid only during the call */
} spargel_request;

/* The caller's own linear map, which runs on the calling thread. `data` is the pointer that was
 * given with it. It returns 0 once it has served `request`; anything else ends the solve with
 * SPARGEL_CALLBACK_FAILED. */
typedef int (*spargel_apply)(void *data, const spargel_request *request);

typedef enum spargel_factor_kind {
  /* The first of the others that suits A, where symmetry allows for rounding errors; or QR, if A
   * is nearly triangular in some order and LU would fill. */
  SPARGEL_FACTOR_AUTO = 0,
  SPARGEL_FACTOR_CHOLESKY = 1, /* for a Hermitian positive definite A */
  SPARGEL_FACTOR_LDL = 2,      /* for a Hermitian or complex symmetric A; it has 2 x 2 pivots too */
  SPARGEL_FACTOR_LU = 3,       /* for any square A */
  SPARGEL_FACTOR_QR = 4        /* for any A; solves are as by spargel_qr_solve */
} spargel_factor_kind;

/* How a phase of a solve ended. With the last three, it was passed over and never began. */
typedef enum spargel_phase_end {
  SPARGEL_PHASE_RUNNING = 0,    /* it has not ended; only a progress callback sees this */
  SPARGEL_PHASE_SOLVED = 1,     /* it met the tolerance */
  SPARGEL_PHASE_SLOW = 2,       /* it was predicted to take too long */
  SPARGEL_PHASE_FAILED = 3,     /* its `status` says how */
  SPARGEL_PHASE_UNSUITED = 4,   /* it does not suit A */
  SPARGEL_PHASE_TOO_COSTLY = 5, /* it would not repay its time */
  SPARGEL_PHASE_TOO_LARGE = 6   /* it does not fit in memory, or under the options' limit */
} spargel_phase_end;

/* Returns the name of `end`, such as "slow" or "too_costly", or NULL past the last one. */
SPARGEL_API const char *spargel_phase_end_name(spargel_phase_end end);

/* One way in which a solve was tried. */
typedef struct spargel_solve_phase {
  spargel_method method; /* never AUTO */
  /* SPARGEL_PRECOND_DIRECT with a Krylov method means the factors of other values. */
  spargel_precond precond;
  spargel_factor_kind kind; /* of the library's own factors; AUTO if there are none */
  spargel_phase_end end;    /* why it was left */
  spargel_status status;    /* that it ended with */
  int is_projected;         /* 1 if it solved for only that part of b which lies in A's range */
  int64_t iterations;       /* of this phase alone */
  /* For a phase that was slow: how many more it was predicted to need, which may be infinity. */
  double iterations_left;
  double relative_residual; /* the true one, of the best x at its end */
  /* By the clock, with its set-up. Columns that advance together count their time only once. */
  double seconds;
} spargel_solve_phase;

/* The report on one column of b. All norms are 2-norms. */
typedef struct spargel_solve_result {
  size_t size;
  spargel_status status;   /* SPARGEL_OK also while the column is being solved */
  spargel_method method;   /* the one that was used last; never AUTO */
  spargel_precond precond; /* likewise */
  /* The type that the iterations ran in. It is b's type, but single precision with
   * SPARGEL_MIXED_PRECISION or on a device that lacks SPARGEL_FEATURE_DOUBLE. On such a device, the
   * host keeps x and recomputes the residual. */
  spargel_type iteration_type;
  int64_t column;               /* which column of b this reports on, counted from 0 */
  int64_t iterations, restarts; /* the totals for this column */
  double residual;              /* |b - A x|, recomputed in double precision */
  double relative_residual;     /* residual / b_norm, or 0 if b is 0 */
  double b_norm;                /* |b| */
  double tolerance;             /* what `residual` had to meet */
  /* IC(0) factorized A + shift * diag(A), because a smaller shift left a bad pivot. */
  double shift;

  /* The remaining fields are for LSMR. With damping, here and in `residual`, A stands for A stacked
   * above damping * I, and b for b stacked above zeros. If A's rows differ much in size,
   * normal_residual leaves out the rows whose residual is below the rounding error of b. */
  double normal_residual; /* |A^H (b - A x)|, recomputed */
  double a_norm;          /* an estimate of A's 2-norm, from below */
  double condition;       /* the same for its condition number, after any column scaling */

  int64_t rank;                   /* A's numerical rank, if QR has counted it; otherwise -1 */
  spargel_solve_phase phases[12]; /* what was tried, in order; of more than 12, the last ones */
  int64_t phase_count;            /* how many of those are set */
} spargel_solve_result;

/* Tells in a sentence what a solve tried, for how long, and why it moved on.
 * - `result` is the solve's report.
 * - `text` receives a string, which is cut short if it needs more than `capacity` bytes.
 * Does not wait. */
SPARGEL_API spargel_status spargel_phases_describe(const spargel_solve_result *result, char *text,
                                                   int64_t capacity);

typedef enum spargel_solve_flag {
  SPARGEL_INITIAL_GUESS = 1 << 14, /* start from x; otherwise x is never read */
  /* Call `progress` after every iteration, even on a GPU, with the current iterate in x for it to
   * read. This is slow. x must not overlap b, and is changed even if the solve then fails. */
  SPARGEL_SHOW_ITERATES = 1 << 15,
  /* Iterate in single precision, and refine the solution to b's precision. This moves fewer bytes,
   * but takes more iterations and a copy of A's values, and fails if A is too ill-conditioned. It
   * cannot be combined with the options' `plan`. */
  SPARGEL_MIXED_PRECISION = 1 << 16,
  /* ILU(0) and IC(0) order the rows by colour, where rows of one colour are not coupled. An
   * iteration is then much quicker on a GPU, but more iterations are needed. */
  SPARGEL_MULTICOLOR = 1 << 17,
  /* Multigrid's cycle runs in the precision of the iterations, and not in single precision. It is
   * then slower, but linear to rounding, as another library's GMRES may need of
   * spargel_solver_precondition. The other preconditioners always are. */
  SPARGEL_FULL_PRECISION = 1 << 25
} spargel_solve_flag;

typedef struct spargel_solve_options {
  size_t size;
  spargel_method method;   /* default: the library's choice */
  spargel_precond precond; /* default: the library's choice */
  /* The type of b and x. The default is b's own in spargel_solve, the operator's for an operator,
   * and otherwise the narrowest that A allows. */
  spargel_type type;

  /* A system is solved when |b - A x| <= max(rtol * |b|, atol). The same must nearly hold with A's
   * rows equilibrated, so that large rows cannot hide errors in small ones. If both are 0, rtol is
   * 1e-8 in double precision and 1e-5 in single. */
  double rtol, atol;
  /* Giving this keeps the solve to its first way. Default: 10 * min(rows, cols) for each way, and
   * at least 10000. */
  int64_t max_iterations;
  uint64_t flags; /* a sum of spargel_solve_flag */

  /* An SpMV plan of A for the iterations, made on this context for SPARGEL_OP_NONE and b's type. By
   * default the solver makes its own, and packs it once it expects enough iterations to repay
   * that. */
  spargel_plan *plan;

  /* If not NULL, this is called on the calling thread after every iteration on a CPU, and after
   * every few on a GPU; and now and then while a run sets up another way. The residuals in `so_far`
   * are the method's own estimates. If it returns anything but 0, the solve ends with
   * SPARGEL_CANCELLED. */
  int (*progress)(void *progress_data, const spargel_solve_result *so_far);
  void *progress_data; /* passed to `progress` */
  /* The least time before each call of `progress`, in seconds, whichever column is being solved. */
  double progress_interval;

  /* NULL, or a host array. Element 0 receives the first residual, and element k the method's
   * estimate after k iterations, as far as there is room. */
  double *history;
  int64_t history_capacity; /* the number of elements in `history` */

  int64_t restart; /* GMRES's iterations between restarts, at most 1000; default: 30 */
  /* The size of block Jacobi's blocks, or for multigrid the unknowns at a node, which are adjacent.
   * It is at most 32. The default is A's own if that fits; or else 4 for block Jacobi, while
   * multigrid detects it. */
  int64_t block_size;
  int64_t degree; /* of Chebyshev, at most 100 and rounded up to even; default: 4 */

  /* The caller's preconditioner, or NULL. It is given SPARGEL_OP_NONE and vectors of the result's
   * iteration_type, and sets y to an approximation of A^-1 x. Only with GMRES may that
   * approximation differ from call to call. */
  spargel_apply precondition;
  void *precondition_data; /* passed to `precondition` */

  /* LSMR minimizes |b - A x|^2 + damping^2 |x|^2. It also counts a system as solved when
   * normal_residual <= normal_rtol * a_norm * residual, if the same nearly holds with A
   * equilibrated. The default of normal_rtol is rtol, or rtol's default if that is 0. LSMR scales
   * A's columns where that cannot change the solution. */
  double damping, normal_rtol;
  /* If this is set, LSMR scales no columns, and ends with SPARGEL_STAGNATION once its estimate of
   * the condition number reaches this. By default there is no limit. */
  double condition_limit;

  /* NULL, or the factors of a matrix near A, on the same device, to precondition with. The solver
   * keeps them alive, and never refactorizes them; the caller may do so between runs. A run uses
   * their context as well as its own. */
  spargel_factor *factorization;

  /* NULL, or for multigrid a column for each vector that A nearly takes to zero, such as the
   * rigid-body modes of elasticity. It has A's rows, and is read only during the set-up. */
  const spargel_dense *near_null;

  /* The most bytes on the device for the hierarchy or the factors that the library chooses.
   * Default: half of the device's memory, or all of it for SPARGEL_METHOD_DIRECT. */
  int64_t memory_limit;
  /* NULL, or options for the factors that the library chooses, which are read during the set-up.
   * Only their ordering, which applies to every kind, and their tolerance, max_refinements,
   * SPARGEL_QR_DISCARD_Q and SPARGEL_QR_NO_SCALING may be set. */
  const struct spargel_qr_options *qr_options;
} spargel_solve_options;

/* Solves A x = b, in the least-squares sense if A is not square.
 * - A is in any format. Its type is that of b, or a narrower one that is likewise real or complex.
 * - b is one vector, of type f32, f64, cf32 or cf64; spargel_solver_run takes several.
 * - x receives the solution, and has b's type. It may be the same object as b, but must not overlap
 *   b otherwise, nor A's values.
 * - `options` gives the method, the preconditioner and the tolerances.
 * - `result` is NULL, or receives the report.
 * SPARGEL_OK means that the true residual meets the tolerance; or, where least squares were sought,
 * that x is such a solution, whatever its residual. SPARGEL_SINGULAR means that a square system has
 * no solution, and that x is the shortest least-squares one. x and the report are set on success,
 * and with any status from SPARGEL_ITERATION_LIMIT on, unless the context's monitor cancelled the
 * set-up. Otherwise they are untouched, except as SPARGEL_SHOW_ITERATES says.
 * Waits. Errors: those statuses, SPARGEL_TYPE_MISMATCH, SPARGEL_ZERO_PIVOT and
 * SPARGEL_CALLBACK_FAILED. */
SPARGEL_API spargel_status spargel_solve(spargel_context *context, const spargel_matrix *A,
                                         const spargel_dense *b, spargel_dense *x,
                                         const spargel_solve_options *options,
                                         spargel_solve_result *result);

/* Does the part of spargel_solve that does not depend on b, such as building the preconditioner.
 * - A and `options` are as for spargel_solve. The options' history array and callback data must
 *   outlive the solver.
 * - `solver` receives the new solver.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_ZERO_PIVOT, SPARGEL_CALLBACK_FAILED,
 * SPARGEL_NOT_FINITE. */
SPARGEL_API spargel_status spargel_solver_create(spargel_context *context, const spargel_matrix *A,
                                                 const spargel_solve_options *options,
                                                 spargel_solver **solver);

/* A matrix that is known only by its products. */
typedef struct spargel_operator {
  size_t size;
  int64_t rows, cols; /* its shape */
  spargel_type type;  /* the type of its vectors: f32, f64 (the default), cf32 or cf64 */
  uint64_t symmetry;  /* a sum of spargel_symmetry, for the choice of method */
  /* Computes the products. Only LSMR asks it for SPARGEL_OP_CONJUGATE_TRANSPOSE as well as
   * SPARGEL_OP_NONE. */
  spargel_apply apply;
  void *data; /* passed to `apply` */
} spargel_operator;

/* Makes a solver for the operator A, as spargel_solver_create does for a matrix. The true residual
 * is only as precise as the operator. To estimate the sizes of the rows, the set-up and each update
 * ask for 2 to 16 products with random vectors; LSMR asks for as many again for the columns.
 * - `options` may choose no preconditioner, Chebyshev or the caller's own. It may not ask for mixed
 *   precision or give a plan.
 * - `solver` receives the new solver.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_CALLBACK_FAILED. */
SPARGEL_API spargel_status spargel_solver_from_operator(spargel_context *context,
                                                        const spargel_operator *A,
                                                        const spargel_solve_options *options,
                                                        spargel_solver **solver);

/* Solves A x = b with `solver`, for each column of b. With multigrid, several columns advance
 * together, and their calls of `progress` interleave; otherwise the columns are solved in turn.
 * - b and x have the solver's type, the same number of columns, and any order and leading
 *   dimension. They may overlap as for spargel_solve.
 * - `options` changes this run only. It may set other tolerances, limits, progress or history
 *   (which ends up as the last column's), and may add SPARGEL_INITIAL_GUESS or
 *   SPARGEL_SHOW_ITERATES but no other flag. A field that is zero keeps its value from creation,
 *   except that rtol and atol are replaced as a pair. The remaining fields must be zero or as they
 *   were at creation.
 * - `results` is NULL, or is an array that receives a report for each column. Its first element
 *   must have `size` set. If a column is left without an iterate, its report has only `status` and
 *   `column`.
 * An error or SPARGEL_CANCELLED ends the run, and becomes the status of the remaining columns.
 * Otherwise every column is tried, and the status returned is that of the first that was not
 * solved. A run allocates no device memory, except one vector at the first use of
 * SPARGEL_SHOW_ITERATES, and with multigrid the vectors of several columns when it first gets that
 * many. But where the library chooses the way, a run allocates if it changes to another, or if it
 * solves by QR or finds that there is no solution. The solver keeps the way that won, and may
 * change to one whose set-up the runs will repay. Its own callbacks must not use it. Waits. Errors:
 * as spargel_solve. */
SPARGEL_API spargel_status spargel_solver_run(spargel_solver *solver, const spargel_dense *b,
                                              spargel_dense *x,
                                              const spargel_solve_options *options,
                                              spargel_solve_result *results);

/* Brings `solver` up to date, and must follow every change of A's values or of the operator. It
 * rebuilds the preconditioner and updates the options' plan, without a new analysis, and
 * reconsiders an automatic choice of CG, MINRES or Jacobi. It allocates device memory only when the
 * values first need scaling, or change the precision or the smoother of multigrid's cycle. Factors
 * that the library chose are computed again by a later run, once that is quicker than iterating
 * with the old ones. After a failure, runs are refused until an update succeeds. Waits. Errors:
 * SPARGEL_ZERO_PIVOT, SPARGEL_NOT_FINITE, SPARGEL_CALLBACK_FAILED. */
SPARGEL_API spargel_status spargel_solver_update_values(spargel_solver *solver);

/* Applies the solver's preconditioner, so that another library's iterations can use it: x becomes
 * an approximation of A^-1 b, or b itself if there is no preconditioner.
 * - `solver` is for a square A. The preconditioner works in the type of its iterations.
 * - b and x are as for spargel_solver_run.
 * May wait. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_CALLBACK_FAILED. */
SPARGEL_API spargel_status spargel_solver_precondition(spargel_solver *solver,
                                                       const spargel_dense *b, spargel_dense *x);

/* Describes a multigrid hierarchy, and one of its levels. */
typedef struct spargel_multigrid_info {
  size_t size;
  int64_t levels;             /* their number; level 0 is A, and the last is solved directly */
  int64_t block_size;         /* the unknowns at a node of A, as given or detected */
  int64_t near_null_vectors;  /* that the interpolation preserves */
  int64_t bytes;              /* of device memory, for the hierarchy and its cycle, without A */
  double operator_complexity; /* the entries of all levels' matrices, divided by those of A */
  double grid_complexity;     /* the same for their rows */
  int64_t rows, entries;      /* of the level's matrix */
  int64_t transfer_entries;   /* of the interpolation from the next level, or 0 for the last */
  spargel_type type;          /* in which the level is stored and smoothed */
  int sweeps; /* the smoother's products before the next level, and again after it */
} spargel_multigrid_info;

/* Describes the multigrid preconditioner of `solver`, which must have one.
 * - `level` is from 0 to one less than the number of levels.
 * - `info` receives the description.
 * Does not wait. */
SPARGEL_API spargel_status spargel_solver_multigrid_info(const spargel_solver *solver,
                                                         int64_t level,
                                                         spargel_multigrid_info *info);

/* Computes the rigid-body modes of a mesh, for the `near_null` of a solver for elasticity.
 * - `coordinates` has a row for each node, and 2 or 3 columns, in f32 or f64.
 * - `modes` receives a new matrix of that type, with a row for each coordinate of each node in
 *   turn. Its 3 or 6 columns are the translations, and then the rotations about the centroid.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_NOT_FINITE. */
SPARGEL_API spargel_status spargel_rigid_body_modes(spargel_context *context,
                                                    const spargel_dense *coordinates,
                                                    spargel_dense **modes);

/* Frees `solver`. If the options gave a plan, the caller's handle to it stays valid. May wait. */
SPARGEL_API void spargel_solver_destroy(spargel_solver *solver);

/* ---- Orderings ----------------------------------------------------------------------------- */

/* How rows and columns are ordered to keep factors sparse. A factorization then rearranges the
 * order in a way that adds no entries to them. */
typedef enum spargel_ordering {
  /* Minimum degree or DISSECTION, whichever is predicted to cost less on the context's device. */
  SPARGEL_ORDERING_AUTO = 0,
  SPARGEL_ORDERING_COLAMD = 1,     /* column approximate minimum degree */
  SPARGEL_ORDERING_METIS = 2,      /* nested dissection by METIS, on one thread */
  SPARGEL_ORDERING_NATURAL = 3,    /* the columns' own order */
  SPARGEL_ORDERING_GIVEN = 4,      /* the options' `permutation` */
  SPARGEL_ORDERING_AMD = 5,        /* approximate minimum degree */
  SPARGEL_ORDERING_DISSECTION = 6, /* the library's own nested dissection, which is parallel */
  SPARGEL_ORDERING_RCM = 7         /* reverse Cuthill-McKee, which gives a narrow band */
} spargel_ordering;

/* Returns the name of `ordering`, such as "auto" or "colamd", or NULL past the last ordering.
 * "given" is among the names, although choosing it also takes a permutation. */
SPARGEL_API const char *spargel_ordering_name(spargel_ordering ordering);

typedef enum spargel_ordering_flag {
  /* Order the columns alone, by the pattern of A^H A, as suits QR or LU with partial pivoting. This
   * is implied if A is not square, and by SPARGEL_ORDERING_COLAMD. Otherwise the rows and columns
   * are ordered alike, by the pattern of A + A^T. */
  SPARGEL_COLUMNS_ALONE = 1 << 0
} spargel_ordering_flag;

typedef struct spargel_ordering_options {
  size_t size;
  spargel_ordering ordering; /* with a `permutation`, AUTO means GIVEN */
  /* NULL, or a host array that lists each column once, counted from 0, to be judged as it is. */
  const int64_t *permutation;
  uint64_t flags; /* spargel_ordering_flag */
} spargel_ordering_options;

/* Describes the pattern that was ordered, in its new order. */
typedef struct spargel_ordering_info {
  size_t size;
  spargel_ordering ordering; /* the one that was used; never AUTO */
  int by_columns;            /* 1 if the pattern is that of A^H A, and 0 if it is that of A + A^T */
  int64_t bandwidth;         /* the greatest distance of an entry from the diagonal */
  int64_t entries;           /* of its Cholesky factor, with the diagonal, if nothing cancels */
  double flops;              /* for that factor: the sum of the squares of its columns' lengths */
} spargel_ordering_info;

/* Orders the columns of A from its pattern, in which stored zeros count, mostly on the host.
 * - A is in any format. It may be a batch whose items share one pattern.
 * - `options` chooses the ordering, and the pattern that is ordered.
 * - `permutation` is a host array with an element for each column. It receives the columns in their
 *   new order, counted from 0.
 * - `info` is NULL, or receives the cost of that order.
 * Waits. Errors: SPARGEL_CANCELLED; SPARGEL_UNSUPPORTED for 2^31 - 2^16 or more rows, columns or
 * entries. */
SPARGEL_API spargel_status spargel_find_ordering(spargel_context *context, const spargel_matrix *A,
                                                 const spargel_ordering_options *options,
                                                 int64_t *permutation, spargel_ordering_info *info);

/* ---- QR factorization ---------------------------------------------------------------------- */

/* The factorization is B P = Q R. B is A, or is A^H if A has fewer rows than columns. P permutes
 * the columns, Q is square and unitary, and R is upper trapezoidal, with as many rows as B's
 * rank. */

typedef enum spargel_qr_flag {
  /* Keep R alone, which saves memory. Solves then use R^H R and refinement, and may stagnate if A
   * is very ill-conditioned. */
  SPARGEL_QR_DISCARD_Q = 1 << 18,
  /* If many x minimize the residual, return a basic solution, which is zero at the dependent
   * columns, in place of the one of least norm. B is then A whatever its shape. Solves with a
   * transpose still return the solution of least norm. */
  SPARGEL_QR_BASIC = 1 << 19,
  /* Do not equilibrate. The tolerance is then relative to the largest norm of a column of B. */
  SPARGEL_QR_NO_SCALING = 1 << 20
} spargel_qr_flag;

typedef struct spargel_qr_options {
  size_t size;
  /* The type of b and x, as for spargel_solve. Default: the narrowest that A allows. */
  spargel_type type;
  spargel_ordering ordering; /* with a `permutation`, AUTO means GIVEN */
  /* NULL, or a host array that lists each column of B once, counted from 0. */
  const int64_t *permutation;

  /* A sum of spargel_qr_flag and SPARGEL_MIXED_PRECISION. The latter factorizes in single precision
   * and refines the solutions to `type`; a device that lacks SPARGEL_FEATURE_DOUBLE always tries
   * that. If single precision cannot give the rank or the solutions, the factors are computed in
   * double after all. */
  uint64_t flags;

  /* The tolerance for the rank, which must be below 1/2. Each column is scaled to a norm from 1/2
   * to 1, and is dependent if its part orthogonal to the independent columns has at most this norm.
   * With a negative tolerance, a column is dependent only if its part orthogonal to the earlier
   * columns is exactly zero. By default the library finds a tolerance that drops the singular
   * values within a few eps of zero, and keeps the others. */
  double tolerance;
  int64_t max_refinements; /* the most steps of refinement; default: 30; none if negative */
  int64_t memory_limit;    /* in bytes on the device; default: all that it has */

  /* Solves minimize |b - op(A) x|^2 + damping^2 |x|^2. If it is not 0, B has damping * I stacked
   * below it, and the residuals in a result include the damping, as those of LSMR do. */
  double damping;
} spargel_qr_options;

typedef struct spargel_qr_info {
  size_t size;
  int64_t rows, cols;        /* of B */
  int adjoint;               /* 1 if B is A^H */
  int rows_scaled;           /* 1 if B's rows were scaled too: see spargel_qr_row_scale */
  spargel_ordering ordering; /* the one that was used; never AUTO */
  spargel_type factor_type;  /* the value type of the factors */
  /* The number of singleton columns, whose rows of R need no arithmetic; and the number of frontal
   * matrices. */
  int64_t singletons, fronts;

  /* The entries, flops and peak_bytes are predicted by the analysis until there are factors, and
   * are then the actual figures. */
  int64_t r_entries, q_entries; /* explicit zeros included; Q is kept as Householder vectors */
  double flops;                 /* real operations in one factorization */
  int64_t peak_bytes;           /* the most device memory in use, not counting A */

  int64_t rank;     /* the numerical rank; -1 while there are no factors */
  double tolerance; /* the tolerance for the rank that was used */

  /* Where the factors are: on the context's back end, or on the CPU if they need a precision that
   * the device lacks. */
  spargel_backend factor_backend;
  int rank_in_doubt; /* 1 if no tolerance separates the dependent columns from the others */

  /* The rows of B that were split off because they would fill R. The entries and flops are those of
   * the other rows. Solves need no more; but the first call for Q, R or P factorizes B whole, and
   * can return SPARGEL_OUT_OF_MEMORY. */
  int64_t dense_rows;
} spargel_qr_info;

/* The report on one column of b. Norms are 2-norms in double precision, and r is b - op(A) x. */
typedef struct spargel_qr_result {
  size_t size;
  spargel_status status;              /* SPARGEL_OK or SPARGEL_STAGNATION */
  int64_t refinements;                /* the steps of iterative refinement that were taken */
  double residual, relative_residual; /* |r|; and |r| / |b|, or 0 if b is 0 */
  double normal_residual;             /* |op(A)^H r| */
  double a_norm; /* the largest norm of a row or column, which is at most A's 2-norm */
  double b_norm; /* |b| */
  /* |r| / (a_norm |x| + b_norm). If the rank is less than the number of equations, normal_residual
   * / a_norm takes the place of |r|. */
  double backward_error;
} spargel_qr_result;

/* Orders and analyses A on the host, in preparation for spargel_qr_factorize.
 * - A is in any format and of any shape. The factorization keeps it alive.
 * - `options` applies to the analysis, and to every later factorization and solve.
 * - `qr` receives the new object, which has no factors yet.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_NOT_FINITE; SPARGEL_UNSUPPORTED for 2^31 - 2^16 or
 * more rows, columns or entries. */
SPARGEL_API spargel_status spargel_qr_analyze(spargel_context *context, const spargel_matrix *A,
                                              const spargel_qr_options *options, spargel_qr **qr);

/* Computes the factors of `qr` from the values that A has now; call it again after they change. If
 * the predicted peak of memory does not fit, it returns SPARGEL_OUT_OF_MEMORY before any work, with
 * the size in the message. After a failure there are no factors.
 * Waits. Errors: SPARGEL_NOT_FINITE. */
SPARGEL_API spargel_status spargel_qr_factorize(spargel_qr *qr);

/* Calls spargel_qr_analyze with A and `options`, and then spargel_qr_factorize. `qr` receives the
 * factorization.
 * Waits. Errors: as those two. */
SPARGEL_API spargel_status spargel_qr_create(spargel_context *context, const spargel_matrix *A,
                                             const spargel_qr_options *options, spargel_qr **qr);

/* Fills in `info` with the sizes and cost of `qr`, and with its rank once it has factors. Does not
 * wait. */
SPARGEL_API spargel_status spargel_qr_describe(const spargel_qr *qr, spargel_qr_info *info);

/* Minimizes |b - op(A) x| for each column of b, and refines x. If many x do that, it returns the
 * one of least norm, unless SPARGEL_QR_BASIC says otherwise. If there are many dependent columns,
 * the first solve may make a second factorization, which is kept for later solves.
 * - `qr` must have factors.
 * - b has a row for each row of op(A), and x for each column. They are otherwise as for
 *   spargel_solver_run.
 * - `results` is NULL, or is an array that receives a report for each column. Its first element
 *   must have `size` set.
 * SPARGEL_STAGNATION means that x and the reports are set, but x failed the check that the message
 * names. Either its backward error is above 1e-10 in double precision or 1e-4 in single, and above
 * what a given tolerance explains; or its residual is not the least possible, to within 1% of
 * itself or a small share of |b|; or A is too badly scaled, or its rank too unclear, for x to be
 * trusted. Waits. Errors: SPARGEL_STAGNATION, SPARGEL_TYPE_MISMATCH; SPARGEL_NOT_FINITE, with x
 * untouched. */
SPARGEL_API spargel_status spargel_qr_solve(spargel_qr *qr, spargel_op op, const spargel_dense *b,
                                            spargel_dense *x, spargel_qr_result *results);

/* Computes x = op(Q) b, to the precision of the factors.
 * - `qr` must have factors, and must not have been made with SPARGEL_QR_DISCARD_Q.
 * - b and x each have a row for each row of B, and are otherwise as for spargel_qr_solve.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_NOT_FINITE. */
SPARGEL_API spargel_status spargel_qr_apply_q(spargel_qr *qr, spargel_op op, const spargel_dense *b,
                                              spargel_dense *x);

/* Copies the factor R out of `qr`, which must have factors. The copy is assembled on the host.
 * - `R` receives a new matrix in sorted CSR, with the type of b and x and no stored zeros.
 * Waits. */
SPARGEL_API spargel_status spargel_qr_r(const spargel_qr *qr, spargel_matrix **R);

/* Gives the column permutation P of `qr`, which must have factors.
 * - `permutation` is a host array with an element for each column of B. Column k of B P is column
 *   permutation[k] of B, and the dependent columns come last.
 * Waits, if dense rows were split off. */
SPARGEL_API spargel_status spargel_qr_permutation(const spargel_qr *qr, int64_t *permutation);

/* Gives the row scaling of `qr`, which must have factors.
 * - `scale` is a host array with an element for each row of B. It receives the numbers for which
 *   diag(scale) B P = Q R. They are all 1, unless equilibrating B's rows gives it a higher rank.
 * Does not wait. */
SPARGEL_API spargel_status spargel_qr_row_scale(const spargel_qr *qr, double *scale);

/* Frees `qr`, with its analysis and its factors. May wait. */
SPARGEL_API void spargel_qr_destroy(spargel_qr *qr);

/* ---- Direct solvers ------------------------------------------------------------------------ */

/* A spargel_factor factorizes any matrix, in the way that suits it. Every solve is refined and
 * checked. If the factors prove too inaccurate, the factorization escalates by itself: to stronger
 * pivoting, then to double precision, and last to QR. It keeps the new factors, and reports them.
 *
 * A may be a batch of square matrices that share one pattern. Each of them is an `item`, counted
 * from 0; a single matrix is item 0. The items share the first one's pivots, and an item for which
 * those fail escalates alone. */

/* Returns the name of `kind`, such as "auto" or "cholesky", or NULL past the last kind. */
SPARGEL_API const char *spargel_factor_kind_name(spargel_factor_kind kind);

/* How the pivots are chosen, from the quickest way to the most stable. */
typedef enum spargel_pivoting {
  SPARGEL_PIVOTING_AUTO = 0,     /* the first of the others that proves good enough */
  SPARGEL_PIVOTING_DIAGONAL = 1, /* A's own diagonal */
  SPARGEL_PIVOTING_MATCHING = 2, /* large entries, which a weighted matching finds */
  /* By threshold pivoting with delayed pivots. This takes an elimination on the host, whose order
   * the device then follows in every refactorization. */
  SPARGEL_PIVOTING_THRESHOLD = 3,
  /* The same with a threshold of 0.5, against the row of the pivot as well as its column. */
  SPARGEL_PIVOTING_STRICT = 4
} spargel_pivoting;

/* Returns the name of `pivoting`, such as "auto" or "matching", or NULL past the last one. */
SPARGEL_API const char *spargel_pivoting_name(spargel_pivoting pivoting);

typedef struct spargel_factor_options {
  size_t size;
  /* The type of b and x, as for spargel_solve. Default: the narrowest that A allows. */
  spargel_type type;
  spargel_factor_kind kind; /* default: the library's choice */
  /* The ordering of A + A^T, or for QR of the columns. With a `permutation`, AUTO means GIVEN. */
  spargel_ordering ordering;
  spargel_pivoting pivoting; /* the way to begin with; the factorization may still escalate */
  /* NULL, or a host array that lists each column once, counted from 0. For QR those are the columns
   * of B, as in spargel_qr_options. */
  const int64_t *permutation;
  /* 0 or SPARGEL_MIXED_PRECISION, which factorizes in single precision and refines the solutions to
   * `type`. A device that lacks SPARGEL_FEATURE_DOUBLE always begins so. */
  uint64_t flags;
  /* The most steps of refinement, with GMRES's, for one set of factors. Default: 60; none if
   * negative. Solves are checked in any case. */
  int64_t max_refinements;
  int64_t memory_limit; /* in bytes on the device; default: all that it has */
} spargel_factor_options;

/* Describes the factors of one item. Until there are factors, it holds the analysis' predictions.
 */
typedef struct spargel_factor_info {
  size_t size;
  int64_t rows, cols, batch; /* A's shape, and its number of items */
  /* Never AUTO. Unless LDL was asked for, a Hermitian A has CHOLESKY if all its pivots are positive
   * and 1 x 1. */
  spargel_factor_kind kind;
  spargel_ordering ordering; /* the one that was used; never AUTO */
  spargel_pivoting pivoting; /* the way that was used; AUTO only for QR */
  spargel_type factor_type;  /* the value type of the factors */
  /* Where the factors are: on the context's back end, or on the CPU if they need a precision that
   * the device lacks. */
  spargel_backend factor_backend;
  /* 1 if a square A has been found singular: exactly, or to within the rounding of its entries. A
   * factorization looks for that, and so does every solve; a refactorization only sees tiny
   * pivots. */
  int singular;
  int64_t rank; /* the numerical rank; -1 without factors, or if it is short and not yet counted */

  int64_t perturbed_pivots; /* tiny ones that were replaced, which refinement makes up for */
  int64_t delayed_pivots;   /* those that threshold pivoting moved to a later front */
  int64_t pivot_pairs;      /* the number of 2 x 2 pivots */
  /* How often the factors have been replaced with stronger ones since spargel_factor_factorize. */
  int64_t escalations;
  double growth; /* the largest multiplier in the factors of the scaled A; 0 for QR */

  int64_t fronts; /* the number of frontal matrices */
  /* The entries of L with its diagonal, and for LU those of U above its diagonal too; for QR, those
   * of R. The second figure adds the zeros that fronts hold, and for QR the entries of Q. */
  int64_t entries, stored_entries;
  double flops;       /* real operations in one factorization of the item */
  int64_t peak_bytes; /* the most device memory in use for all the items, not counting A */
} spargel_factor_info;

/* The report on one column of b. Norms are 2-norms in double precision, and r is b - op(A) x. */
typedef struct spargel_factor_result {
  size_t size;
  spargel_status status;              /* SPARGEL_OK, SPARGEL_SINGULAR or SPARGEL_STAGNATION */
  spargel_factor_kind kind;           /* of the factors that gave x */
  int64_t refinements;                /* the steps of refinement with them, GMRES's included */
  double residual, relative_residual; /* |r|; and |r| / |b|, or 0 if b is 0 */
  double b_norm;                      /* |b| */
  /* |r| / (|x| + |b|) in 1-norms, with A's rows scaled to a norm of 1. It is the larger of two
   * such figures, with A's columns equilibrated and not. For QR it is as in spargel_qr_result. */
  double backward_error;
} spargel_factor_result;

/* Chooses the kind and the pivots from the values that A has now, and orders and analyses A, all on
 * the host. spargel_factor_describe then predicts the cost of the factors.
 * - A is in any format, and may be a batch. The factorization keeps it alive.
 * - `options` applies to the analysis, and to every later factorization and solve.
 * - `factor` receives the new object, which has no factors yet.
 * Waits. Errors: SPARGEL_TYPE_MISMATCH, SPARGEL_NOT_FINITE; SPARGEL_INVALID_ARGUMENT if A lacks the
 * shape or the symmetry that options->kind needs; SPARGEL_UNSUPPORTED for 2^31 - 2^16 or more rows,
 * columns or entries. */
SPARGEL_API spargel_status spargel_factor_analyze(spargel_context *context, const spargel_matrix *A,
                                                  const spargel_factor_options *options,
                                                  spargel_factor **factor);

/* Computes the factors of `factor` from the values that A has now, with the kind and the pivots
 * chosen afresh for them. The ordering is kept unless those change. If the predicted peak of memory
 * does not fit, it returns SPARGEL_OUT_OF_MEMORY before any work, with the size in the message. A
 * singular A is no error: spargel_factor_describe reports it. After a failure there are no factors.
 * Waits. Errors: as spargel_factor_analyze; SPARGEL_NOT_POSITIVE_DEFINITE if options->kind is
 * SPARGEL_FACTOR_CHOLESKY and A is not. */
SPARGEL_API spargel_status spargel_factor_factorize(spargel_factor *factor);

/* Computes the factors of `factor` from the values that A has now, with the pivots that it already
 * has. This is the quick way to follow a change of the values, and it waits only once, at its end.
 * If those pivots have become bad, or A has lost its symmetry, or there are no factors, it does
 * what spargel_factor_factorize does. Waits. Errors: as spargel_factor_factorize. */
SPARGEL_API spargel_status spargel_factor_refactorize(spargel_factor *factor);

/* Calls spargel_factor_analyze with A and `options`, and then spargel_factor_factorize. `factor`
 * receives the factorization.
 * Waits. Errors: as those two. */
SPARGEL_API spargel_status spargel_factor_create(spargel_context *context, const spargel_matrix *A,
                                                 const spargel_factor_options *options,
                                                 spargel_factor **factor);

/* Fills in `info` for the matrix number `item` of `factor`. Does not wait. */
SPARGEL_API spargel_status spargel_factor_describe(const spargel_factor *factor, int64_t item,
                                                   spargel_factor_info *info);

/* Solves op(A) x = b for each column of b, refines x to working accuracy, and checks it. A has the
 * values that were last factorized, whatever has become of them since.
 * - `factor` must have factors, which this may replace with stronger ones.
 * - b has a row for each row of op(A), and x for each column. They are otherwise as for
 *   spargel_solver_run. If A is a batch, x is a batch of that size, and b is one too or is shared.
 * - `results` is NULL, or is an array that receives a report for each column, item after item. Its
 *   first element must have `size` set.
 * Every column is tried, and the status is that of the first that was not solved. x and the reports
 * are set with these two statuses as well:
 * - SPARGEL_SINGULAR means that A is singular, and that options->kind is not SPARGEL_FACTOR_QR. x
 * is then the least-squares solution of least norm, by QR. If QR does not fit in memory, the report
 *   has another kind, and x is the best that refinement found.
 * - SPARGEL_STAGNATION means that no factors within the memory limit gave an x that passes the
 *   check. With the rows equilibrated, its backward error must be at most 1e-10 in double precision
 *   or 1e-4 in single, and its residual at most 1% of b. A larger residual passes only if A is well
 *   conditioned once it is scaled, and each row's residual is down to rounding errors.
 *
 * Waits. Errors: those two, SPARGEL_TYPE_MISMATCH; SPARGEL_NOT_FINITE, with x untouched. */
SPARGEL_API spargel_status spargel_factor_solve(spargel_factor *factor, spargel_op op,
                                                const spargel_dense *b, spargel_dense *x,
                                                spargel_factor_result *results);

/* Does only the two triangular substitutions of a solve, with no refinement and no check. So x may
 * be far from the solution, and nothing says so. This is for callers that refine x themselves.
 * - `factor`, `op`, b and x are as for spargel_factor_solve.
 * It does not wait, and allocates device memory only when it gets more columns than before. That
 * does not hold for QR, nor for factors on the host or of an item that has escalated alone.
 * Errors: SPARGEL_TYPE_MISMATCH. */
SPARGEL_API spargel_status spargel_factor_substitute(spargel_factor *factor, spargel_op op,
                                                     const spargel_dense *b, spargel_dense *x);

/* Counts the eigenvalues of the Hermitian matrix number `item` of `factor`, which must have
 * factors. If their pivots are too inaccurate to tell, it escalates first.
 * - `positive`, `negative` and `zero` receive the counts. An eigenvalue is zero if rounding A's
 *   entries could make it so.
 * Waits. Errors: SPARGEL_INVALID_ARGUMENT if the matrix is not Hermitian, or if options->kind is
 * SPARGEL_FACTOR_LU or SPARGEL_FACTOR_QR. */
SPARGEL_API spargel_status spargel_factor_inertia(spargel_factor *factor, int64_t item,
                                                  int64_t *positive, int64_t *negative,
                                                  int64_t *zero);

/* A determinant, as (sign_re + i sign_im) * exp(log_magnitude). */
typedef struct spargel_determinant {
  size_t size;
  double sign_re, sign_im; /* a number of size 1, or 0 for a singular matrix */
  double log_magnitude;    /* the natural logarithm; minus infinity for a singular matrix */
} spargel_determinant;

/* Fills in `determinant` for the square matrix number `item` of `factor`, which must have factors.
 * If their pivots are too inaccurate, it escalates first.
 * Waits. Errors: SPARGEL_INVALID_ARGUMENT if options->kind is SPARGEL_FACTOR_QR. */
SPARGEL_API spargel_status spargel_factor_determinant(spargel_factor *factor, int64_t item,
                                                      spargel_determinant *determinant);

/* Copies out the factors of the matrix number `item` of `factor`, which must have factors. The
 * matrix whose entry (i, j) is A's entry (rows[i], columns[j]) is L D U. If pivots were perturbed
 * or have grown, it escalates first. The copies are assembled on the host.
 * - `rows` and `columns` are NULL, or host arrays with an element for each row of A.
 * - L, D and U are each NULL, or receive a new matrix in sorted CSR, with the type of b and x. L is
 *   lower triangular and U is upper triangular, and both have ones on the diagonal. D is diagonal,
 *   but for the 2 x 2 pivots of LDL. For Cholesky and LDL, `rows` equals `columns`, and U is L^H,
 * or L^T if A is complex symmetric. Waits. Errors: SPARGEL_INVALID_ARGUMENT if options->kind is
 * SPARGEL_FACTOR_QR or A is not square; for those, see spargel_qr_r. */
SPARGEL_API spargel_status spargel_factor_export(spargel_factor *factor, int64_t item,
                                                 int64_t *rows, int64_t *columns,
                                                 spargel_matrix **L, spargel_matrix **D,
                                                 spargel_matrix **U);

/* Releases `factor`. It is freed once no solver uses it. May wait. */
SPARGEL_API void spargel_factor_destroy(spargel_factor *factor);

/* ---- Eigenvalues and singular values ------------------------------------------------------- */

/* The problem A x = lambda B x. A and B are each a matrix in any format, or an operator; give at
 * most one form of each. Without B, it is the identity. The problem is Hermitian if both are, but
 * for rounding errors; an operator declares that in its `symmetry`. B must be Hermitian and
 * positive definite. It may be semidefinite if the smallest values are wanted, or those near a
 * shift. */
typedef struct spargel_eigenproblem {
  size_t size;
  const spargel_matrix *A, *B;                     /* or NULL */
  const spargel_operator *A_operator, *B_operator; /* or NULL */
  /* NULL, or the caller's own (A - shift B)^-1 if there is a transform, and B^-1 if there is none.
   * By default matrices are factorized, and operators are inverted by iterative solves. */
  const spargel_operator *inverse;
} spargel_eigenproblem;

/* Which eigenvalues are wanted. With a transform, this applies to the transformed values. */
typedef enum spargel_which {
  SPARGEL_LARGEST_MAGNITUDE = 0,  /* the farthest from 0 */
  SPARGEL_SMALLEST_MAGNITUDE = 1, /* the nearest to 0 */
  SPARGEL_LARGEST_REAL = 2,       /* for a Hermitian problem, the upper end of the spectrum */
  SPARGEL_SMALLEST_REAL = 3,      /* and the lower end */
  /* These two are not for a Hermitian problem. A real problem's values come in conjugate pairs, so
   * there they go by the magnitude of the imaginary part. */
  SPARGEL_LARGEST_IMAGINARY = 4,
  SPARGEL_SMALLEST_IMAGINARY = 5,
  /* Only for a Hermitian problem: half from each end, and an odd one from the upper end. */
  SPARGEL_BOTH_ENDS = 6
} spargel_which;

/* Returns the name of `which`, such as "largest-magnitude", or NULL past the last one. */
SPARGEL_API const char *spargel_which_name(spargel_which which);

/* A function of the eigenvalues, which brings those near a shift to the ends of the spectrum. */
typedef enum spargel_transform {
  SPARGEL_TRANSFORM_NONE = 0, /* lambda itself */
  /* 1 / (lambda - shift). So the largest in magnitude are those nearest to the shift. */
  SPARGEL_TRANSFORM_SHIFT_INVERT = 1,
  /* These two need a Hermitian problem, and a shift that is not 0. For buckling, it is A that
   * must be positive semidefinite, and B may be indefinite. */
  SPARGEL_TRANSFORM_BUCKLING = 2, /* lambda / (lambda - shift) */
  SPARGEL_TRANSFORM_CAYLEY = 3,   /* (lambda + shift) / (lambda - shift) */
  /* These two need a real problem and a complex shift, and treat the values of a conjugate pair
   * alike. They are the sum of 1 / (lambda - shift) and 1 / (lambda - conj(shift)) over 2, and
   * their difference over 2i. */
  SPARGEL_TRANSFORM_REAL_PART = 4,
  SPARGEL_TRANSFORM_IMAGINARY_PART = 5
} spargel_transform;

/* Returns the name of `transform`, such as "none" or "shift-invert", or NULL past the last one. */
SPARGEL_API const char *spargel_transform_name(spargel_transform transform);

typedef enum spargel_eigen_method {
  /* The library chooses. It takes LOBPCG if there are constraints or a preconditioner, and DENSE
   * if the basis would be nearly as large as the matrix. For the smallest values it may choose a
   * shift or a preconditioner of its own. */
  SPARGEL_EIGEN_AUTO = 0,
  /* Thick-restart Lanczos, for a Hermitian problem; for singular values, on A^H A or A A^H. */
  SPARGEL_EIGEN_LANCZOS = 1,
  SPARGEL_EIGEN_LOBPCG = 2,       /* for one end of a Hermitian problem, with no transform */
  SPARGEL_EIGEN_KRYLOV_SCHUR = 3, /* for any problem, which is then not taken to be Hermitian */
  SPARGEL_EIGEN_DENSE = 4         /* LAPACK, on a dense copy on the host */
} spargel_eigen_method;

/* Returns the name of `method`, such as "auto" or "krylov-schur", or NULL past the last one. */
SPARGEL_API const char *spargel_eigen_method_name(spargel_eigen_method method);

typedef struct spargel_eigen_result {
  size_t size;
  spargel_eigen_method method; /* the one that was used last; never AUTO */
  spargel_transform transform; /* the caller's, or the one that the library chose */
  spargel_precond precond;     /* LOBPCG's, and otherwise SPARGEL_PRECOND_NONE */
  /* The type of the basis. It has single precision on a device that lacks SPARGEL_FEATURE_DOUBLE,
   * where the host recomputes the residuals of a matrix. */
  spargel_type iteration_type;
  int hermitian; /* 1 if the problem was solved as a Hermitian one */
  /* 1 if the inertia of a factorization has shown that no wanted eigenvalue is missing, or if
   * LAPACK has found all of a Hermitian problem's. */
  int certified;
  double shift_re, shift_im; /* of the transform */
  int64_t converged;         /* how many of the values have converged; they come first */
  int64_t iterations;        /* the restarts of a Krylov method, or the steps of LOBPCG */
  int64_t products;          /* of A, or of its adjoint, with one vector */
  int64_t solves;            /* applications of an inverse or a preconditioner to one vector */
  int64_t degree;            /* of the polynomial filter that was used last, or 0 */
  double a_norm;             /* an estimate of A's 2-norm */
  double residual;           /* the largest residual of the values that are returned */

  /* These are set only for `progress`, and are valid during that call. They are the method's own
   * estimates of the wanted values' real parts, the most wanted first, and of their residuals. */
  int64_t estimates;
  const double *estimated_values, *estimated_residuals;
} spargel_eigen_result;

typedef enum spargel_eigen_flag {
  SPARGEL_REQUIRE_HERMITIAN = 1 << 0, /* refuse any other problem, and say which matrix is not */
  /* Certify the count of a Hermitian problem of matrices even if that takes a factorization that
   * the method did not need. By default it is certified only where the method factorizes. */
  SPARGEL_CERTIFY = 1 << 1
} spargel_eigen_flag;

typedef struct spargel_eigen_options {
  size_t size;
  spargel_which which;         /* default: the largest in magnitude */
  spargel_eigen_method method; /* default: the library's choice */
  spargel_transform transform; /* default: none */
  /* The type to compute in: f32, f64, cf32 or cf64. Default: the narrowest that holds A and B. */
  spargel_type type;
  double shift_re, shift_im; /* of the transform; a Hermitian problem's is real */

  /* The residual of a pair is |A x - lambda B x| / |B x|, recomputed in 2-norms. The pair has
   * converged if that is at most max(rtol * |lambda|, atol), or is down to the rounding errors of
   * those products in `type`. If both are 0, rtol is 1e-8 for a basis in double precision and 1e-5
   * for one in single. A negative rtol asks for all the accuracy that the basis can give. */
  double rtol, atol;
  int64_t max_iterations; /* default: 10 * rows, and at least 1000; for LOBPCG, 1000 */
  int64_t basis_size;     /* the most vectors in a Krylov basis; default: the library's choice */
  uint64_t flags;         /* a sum of spargel_eigen_flag */

  uint64_t seed; /* of the random start vectors; the same seed gives the same bits */
  /* NULL, or columns to start from, with a row for each column of A. LOBPCG starts from all of
   * them, and a Krylov method from their sum. */
  const spargel_dense *start;
  /* NULL, or for LOBPCG columns to which the eigenvectors must be B-orthogonal. */
  const spargel_dense *constraints;
  /* NULL, or for LOBPCG the options of a solver for A, whose preconditioner it then uses. */
  const spargel_solve_options *preconditioner;

  /* NULL, or a host array with an element for each wanted value. It receives the residuals of the
   * values that are returned. */
  double *residuals;

  /* If not NULL, this is called on the calling thread after every iteration. If it returns anything
   * but 0, the call ends with SPARGEL_CANCELLED. */
  int (*progress)(void *progress_data, const spargel_eigen_result *so_far);
  void *progress_data;      /* passed to `progress` */
  double progress_interval; /* the least time before each call of `progress`, in seconds */
} spargel_eigen_options;

/* Finds `count` eigenvalues of `problem`, each as often as it is repeated, and their eigenvectors.
 * - `count` is from 0 to the order of A. Operators must have the options' type, and are given
 *   vectors of the result's iteration_type.
 * - `options` says which values are wanted, and gives the method and the tolerances.
 * - `values` receives a new column. For a Hermitian problem it is real, in ascending order. For any
 *   other it is complex, with the most wanted value first.
 * - `vectors` is NULL, or receives a new column-major matrix with a column for each value. For a
 *   Hermitian problem they have the options' type, and are B-orthonormal (for buckling,
 *   A-orthonormal). For any other they are complex, and have a 2-norm of 1.
 * - `result` is NULL, or receives the report.
 * SPARGEL_OK means that all `count` pairs have converged. The outputs are also set with
 * SPARGEL_ITERATION_LIMIT and SPARGEL_STAGNATION, and with no other failure. They then hold the
 * pairs that have converged, in the order above, and after those the best approximations of the
 * others, as far as there are any.
 * Waits. Errors: those two, SPARGEL_TYPE_MISMATCH, SPARGEL_NOT_FINITE, SPARGEL_CALLBACK_FAILED,
 * SPARGEL_ZERO_PIVOT; SPARGEL_NOT_POSITIVE_DEFINITE for B; SPARGEL_SINGULAR if A - shift B is
 * singular for every shift; SPARGEL_BREAKDOWN if LAPACK or an inner solve fails;
 * SPARGEL_UNSUPPORTED if no LAPACK library is found. */
SPARGEL_API spargel_status spargel_eigen(spargel_context *context,
                                         const spargel_eigenproblem *problem, int64_t count,
                                         const spargel_eigen_options *options,
                                         spargel_dense **values, spargel_dense **vectors,
                                         spargel_eigen_result *result);

/* Finds `count` singular values of A, and their vectors: A V = U diag(values). The residual of a
 * triplet is the larger of |A v - sigma u| and |A^H u - sigma v|.
 * - `problem` has only A, of any shape. An operator is also asked for its conjugate transpose.
 * - `count` is from 0 to the smaller of A's dimensions.
 * - `options` is as for spargel_eigen. It asks for the largest or the smallest magnitudes, with no
 *   transform, constraints or preconditioner. `start` has as many rows as A's smaller dimension.
 * - `values` receives a new real column, in descending order.
 * - U and V are each NULL, or receive a new column-major matrix with orthonormal columns.
 * - `result` is NULL, or receives the report.
 * The statuses, and the outputs that are set with them, are as for spargel_eigen.
 * Waits. Errors: as spargel_eigen. */
SPARGEL_API spargel_status spargel_svd(spargel_context *context,
                                       const spargel_eigenproblem *problem, int64_t count,
                                       const spargel_eigen_options *options, spargel_dense **values,
                                       spargel_dense **U, spargel_dense **V,
                                       spargel_eigen_result *result);

/* Names a LAPACK library for this process to try if the system has none, such as one that came
 * with the caller's own language. Its integers have 32 bits. A later call replaces the name.
 * - `path` is as for dlopen. The library is not opened until it is needed.
 * - `prefix` comes before the name of each routine, such as "dsyevd_". It may be NULL.
 * Does not wait. */
SPARGEL_API spargel_status spargel_offer_lapack(const char *path, const char *prefix);

/* ---- Files --------------------------------------------------------------------------------- */

/* The kind of number in a file, in Matrix Market's terms. */
typedef enum spargel_field {
  SPARGEL_FIELD_DEFAULT = 0,          /* when writing: the field of the value type */
  SPARGEL_FIELD_REAL = 1,             /* one number */
  SPARGEL_FIELD_COMPLEX = 2,          /* two numbers */
  SPARGEL_FIELD_INTEGER = 3,          /* a whole number */
  SPARGEL_FIELD_UNSIGNED_INTEGER = 4, /* one that is not negative; SciPy's extension */
  SPARGEL_FIELD_PATTERN = 5,          /* none: each entry is 1 */
  SPARGEL_FIELD_AUTO = 6              /* when writing: pattern or integer if that loses nothing */
} spargel_field;

/* Unless it is general, a file lists only the lower triangle. */
typedef enum spargel_file_symmetry {
  SPARGEL_FILE_GENERAL = 0,      /* every entry is listed */
  SPARGEL_FILE_SYMMETRIC = 1,    /* A^T = A */
  SPARGEL_FILE_SKEW = 2,         /* A^T = -A */
  SPARGEL_FILE_HERMITIAN = 3,    /* A^H = A */
  SPARGEL_FILE_AUTO_SYMMETRY = 4 /* when writing: the first of those three that loses nothing */
} spargel_file_symmetry;

/* What a file says of itself. */
typedef struct spargel_file_info {
  size_t size;
  int is_array;                   /* 1 for an array, a list or a table; 0 for a coordinate file */
  spargel_field field;            /* never the default, or automatic */
  spargel_file_symmetry symmetry; /* never automatic */
  int64_t rows, cols;             /* the shape */
  int64_t entries;                /* those listed in a coordinate file; rows * cols in an array */
} spargel_file_info;

typedef struct spargel_read_options {
  size_t size;
  spargel_type value_type; /* default: f64, or cf64 if the file is complex */
  spargel_type index_type; /* default: 32 bits, widened if the matrix needs it */
  /* The length of the vector that is expected, or 0 if it is unknown. A file that has no banner and
   * exactly this many numbers is read as one column, wherever its lines break. */
  int64_t list_length;
  spargel_file_info *info; /* unless it is NULL, receives what the file says of itself */
} spargel_read_options;

/* Reads a Matrix Market or NumPy .npy file, and assembles it into sorted CSR on the device.
 * - `path` names the file, which may be compressed or in an archive. A path such as
 *   "gallery:poisson3d:100" generates a test problem instead.
 * - `options` gives the types, and `matrix` receives the new matrix.
 * Waits. Errors: SPARGEL_IO_ERROR, SPARGEL_BAD_FILE, SPARGEL_CANCELLED; SPARGEL_OVERFLOW, also for
 * an integer that would be rounded; SPARGEL_TYPE_MISMATCH for a complex file and a real type. */
SPARGEL_API spargel_status spargel_matrix_read(spargel_context *context, const char *path,
                                               const spargel_read_options *options,
                                               spargel_matrix **matrix);

/* Reads a file into a column-major dense object.
 * - `path` and `options` are as for spargel_matrix_read, but the file may also lack a banner. A
 *   plain list of numbers then reads as a vector, and a table keeps its shape.
 * - `dense` receives the new object.
 * Waits. Errors: as spargel_matrix_read. */
SPARGEL_API spargel_status spargel_dense_read(spargel_context *context, const char *path,
                                              const spargel_read_options *options,
                                              spargel_dense **dense);

/* Reads a file into whichever kind of object it holds.
 * - `path` and `options` are as for spargel_dense_read.
 * - `dense` receives the contents of an array file, a plain list or a table, and `matrix` those of
 *   any other file. The one that is not used receives NULL. A hypersparse matrix, with over 2^26
 *   rows and over 16 rows an entry, is sorted COO and not CSR.
 * Waits. Errors: as spargel_matrix_read. */
SPARGEL_API spargel_status spargel_read(spargel_context *context, const char *path,
                                        const spargel_read_options *options,
                                        spargel_matrix **matrix, spargel_dense **dense);

/* Stores in `info` what the file at `path` says of itself. Only its header is parsed, if it has
 * one. Does not wait. Errors: as spargel_matrix_read. */
SPARGEL_API spargel_status spargel_read_info(spargel_context *context, const char *path,
                                             spargel_file_info *info);

/* Writes `matrix` as a Matrix Market coordinate file that reads back bit for bit.
 * - `path` is as for spargel_file_create, but must not end in ".npy" or ".npz".
 * Waits. Errors: as spargel_file_create and spargel_file_append. */
SPARGEL_API spargel_status spargel_matrix_write(spargel_context *context,
                                                const spargel_matrix *matrix, const char *path);

/* Writes `dense` as a Matrix Market array file that reads back bit for bit.
 * - `path` is as for spargel_file_create. If it ends in ".npy", the file is in NumPy's format.
 * Waits. Errors: as spargel_matrix_write. */
SPARGEL_API spargel_status spargel_dense_write(spargel_context *context, const spargel_dense *dense,
                                               const char *path);

typedef struct spargel_write_options {
  size_t size;
  spargel_field field;            /* every value must belong to it, unless it is a pattern */
  spargel_file_symmetry symmetry; /* which it must have, or be the lower triangle of */
  int64_t digits;                 /* significant ones; default: as many as give back every bit */
  const char *comment;            /* lines to put after the banner, or NULL */
} spargel_write_options;

/* Does what spargel_matrix_write or spargel_dense_write does, with `options`.
 * - Exactly one of `matrix` and `dense` is given, and the other is NULL.
 * - `path` is as for those.
 * Waits. Errors: as spargel_matrix_write; SPARGEL_TYPE_MISMATCH if a value is not of the field;
 * SPARGEL_INVALID_ARGUMENT if the matrix lacks the symmetry. */
SPARGEL_API spargel_status spargel_write(spargel_context *context, const spargel_matrix *matrix,
                                         const spargel_dense *dense, const char *path,
                                         const spargel_write_options *options);

/* A file of the caller's own bytes, written as the library writes matrices. */
typedef struct spargel_file spargel_file;

/* Starts a file that gets its name only when it is committed. Until then, an old file of that name
 * stays as it is, and nothing is left behind if the process is killed.
 * - `path` is the name. If it ends in ".gz", ".bz2", ".xz", ".zst", ".lz4" or ".lz", the file is
 *   compressed accordingly. If it names a device or a pipe, that is written directly.
 * - `file` receives the new handle.
 * Does not wait. Errors: SPARGEL_IO_ERROR; SPARGEL_UNSUPPORTED for the name of another format, such
 * as ".zip". The names ".npy" and ".npz" are allowed, for a caller who writes those formats. */
SPARGEL_API spargel_status spargel_file_create(spargel_context *context, const char *path,
                                               spargel_file **file);

/* Adds `count` bytes from the host array `bytes` to `file`. After a failure, the file can only be
 * destroyed.
 * Does not wait. Errors: SPARGEL_IO_ERROR, SPARGEL_CANCELLED. */
SPARGEL_API spargel_status spargel_file_append(spargel_file *file, const void *bytes, size_t count);

/* Flushes `file` to disk and gives it its name. Afterwards it can only be destroyed.
 * Does not wait for the device. Errors: as spargel_file_append. */
SPARGEL_API spargel_status spargel_file_commit(spargel_file *file);

/* Frees the handle `file`, and discards what was written unless it was committed. May wait. */
SPARGEL_API void spargel_file_destroy(spargel_file *file);

#ifdef __cplusplus
}
#endif

#endif
