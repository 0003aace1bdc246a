/* spargel-bench. It uses the public header alone, and ends the program at any failure but a fault
 * in a product of matrices or in a QR solve. */
#ifndef BENCH_H
#define BENCH_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <spargel.h>

enum { MOST_CHOICES = 7, PATH_BYTES = 4096 };

typedef struct {
  int count, items[MOST_CHOICES];
} choices;

typedef struct bench {
  spargel_context *context;
  spargel_device_info device;
  double scale;                         /* of the generated matrices' rows */
  double copy_bandwidth;                /* bytes read plus bytes written, a second */
  spargel_type types[MOST_CHOICES + 1]; /* ends with 0 */
  const struct bench *twin; /* for a Vulkan device that CUDA has too: the same GPU through that */
  choices named_types, columns, orders, algorithms; /* empty unless the command line has them */
  choices orderings, reorderings;                   /* likewise: for Spargel's QR, and cuSOLVER's */
  int repeats;                                      /* of a QR solve */
  bool no_peers;
} bench;

void die(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
void *allocate(int64_t count, size_t size); /* zeroed */
bool starts_with(const char *text, const char *prefix);

/* The program goes on, but will end with a failure. */
void report_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define MUST(call)                                                                                 \
  do {                                                                                             \
    if ((call) != SPARGEL_OK)                                                                      \
      die("%s: %s", #call, spargel_last_error());                                                  \
  } while (0)

/* ---- Options (main.c, choices.c) ---- */

int find_name(const char *word, const char *(*name_of)(int));
const char *order_name(int order);
const char *algorithm_name(int algorithm);
const char *ordering_name(int ordering);

enum { REORDER_NONE, REORDER_RCM, REORDER_AMD, REORDER_METIS }; /* as cuSOLVER numbers them */
const char *reordering_name(int reordering);

/* A list with commas: of names, or of counts if `name_of` is NULL. */
choices parse_choices(char *list, const char *(*name_of)(int));
choices given_or(choices given, choices usual);

/* ---- Data (suite.c, data.c) ---- */

/* Sorted CSR in f64 with random values, on the host. */
typedef struct {
  const char *name;
  int64_t rows, cols, entries;
  int32_t *offsets, *columns;
  double *values;
  int block; /* the size of the dense blocks that it is made of, if generated so */
  int tile;  /* if not 0, each entry stands for a square block of this size */
} host_matrix;

/* Each ends with NULL. */
extern const char *const large_suite[],
    *const spmm_suite[], *const blocks_suite[], *const sddmm_suite[], *const two_of_four_suite[];
extern const char *const qr_suite[], *const cusolver_suite[], *const scale_suite[];

/* The file for `name` in $SPARGEL_MATRICES, written to `path`; or else `name` itself. */
const char *locate_matrix(const char *name, char path[PATH_BYTES]);

/* A matrix of the suite or in $SPARGEL_MATRICES by its name, or any file. */
host_matrix load_matrix(const bench *run, const char *name);
void free_matrix(host_matrix *A);

/* The same for the same arguments, on any thread. */
uint64_t random_bits(uint64_t seed, uint64_t index);
double random_unit(uint64_t seed, uint64_t index); /* from 0 to 1 */
int64_t random_below(int64_t limit, uint64_t seed, int64_t index);

spargel_matrix *upload_matrix(const bench *run, const host_matrix *A, spargel_format format,
                              spargel_type type);
spargel_matrix *converted(const bench *run, const spargel_matrix *A,
                          spargel_convert_options options);
int64_t sliced_slots(const host_matrix *A, int height); /* of sliced ELL, with its padding */

/* Calls `use` with the matrix on the device in each of the run's types. */
void for_each_type(const bench *run, const host_matrix *host,
                   void (*use)(const bench *, const host_matrix *, const spargel_matrix *,
                               spargel_type));
spargel_dense *random_vector(const bench *run, spargel_type type, int64_t length, uint64_t seed);
spargel_matrix_desc describe_matrix(const spargel_matrix *A);
spargel_dense_desc describe_dense(const spargel_dense *dense);
void *values_of(const spargel_dense *dense);
int64_t index_in(const spargel_dense_desc *desc, int64_t row, int64_t column);
spargel_dense *wrapped(const bench *run, spargel_dense_desc desc);
spargel_dense *part_of(const bench *run, const spargel_dense *whole, int64_t row, int64_t column,
                       int64_t rows, int64_t cols);
spargel_dense *copy_vector(spargel_context *from, const spargel_dense *vector, spargel_context *to);

/* |a - b| / |b| */
double relative_distance(const bench *run, const spargel_dense *a, const spargel_dense *b);

/* Ends the program unless the two vectors agree to their type's accuracy. */
void require_close(const bench *run, const char *what, const spargel_dense *a,
                   const spargel_dense *b);

/* A x = A * 1 with a file's own values (solve.c). */
typedef struct {
  const bench *run;
  spargel_matrix *A;
  spargel_dense *b, *x;
  spargel_solver *solver; /* for whoever makes one */
  spargel_solve_options options;
  spargel_solve_result result;
  spargel_status status;
} system_of_equations;

system_of_equations load_system(const bench *run, const char *path, spargel_type type);
void free_system(system_of_equations *s);
const char *name_in(const char *path); /* without its directory */
const char *method_name(spargel_method method);

/* ---- Timing (timing.c) ---- */

typedef struct {
  void (*run)(void *data);
  void *data;
  void (*reset)(void *data); /* if not NULL, runs before each run, outside the clock */
} task;

/* The median after a warm-up, timed with events on a CUDA device. */
double median_seconds(const bench *run, task work);
double brief_median_seconds(const bench *run, task work); /* with fewer samples of long tasks */
double seconds_once(const bench *run, task work);
double seconds_between(struct timespec start, struct timespec end);
double measure_copy_bandwidth(const bench *run);

/* ---- Memory (meter.c) ---- */

enum { MOST_METERED_BLOCKS = 256 };

typedef struct {
  spargel_context *source;
  spargel_dense *blocks[MOST_METERED_BLOCKS];
  int64_t bytes, peak;
} memory_meter;

/* A context on the run's device whose memory the meter counts. The meter must outlive it. */
spargel_context *open_meter(const bench *run, memory_meter *meter);

/* ---- Results (results.c): rows of named cells, printed as a table and saved as JSON ---- */

void begin_row(const char *benchmark);
void text_cell(const char *column, const char *text);
void number_cell(const char *column, double number);

/* Rows whose first cell is "group" were printed as they came, so they get only each group's
 * summary. */
void print_table(const char *benchmark);
void write_json(const bench *run, const char *path);

/* ---- The benchmarks: each adds rows for one matrix ---- */

void bench_spmv(const bench *run, const host_matrix *host);
void bench_packed(const bench *run, const host_matrix *host);
void bench_formats(const bench *run, const host_matrix *host);
void bench_assembly(const bench *run, const host_matrix *A);
void bench_files(const bench *run, const host_matrix *A);
void bench_vulkan(const bench *run, const host_matrix *host);
void bench_index(const bench *run, const host_matrix *host);
void bench_extract(const bench *run, const host_matrix *host);
void bench_spgemm(const bench *run, const host_matrix *host);
void bench_spmm(const bench *run, const host_matrix *host);
void bench_blocks(const bench *run, const host_matrix *host);
void bench_sddmm(const bench *run, const host_matrix *host);
void bench_two_of_four(const bench *run, const char *name);
void bench_dump(const bench *run, const host_matrix *A);
void bench_solve(const bench *run, const char *path);
void bench_mixed(const bench *run, const char *path);
void bench_precond(const bench *run, const char *path);
void bench_iteration(const bench *run, const char *path);
void bench_trisolve(const bench *run, const char *name);
void bench_scale(const bench *run, const char *name);
void bench_qr(const bench *run, const char *name);
void bench_qr_cusolver(const bench *run, const char *name); /* only in a build with CUDA */
void bench_qr_dump(const bench *run, const char *name);

#endif
