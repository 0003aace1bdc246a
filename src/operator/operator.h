/* The one interface for linear maps. A matrix's plans, a preconditioner and the caller's callback
 * are all operators. Each kind keeps its state in a struct of its own that begins with
 * spg_operator, and code that uses an operator asks its traits, never which kind it is. */
#ifndef SPG_OPERATOR_OPERATOR_H
#define SPG_OPERATOR_OPERATOR_H

#include "backend/spmv.h"
#include "dense/multivector.h"
#include "dense/passes.h"

typedef struct spg_operator spg_operator;

/* What an operator declares of itself. For a preconditioner, the first two say what it is if its
 * matrix is Hermitian. A matrix's own operator leaves them false, since they depend on values that
 * are costly to test; spg_linear_system knows the outcome of that test. */
typedef struct {
  bool hermitian;
  bool definite; /* positive definite, after an update that asked for that and succeeded */
  bool varies;   /* it may be another map at each application */
  /* An application queues the same work each time, and neither waits nor allocates. */
  bool recordable;
  bool external;    /* it runs the caller's code, whose results may have any size, or be NaN */
  bool accumulates; /* it honours spg_application's `add` */
  bool fuses_dots;  /* it may compute spg_application's `dots` */
  /* A block of columns costs it far less than its columns do one by one, after spg_operator_widen.
   */
  bool prefers_blocks;
  bool few_iterations; /* as a preconditioner, it leaves so few that each one is worth a wait */
} spg_traits;

/* What one application to one column costs. This only sets how much work is queued at once. */
typedef struct {
  int64_t entries; /* that it reads from a sparse matrix of its own */
  int products;    /* by the operator that it was built from */
  int64_t levels;  /* steps that must run one after another, as in a triangular solve */
} spg_cost;

/* A request for out = op * in on a block of columns. The two blocks have the operator's type and
 * the same number of columns, and do not overlap. */
typedef struct {
  spg_multivector in, out;
  bool adjoint;         /* use op^H, which the operator must have been made for */
  double add;           /* unless this is 0, out += add * op * in */
  spg_fused_dots *dots; /* NULL, or for one column; its count stays 0 if they are left */
} spg_application;

/* What an operator that is built from a matrix takes its values from. */
typedef struct {
  const spargel_matrix *A; /* sorted CSR with the pattern analysed; NULL if there is no matrix */
  const spg_operator *product; /* multiplies by A, and stays valid until the next update */
  bool definite;               /* become positive definite if possible, although A may not be */
  bool hermitian;              /* A is known to be, or the method relies on that */
} spg_new_values;

/* A kind of operator. Only `size` and `apply` are required. Each optional member does the
 * work of the spg_operator_ function of its name, which says what it must do. */
typedef struct {
  size_t size; /* of the kind's whole struct */
  /* It gets from 1 to op->width columns. If that is 1, each block's `values` is the column. */
  spargel_status (*apply)(const spg_operator *op, const spg_application *job);
  spargel_status (*update)(spg_operator *op, const spg_new_values *values);
  void (*finish)(spg_operator *op); /* frees what the arena does not, even if it is half made */
  spargel_status (*set_scale)(spg_operator *op, double scale);
  bool (*packing_pays)(const spg_operator *op, int64_t applications);
  spargel_status (*pack)(spg_operator *op, int64_t applications);
  spargel_status (*widen)(spg_operator *op, int64_t width);
} spg_operator_kind;

struct spg_operator {
  const spg_operator_kind *kind;
  spg_arena arena;   /* its context must outlive the operator */
  const char *title; /* for messages, as in "block Jacobi" */
  spargel_type type; /* of its vectors */
  int64_t rows, cols;
  int64_t width; /* the most columns that the kind's `apply` takes at once */
  spg_traits traits;
  spg_cost cost;
  double shift; /* it was built from A + shift * diag(A) */
  int revision; /* counts the updates that replaced its memory, and so ended its recordings */

  /* An operator that is no more than one of these shows it, so that another kernel can do its work.
   * Otherwise they are absent and NULL. */
  spg_array diagonal;
  const spargel_matrix *csr;
};

/* Makes an operator whose common part is a copy of `common`, with a width of at least 1, and whose
 * private part is zeroed. */
spargel_status spg_operator_create(const spg_operator *common, spg_operator **op);

/* Stores a new operator if `status`, that of filling it in, is a success, and otherwise destroys
 * it. Returns `status`. */
spargel_status spg_publish_operator(spg_operator *fresh, spargel_status status, spg_operator **op);

/* Accepts NULL. */
void spg_operator_destroy(spg_operator *op);

/* Follows a change of the values that the operator was made from. It may wait, but allocates no
 * device memory unless it changes op->revision. After a failure, the operator may only be updated
 * again or destroyed. */
spargel_status spg_operator_update(spg_operator *op, const spg_new_values *values);

/* Applies the operator to any number of columns, op->width at a time. */
spargel_status spg_apply_block(const spg_operator *op, const spg_application *job);

/* out = op * in, or op^H * in, for one vector. `dots` may be NULL. */
spargel_status spg_apply(const spg_operator *op, bool adjoint, spg_array out, spg_array in,
                         spg_fused_dots *dots);

/* Makes an external operator `scale` times the caller's map, where `scale` is an even power of two.
 * It allocates at the first scale other than 1. Other operators are made from values that are
 * already scaled, so it leaves them alone. */
spargel_status spg_operator_set_scale(spg_operator *op, double scale);

/* Returns whether this many applications would repay spg_operator_pack. */
bool spg_operator_packing_pays(const spg_operator *op, int64_t applications);

/* Changes to a form that is quicker to apply, once the function above has advised it. It allocates
 * and waits, and recordings of the operator become invalid. */
spargel_status spg_operator_pack(spg_operator *op, int64_t applications);

/* Raises the width of an operator that prefers blocks, or leaves it at 1 on failure. It allocates
 * and waits, and recordings of blocks become invalid. */
spargel_status spg_operator_widen(spg_operator *op, int64_t width);

#endif
