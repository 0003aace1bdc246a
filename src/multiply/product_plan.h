/* What the plans of SpMM and SDDMM share: the checks of their operands, the types and layouts that
 * kernels want, and the workspace in which other operands are given those. */
#ifndef SPG_PRODUCT_PLAN_H
#define SPG_PRODUCT_PLAN_H

#include "backend/spmm.h"
#include "core/plan.h"
#include "matrix/batch.h"
#include "matrix/dense.h"

/* A dense operand as the kernels see it: rows x cols, once it is transposed if need be. */
typedef struct {
  const char *name;
  spargel_type type;
  spargel_order order;
  bool transposed, conjugate;
  int64_t rows, cols, items;
  spargel_type staged_type; /* absent unless it goes through the workspace */
} spg_dense_role;

/* So that their blocks of threads fit in one launch. */
enum { SPG_MOST_ITEMS_AT_ONCE = 1 << 24 };

/* The parts of the workspace. */
enum {
  SPG_FOR_VALUES,
  SPG_FOR_FIRST,
  SPG_FOR_SECOND,
  SPG_FOR_PARTIALS,
  SPG_FOR_FIRST_ROWS,
  SPG_FOR_DENSE,
  SPG_WORKSPACE_PARTS
};

typedef struct {
  spargel_plan base;
  spargel_matrix *matrix;
  bool lasting; /* unless it serves one call */
  spg_spmm_traits traits;
  spargel_type arithmetic, input_type, output_type; /* the last two are the kernels' */
  int64_t items, group;                             /* all of them, and those that run at once */
  spg_array parts[SPG_WORKSPACE_PARTS]; /* only types and counts, until there is a workspace */
  spg_arena workspace;
  bool has_workspace;
} spg_product_plan;

/* These two serve in the spg_plan_kind of both products. */
void spg_finish_product(spargel_plan *plan);
spargel_status spg_set_product_workspace(spargel_plan *base, void *workspace);

/* Makes an empty plan that holds `matrix`, which must have been checked. */
spargel_status spg_create_product(spargel_context *context, const spg_plan_kind *kind,
                                  const spargel_matrix *matrix, bool lasting, spargel_plan **plan);

/* Settles the plan's types, from those of A, B and C. */
spargel_status spg_choose_product_types(spg_product_plan *plan, spargel_type A, spargel_type B,
                                        spargel_type C);

/* Whether tensor cores can take the plan's inputs, with sums of up to `terms` products. */
bool spg_suits_tensor_cores(const spg_product_plan *plan, uint64_t flags, int64_t terms);

/* Checks that an input called `name` has the output's count of items, or one. */
spargel_status spg_check_items(const char *name, int64_t items, int64_t output_items);

/* The role of op(dense), or of its transpose, for a kernel that wants it by rows in `type`. */
spg_dense_role spg_role_of(const char *name, const spargel_dense *dense, spargel_op op,
                           bool transposed, spargel_type type);

/* The most that should be staged at once, in bytes. */
int64_t spg_staging_budget(const spargel_context *context);

/* The elements from one staged row to the next. */
int64_t spg_staged_stride(spargel_type type, int64_t cols);

/* The part of the workspace for some columns of a group of items; absent if it needs none. */
spg_array spg_staging_for(const spg_dense_role *role, int64_t cols, int64_t group);

int64_t spg_bytes_of_parts(const spg_product_plan *plan);

/* The last step of planning: allocates the parts, or with SPARGEL_CALLERS_WORKSPACE only notes
 * their size. */
spargel_status spg_complete_product(spg_product_plan *plan, uint64_t flags);

/* Checks what a run is given, which must be like what the plan was made with. */
spargel_status spg_check_planned_matrix(const spg_product_plan *plan, const char *name,
                                        const spargel_matrix *matrix);
spargel_status spg_read_role(const spg_product_plan *plan, const spg_dense_role *role,
                             const spargel_dense *dense, spg_strided *view);

/* Checks alpha or beta, for a product into `output`. */
spargel_status spg_read_product_scalar(const spg_product_plan *plan, const char *name,
                                       spargel_scalar scalar, spg_array output,
                                       spg_coefficient *coefficient);

/* Checks that there is a workspace, and that an argument called `name` lies outside it. */
spargel_status spg_check_workspace(const spg_product_plan *plan, const char *name, spg_array array);

/* Some columns of some items. */
typedef struct {
  int64_t first_item, items, first_column, columns;
} spg_slab;

/* Makes a slab of a product with this many columns the context's phase. */
static inline void spg_begin_slab(const spg_product_plan *product, spg_slab slab, int64_t columns) {
  double whole = (double)(product->items * columns);
  double before = (double)(slab.first_item * columns + slab.items * slab.first_column);
  spg_begin_phase(product->base.arena.context,
                  (spg_phase){"multiplying", before / whole,
                              (before + (double)(slab.items * slab.columns)) / whole});
}

/* Replaces `view` with the slab as kernels take it. Where that is in `part` of the workspace, this
 * gives the copy that would put it there; otherwise that has no items. */
spg_restaging spg_place_slab(const spg_dense_role *role, spg_array part, spg_slab slab,
                             spg_strided *view);

/* These do nothing if the copy is empty. The second takes it the other way. */
spargel_status spg_restage(spargel_context *context, const spg_restaging *copy);
spargel_status spg_restage_back(spargel_context *context, const spg_restaging *copy);

#endif
