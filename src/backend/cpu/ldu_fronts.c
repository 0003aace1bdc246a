/* B = L D U on the CPU. */
#include <stdlib.h>

#include "backend/cpu/ldu_workspace.h"
#include "backend/host_product.h"
#include "core/arena.h"

enum { CACHE_LINE = 64 };

struct spg_ldu_schedule {
  spg_arena arena;
  const spg_ldu_layout *layout;
  int64_t batch;
  int32_t *postorder;
  spg_cpu_division factorization, sweeps;
  int threads_by_matrix; /* in a factorization */
  spg_cpu_ldu_places *places;
  spg_cpu_ldu_workspace sizes;
  char *workspace;
  bool has_large_front;
};

/* A wider strip passes over the rest of its front less often, but its diagonal tile keeps the other
 * threads waiting for longer. */
static spg_ldu_storage choose_storage(const spargel_context *context, spargel_type type,
                                      int32_t largest) {
  return (spg_ldu_storage){.tile = largest > 4096 && type != SPARGEL_CF64 ? 256 : 128};
}

static void destroy(spg_ldu_schedule *s) {
  if (!s)
    return;
  spg_arena_free(&s->arena);
  spg_cpu_free_division(&s->factorization);
  spg_cpu_free_division(&s->sweeps);
  free(s->postorder);
  free(s->places);
  free(s);
}

static spargel_status divide_work(spg_ldu_schedule *s) {
  if (!(s->postorder = spg_cpu_list_in_postorder(s->layout)) ||
      !(s->places = spg_host_alloc(s->layout->front_count, sizeof *s->places)))
    return SPARGEL_OUT_OF_MEMORY;
  s->factorization = s->sweeps =
      (spg_cpu_division){s->layout, s->postorder, s->arena.context->threads};
  SPG_TRY(spg_cpu_divide_tree(&s->factorization, &spg_cpu_factorization, s->batch));
  SPG_TRY(spg_cpu_divide_tree(&s->sweeps, &spg_cpu_forward_sweep, s->batch));
  s->threads_by_matrix = spg_cpu_threads_by_matrix(&s->factorization, &spg_cpu_factorization,
                                                   s->batch, s->arena.context->threads);
  int threads = s->threads_by_matrix ? s->threads_by_matrix : s->factorization.threads;
  s->sizes = spg_cpu_place_fronts(&s->factorization, threads, s->places);
  for (int32_t f = 0; f < s->layout->front_count; f++)
    s->has_large_front = s->has_large_front || spg_cpu_is_worth_blas(&s->layout->fronts[f]);
  return SPARGEL_OK;
}

/* With room to align it. */
static int64_t workspace_count(const spg_ldu_schedule *s) {
  return s->sizes.size + SPG_CPU_MOST_LANES;
}

static spargel_status plan(spargel_context *context, const spg_ldu_layout *layout, int64_t batch,
                           spg_ldu_schedule **schedule, int64_t *bytes) {
  spg_ldu_schedule *s = spg_host_alloc(1, sizeof *s);
  if (!s)
    return SPARGEL_OUT_OF_MEMORY;
  *s = (spg_ldu_schedule){{.context = context}, layout, batch};
  spargel_status status = divide_work(s);
  if (status != SPARGEL_OK) {
    destroy(s);
    return status;
  }
  *schedule = s;
  *bytes = workspace_count(s) * (int64_t)spargel_type_size(layout->type);
  return SPARGEL_OK;
}

static spargel_status open_schedule(spg_ldu_schedule *s) {
  spg_array array;
  SPG_TRY(spg_arena_alloc(&s->arena, s->layout->type, workspace_count(s), &array));
  s->workspace = spg_data(array);
  s->workspace += -(uintptr_t)s->workspace % CACHE_LINE;
  return SPARGEL_OK;
}

typedef struct {
  spg_cpu_batch batch;
  const spg_ldu_schedule *schedule;
  const spg_ldu_factors *factors;
  spg_gemm_fn *gemm;
  /* A solve's batch has an item for each group of each matrix's vectors. */
  const spg_ldu_vectors *vectors;
  int64_t group_size;
} call;

static const spg_cpu_ldu_kernels *kernels_of(const spg_ldu_schedule *s) {
  return spg_cpu_state_of(s->arena.context)->kernels->ldu_for(s->layout->type);
}

static void *element_of(spg_array array, int64_t place) {
  return spg_data(spg_array_from(array, place));
}

static spg_cpu_ldu_job job_for(const call *c, int64_t matrix) {
  const spg_ldu_layout *layout = c->schedule->layout;
  return (spg_cpu_ldu_job){.layout = layout,
                           .kernels = kernels_of(c->schedule),
                           .panels = element_of(c->factors->panels, matrix * layout->factor_size),
                           .pivots = element_of(c->factors->pivots, matrix * layout->order),
                           .element_size = (int64_t)spargel_type_size(layout->type)};
}

static spg_cpu_ldu_job begin_factorization(const spg_cpu_batch *batch, int64_t matrix, int part) {
  const call *c = (const call *)batch;
  const spg_ldu_schedule *s = c->schedule;
  spg_cpu_ldu_job job = job_for(c, matrix);
  job.places = s->places;
  job.shared = s->workspace;
  job.own = s->workspace + (s->sizes.first_own + part * s->sizes.own_size) * job.element_size;
  job.least_pivot = c->factors->least_pivot;
  job.gemm = c->gemm;
  return job;
}

static void add_to_report(const spg_cpu_batch *batch, int64_t matrix, const spg_cpu_ldu_job *job) {
  uint32_t *report =
      element_of(((const call *)batch)->factors->reports, matrix * SPG_LDU_REPORT_SIZE);
  if (job->report.perturbed)
    __atomic_fetch_add(&report[SPG_LDU_PERTURBED], job->report.perturbed, __ATOMIC_RELAXED);
  if (job->report.negative)
    __atomic_fetch_add(&report[SPG_LDU_NEGATIVE], job->report.negative, __ATOMIC_RELAXED);
  uint32_t known = __atomic_load_n(&report[SPG_LDU_GROWTH], __ATOMIC_RELAXED);
  while (known < job->report.growth &&
         !__atomic_compare_exchange_n(&report[SPG_LDU_GROWTH], &known, job->report.growth, true,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static spargel_status factorize(spg_ldu_schedule *s, const spg_ldu_factors *factors) {
  call c = {{s->arena.context, &s->factorization, s->batch, s->threads_by_matrix,
             begin_factorization, add_to_report},
            s,
            factors};
  if (s->has_large_front && kernels_of(s)->wants_blas)
    SPG_TRY(spg_borrow_gemm(s->layout->type, &c.gemm));
  spargel_status status = spg_cpu_traverse(&c.batch, &spg_cpu_factorization);
  spg_return_gemm(c.gemm);
  return status;
}

static spg_cpu_ldu_job begin_sweep(const spg_cpu_batch *batch, int64_t item, int part) {
  const call *c = (const call *)batch;
  const spg_ldu_vectors *vectors = c->vectors;
  int64_t groups = batch->count / c->schedule->batch, matrix = item / groups;
  int64_t in_matrix = item % groups * c->group_size, first = matrix * vectors->count + in_matrix;
  spg_cpu_ldu_job job = job_for(c, matrix);
  job.count = spg_min(c->group_size, vectors->count - in_matrix);
  job.transposed = vectors->transposed && job.layout->symmetry == SPG_LDU_UNSYMMETRIC;
  job.x = element_of(vectors->x, first * job.layout->order);
  /* Without any sums, this keeps the kernels from adding offsets to a null pointer. */
  job.sums =
      job.layout->row_count ? element_of(vectors->sums, first * job.layout->row_count) : job.x;
  return job;
}

/* A group's vectors share each reading of the factors. Where there are enough groups, a thread
 * takes one through the whole tree. */
static spargel_status solve(spg_ldu_schedule *s, const spg_ldu_factors *factors,
                            const spg_ldu_vectors *vectors) {
  enum { GROUP = 8 };
  spargel_context *context = s->arena.context;
  int64_t items = s->batch * spg_divide_up(vectors->count, GROUP);
  if (items == 0)
    return SPARGEL_OK;
  int threads =
      spg_cpu_threads_by_matrix(&s->sweeps, &spg_cpu_forward_sweep, items, context->threads);
  call c = {{context, &s->sweeps, threads ? items : s->batch, threads, begin_sweep},
            s,
            factors,
            .vectors = vectors,
            .group_size = threads ? GROUP : vectors->count};
  SPG_TRY(spg_cpu_traverse(&c.batch, &spg_cpu_forward_sweep));
  return spg_cpu_traverse(&c.batch, &spg_cpu_back_sweep);
}

const spg_ldu_ops spg_cpu_ldu_ops = {choose_storage, plan,      open_schedule,
                                     destroy,        factorize, solve};

void spg_host_subtract_product(spargel_type type, int m, int n, int k, const void *a, int a_leading,
                               const void *b, int b_leading, void *c, int c_leading) {
  spg_cpu_choose_kernels()->ldu_for(type)->subtract_product(m, n, k, a, a_leading, b, b_leading, c,
                                                            c_leading);
}
