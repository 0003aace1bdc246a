/* A pass: several vector operations fused into one sweep over memory, then a little arithmetic on
 * scalars. The scalars live on the device, so a solver's iteration never waits for the host. */
#ifndef SPG_PASS_H
#define SPG_PASS_H

#include "backend/operands.h"

enum {
  SPG_PASS_VECTOR_STEPS = 6,
  SPG_PASS_DOTS = 3,
  SPG_PASS_SCALAR_STEPS = 48,
  SPG_PASS_COLUMNS = 8,
  SPG_PASS_VECTORS = 7 /* distinct ones */
};

/* Scalars are numbered elements of a cf64 array. While this one is not zero, passes do nothing. */
enum { SPG_SCALAR_STOP = 0, SPG_SCALAR_COUNT = 48 };

typedef enum {
  SPG_VECTOR_ADD_SCALED, /* out = a + scalar * b */
  SPG_VECTOR_SUB_SCALED, /* out = a - scalar * b */
  SPG_VECTOR_SCALE,      /* out = scalar * b */
  SPG_VECTOR_MULTIPLY,   /* out = a * b, element by element */
  SPG_VECTOR_INVERT,     /* out = 1 / b */
  SPG_VECTOR_INVERT_SIZE /* out = 1 / |b| */
} spg_vector_op;

/* `out` may be the same vector as an operand. */
typedef struct {
  spg_vector_op op;
  int scalar;
  spg_array out, a, b;
} spg_vector_step;

/* scalar = the sum of conj(a) * b, in double precision and a fixed order */
typedef struct {
  int scalar;
  spg_array a, b;
} spg_dot;

typedef enum {
  SPG_SCALAR_COPY,               /* out = a */
  SPG_SCALAR_INCREMENT,          /* out = a + 1 */
  SPG_SCALAR_STOP_IF_AT_MOST,    /* if re(a) <= re(b), set the stop scalar to `out`, and end */
  SPG_SCALAR_STOP_UNLESS_FINITE, /* likewise if a is an infinity or a NaN */
  SPG_SCALAR_MULTIPLY,           /* out = a * b */
  SPG_SCALAR_DIVIDE,             /* out = a / b */
  SPG_SCALAR_DIVIDE_OR_ZERO,     /* the same, but 0 if b is */
  SPG_SCALAR_ADD,                /* out = a + b */
  SPG_SCALAR_SUBTRACT,           /* out = a - b */
  SPG_SCALAR_CONJUGATE,          /* out = conj(a) */
  SPG_SCALAR_NORM,               /* out = |a|^2 */
  SPG_SCALAR_ROOT,               /* out = sqrt(re(a)) */
  SPG_SCALAR_HYPOT,              /* out = hypot(re(a), re(b)) */
  SPG_SCALAR_MAX                 /* out = max(re(a), re(b)) */
} spg_scalar_op;

typedef struct {
  uint8_t op; /* an spg_scalar_op */
  uint8_t out, a, b;
} spg_scalar_step;

/* The vector steps run first, in order; then the dots, on the updated vectors; then the scalar
 * steps. All vectors have the pass's type and length. */
typedef struct {
  spg_array scalars;
  spargel_type type;
  int64_t length;
  spg_array cold; /* may name a vector that the pass writes, and that nothing will soon read */
  int vector_step_count, dot_count, scalar_step_count;
  spg_vector_step vector_steps[SPG_PASS_VECTOR_STEPS];
  spg_dot dots[SPG_PASS_DOTS];
  spg_scalar_step scalar_steps[SPG_PASS_SCALAR_STEPS];
} spg_pass;

/* A pass with its distinct vectors numbered, so that a GPU can fetch and store each just once. */
typedef struct {
  uint8_t op, scalar, out, a, b;
  bool is_final; /* no later step has the same `out` */
  bool is_cold;  /* `out` is the pass's cold vector */
} spg_numbered_step;

typedef struct {
  int vector_count;
  uint32_t read, written; /* a bit for each vector */
  spg_array vectors[SPG_PASS_VECTORS];
  spg_numbered_step steps[SPG_PASS_VECTOR_STEPS], dots[SPG_PASS_DOTS];
} spg_numbered_pass;

spargel_status spg_number_pass(const spg_pass *pass, spg_numbered_pass *numbered);

/* Runs the pass, unless its stop scalar is set. A device that lacks double precision takes only the
 * simplest passes in it: one step that does not divide, the dot of its result with itself, or both.
 */
typedef spargel_status spg_run_pass_fn(spargel_context *context, const spg_pass *pass);

/* Runs a real pass in from 2 to SPG_PASS_COLUMNS columns. Its vectors and scalars are those of the
 * first; the other vectors follow `stride` elements apart, and the other scalars without gaps. */
typedef spargel_status spg_run_pass_in_columns_fn(spargel_context *context, const spg_pass *pass,
                                                  int columns, int64_t stride);

typedef struct spg_pass_ops {
  spg_run_pass_fn *run;
  spg_run_pass_in_columns_fn *run_in_columns; /* may be NULL */
} spg_pass_ops;

#endif
