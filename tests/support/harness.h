/* The conformance suite's tools. Every test runs once on each back end, through the public header,
 * and is judged by host arithmetic that shares no code with the library. That arithmetic is in
 * double, with compensated sums where it must be better, since a Mac has no wider type. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <spargel.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

typedef double complex number;

/* The back end under test. Its context has three threads, so that parts are uneven. */
extern spargel_backend backend;
extern spargel_context *context;
extern spargel_device_info device;

static inline bool offers(spargel_feature feature) {
  return device.features & feature;
}

/* Closes the suite's context, whose objects must be gone, and opens another. */
void reopen_context(void);

/* ---- Defining tests (main.c) ---- */

void register_test(const char *file, const char *name, CMUnitTestFunction function);

/* Each test starts from the same random seed, and what it made through this header is destroyed
 * after it. */
#define TEST(name)                                                                                 \
  static void name(void **state);                                                                  \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    register_test(__FILE__, #name, name);                                                          \
  }                                                                                                \
  static void name(void **state)

/* How many of `count` purely random cases to run: an eighth if SPARGEL_TEST_QUICK is set. */
int random_trials(int count);

/* Whether to leave out what takes long: on a software device, or with SPARGEL_TEST_QUICK. */
bool keeps_to_small_cases(void);

/* Words for the case in hand, or "". They are printed if the test ends before they are cleared. */
extern char case_in_hand[1000];

void note_skip(const char *reason);

#define SKIP(reason)                                                                               \
  do {                                                                                             \
    note_skip(reason);                                                                             \
    skip();                                                                                        \
    return;                                                                                        \
  } while (0)

#define NEEDS(feature)                                                                             \
  if (!offers(feature))                                                                            \
  SKIP("the device has no " #feature)

/* ---- Statuses ---- */

void check_status(spargel_status status, spargel_status expected, const char *words,
                  const char *file, int line);

#define OK(call) check_status(call, SPARGEL_OK, NULL, __FILE__, __LINE__)

/* The call must return `status`, with `words` in its message. */
#define FAILS(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

/* ---- Things that last until the end of the test, or until release_all ---- */

void *host_memory(int64_t count, size_t size); /* zeroed */
spargel_matrix **new_matrix(void);             /* a place for a handle */
spargel_dense **new_dense(void);
spargel_plan **new_plan(void);
spargel_solver **new_solver(void);
spargel_qr **new_qr(void);
spargel_factor **new_factor(void);
spargel_context **new_context(void);

/* A copy of `bytes` bytes in device memory, aligned to `alignment` and no better. The bytes on both
 * sides read as NaN or -1, and release_all fails the test if they have changed. */
void *guarded_copy(const void *data, size_t bytes, size_t alignment);

/* A path in a directory that is empty when the test begins. */
const char *temporary_path(const char *name);

/* A matrix of the public collection, or NULL where SPARGEL_MATRICES is not set. */
const char *real_matrix_path(const char *name);
#define NO_REAL_MATRICES "SPARGEL_MATRICES is not set"

void release_all(void);
void remove_temporary_files(void);

/* ---- Numbers (numbers.c) ---- */

extern const spargel_type value_types[4], narrow_types[4];

number number_from(double re, double im);

void seed_random(uint64_t seed);
int64_t random_below(int64_t limit);
number random_value(spargel_type type); /* exact in `type` */
number *random_values(spargel_type type, int64_t count);

bool is_complex(spargel_type type);
bool is_double(spargel_type type);

/* The type itself; or single precision, or 32-bit indices, where the device has nothing wider. */
spargel_type computable(spargel_type type);

/* Whether the device can multiply with values of this type. */
bool can_multiply(spargel_type type);

double epsilon_of(spargel_type type);
void *encode(spargel_type type, const number *values, int64_t count);
number *decode(spargel_type type, const void *data, int64_t count);

void *guarded_array(spargel_type type, const void *data, int64_t count); /* NULL for NULL */
spargel_dense *wrap_vector(spargel_type type, const number *values, int64_t count); /* guarded */
number *download_dense(const spargel_dense *dense);

/* ---- Matrices on the host (model.c) ---- */

/* Triplets in any order, with repeats. */
typedef struct {
  int64_t rows, cols, count, capacity;
  int64_t *row, *column;
  number *value;
} model;

model new_model(int64_t rows, int64_t cols, int64_t capacity);
void add_entry(model *A, int64_t row, int64_t column, number value);
model random_model(spargel_type type, int64_t rows, int64_t cols, int64_t count);
model model_with_row_lengths(spargel_type type, int64_t rows, int64_t cols, const int64_t *lengths);
model apply_op(const model *A, spargel_op op);
number *dense_form(const model *A); /* row-major */

/* ---- The same in each format (formats.c) ---- */

typedef struct {
  spargel_format format;
  spargel_type value_type, index_type;
  int index_base;
  int64_t block; /* the block size or slice height */
  bool column_major_blocks;
} layout;

layout random_layout(void); /* of a format without padding */
layout any_layout(void);
layout for_products(layout how); /* with computable values */
spargel_convert_options options_for(layout how);

/* The model with the zeros that the layout's blocks add as entries. */
model stored_form(const model *A, layout how);

/* A description with arrays on the host. Rows keep the model's order and repeats, and padding is
 * NaN. */
spargel_matrix_desc host_desc(const model *A, layout how);

/* A description without values, and what each value would be. */
typedef struct {
  spargel_matrix_desc desc;
  int64_t offset_count, index_count;
  int64_t *row, *column; /* -1 for padding, and outside the matrix */
} stored_pattern;

/* In the two ELL formats, some of the model's entries may become padding amid their rows. */
stored_pattern host_pattern(const model *A, layout how);

/* A matrix around guarded copies of host_desc's arrays. */
spargel_matrix *wrap_model(const model *A, layout how);
model download_matrix(const spargel_matrix *matrix);
spargel_matrix_desc describe(const spargel_matrix *matrix);

/* ---- Judging results (model.c) ---- */

/* Fails unless y = alpha * A * x + beta * old_y to within the rounding of `type`. */
void assert_product(const model *A, spargel_type type, number alpha, const number *x, number beta,
                    const number *old_y, const number *y);

/* |b - A x| / |b| */
double relative_residual(const model *A, const number *b, const number *x);
number *model_times(const model *A, const number *x);
double norm_of(const number *x, int64_t count);

/* A x and b - A x, as if computed in twice double's precision and then rounded. */
number *sparse_times(const model *A, const number *x);
number *residual_vector(const model *A, const number *b, const number *x);

#endif
