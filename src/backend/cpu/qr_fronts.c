/* The fronts of a QR factorization. A thread takes a front whole, but all share the strips of
 * the largest ones. Each strip meets the same operations either way, so the bits are the same. */
#include "backend/cpu/qr_kernels.h"
#include "backend/cpu/turns.h"
#include "backend/qr_work.h"

static const spg_cpu_qr_kernels *kernels_for(const spargel_context *context, spg_array values) {
  return spg_cpu_state_of(context)->kernels->qr_for(values.type);
}

static spg_stage_data data_of(const spg_stage *stage) {
  if (!stage)
    return (spg_stage_data){0};
  return (spg_stage_data){spg_data(stage->fronts),    spg_data(stage->strips),
                          spg_data(stage->slots),     spg_data(stage->columns),
                          spg_data(stage->relatives), spg_data(stage->factors),
                          stage->columns.count};
}

/* A stage has many short steps, each of which would wake every thread. */
static int parts_for(const spargel_context *context, int64_t elements) {
  return spg_cpu_parts(context, elements / 8);
}

static double work_of_first(const spg_stage *stage, int fronts) {
  double total = 0;
  for (int f = 0; f < fronts; f++)
    total += spg_front_work(&stage->host_fronts[f]);
  return total;
}

/* The first few fronts, up to the last that would keep one thread busy for too long: longer than
 * the others, or than a checkpoint should wait. */
static int count_shared(const spg_stage *stage, double total, int threads) {
  const double most_unchecked = 0x1p30;
  int shared = 0;
  for (int f = 0; f < stage->front_count && stage->host_fronts[f].cols > 4 * SPG_STRIP; f++) {
    double work = spg_front_work(&stage->host_fronts[f]);
    if (spg_is_small_front(&stage->host_fronts[f]))
      continue;
    if ((threads > 1 && work * 4 * threads > total) || work > most_unchecked)
      shared = f + 1;
  }
  return shared;
}

/* Strip `step` of each front is updated and then factorized, first, while the other threads update
 * the later strips with the one before it. A small front among them is done whole at the first
 * step. */
static void run_step(const spargel_context *context, const spg_cpu_qr_kernels *kernels,
                     const spg_stage *stage, const spg_cpu_qr_job *job, int threads, int step,
                     int fronts) {
  int64_t next = 0, tasks = fronts + (step ? spg_strips_of(stage, fronts) : 0);
  int parts = (int)spg_min(threads, tasks);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    void *spare = spg_cpu_workspace(context, part);
    for (int64_t task; (task = spg_cpu_take_turn(&next, 1)) < tasks;) {
      bool leads = task < fronts;
      /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every stage has strips */
      int64_t f = leads ? task : job->stage.strips[task - fronts].front;
      const spg_front *front = &stage->host_fronts[f];
      int s = leads ? step : (int)(task - fronts) - front->first_strip;
      if (spg_is_small_front(front)) {
        if (step == 0)
          kernels->factorize_small(job, front, spare);
        continue;
      }
      if (step && (leads || s > step))
        kernels->update_strip(job, front, step - 1, s, spare);
      if (leads)
        kernels->factorize_strip(job, front, s, spare);
    }
  }
}

typedef struct {
  const spg_cpu_qr_kernels *kernels;
  const spg_cpu_qr_job *job;
  const spg_front *fronts;
} whole_fronts;

static void factorize_fronts(const void *data, const spg_cpu_turn *turn) {
  const whole_fronts *whole = data;
  void *spare = turn->workspace;
  for (const spg_front *front = whole->fronts + turn->first; front < whole->fronts + turn->end;
       front++)
    if (spg_is_small_front(front))
      whole->kernels->factorize_small(whole->job, front, spare);
    else
      for (int s = 0; s < spg_strip_count(front); s++) {
        for (int by = 0; by < s; by++)
          whole->kernels->update_strip(whole->job, front, by, s, spare);
        whole->kernels->factorize_strip(whole->job, front, s, spare);
      }
}

static spargel_status factorize_with(spargel_context *context, const spg_stage *stage,
                                     spg_array workspace, const spg_cpu_qr_job *job) {
  const spg_cpu_qr_kernels *kernels = kernels_for(context, workspace);
  double work = work_of_first(stage, stage->front_count);
  int parts = parts_for(context, spg_max(workspace.count, (int64_t)fmin(work / 32, 0x1p60)));
  int shared = count_shared(stage, work, parts);
  double share = shared ? work_of_first(stage, shared) / work : 0;
  for (int step = 0, fronts = shared; (fronts = spg_fronts_at_step(stage, step, fronts)); step++) {
    run_step(context, kernels, stage, job, parts, step, fronts);
    SPG_TRY(spg_phase_checkpoint(context, share * spg_share_after_step(stage, step)));
  }
  whole_fronts rest = {kernels, job, job->stage.fronts + shared};
  int64_t turn = spg_cpu_rows_a_turn(stage->front_count, 4 * parts);
  return spg_cpu_run_turns(
      context,
      &(spg_cpu_loop){factorize_fronts, &rest, stage->front_count - shared, turn, parts, share});
}

static bool has_large_front(const spg_stage *stage) {
  for (int f = 0; f < stage->front_count; f++)
    if (!spg_is_small_front(&stage->host_fronts[f]))
      return true;
  return false;
}

/* Small fronts have no product for BLAS, so a small problem never loads it. */
static spargel_status factorize(spargel_context *context, const spg_stage *stage,
                                spg_array workspace, double tolerance) {
  spg_cpu_qr_job job = {data_of(stage), .workspace = spg_data(workspace), .tolerance = tolerance};
  if (stage->tallest >= SPG_STRIP && has_large_front(stage))
    SPG_TRY(spg_borrow_gemm(workspace.type, &job.gemm));
  spargel_status status = factorize_with(context, stage, workspace, &job);
  spg_return_gemm(job.gemm);
  return status;
}

typedef void range_fn(const void *data, int64_t first, int64_t end);

/* A deep tree has hundreds of short loops, and even a team of one would cost a system call each. */
static void share_range(int parts, int64_t count, range_fn *run, const void *data) {
  if (parts == 1) {
    run(data, 0, count);
    return;
  }
  int64_t next = 0, turn = spg_cpu_rows_a_turn(count, parts);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    for (int64_t first; (first = spg_cpu_take_turn(&next, turn)) < count;)
      run(data, first, spg_min(first + turn, count));
}

typedef struct {
  spg_cpu_qr_job job;
  const spg_cpu_qr_kernels *kernels;
} packing_job;

static void pack_strips(const void *data, int64_t first, int64_t end) {
  const packing_job *own = data;
  for (int64_t s = first; s < end; s++)
    own->kernels->pack_strip(&own->job, (int32_t)s);
}

static spargel_status pack(spargel_context *context, const spg_stage *stage,
                           const spg_packing *packing) {
  packing_job own = {
      {data_of(stage), data_of(packing->next), spg_data(packing->workspace), .packing = packing},
      kernels_for(context, packing->workspace)};
  share_range(parts_for(context, packing->workspace.count), stage->strip_count, pack_strips, &own);
  return SPARGEL_OK;
}

typedef struct {
  spg_cpu_qr_job job;
  spg_cpu_qr_vector_fn *kernel;
} vector_job;

/* A task is one front and one vector. */
static void run_vector_tasks(const void *data, int64_t first, int64_t end) {
  const vector_job *own = data;
  int64_t count = own->job.vectors->count, vector = first % count;
  const spg_front *front = own->job.stage.fronts + first / count;
  for (int64_t task = first; task < end; task++) {
    own->kernel(&own->job, front, vector);
    if (++vector == count) {
      vector = 0;
      front++;
    }
  }
}

static spargel_status for_each_vector(const spargel_context *context, const spg_stage *stage,
                                      const spg_stage *before, const spg_front_vectors *vectors,
                                      spg_cpu_qr_vector_fn *kernel) {
  vector_job own = {{data_of(stage), data_of(before), .vectors = vectors}, kernel};
  int64_t tasks = stage->front_count * vectors->count;
  int parts = (int)spg_min(parts_for(context, stage->factors.count * vectors->count), tasks);
  if (tasks > 0)
    share_range(parts, tasks, run_vector_tasks, &own);
  return SPARGEL_OK;
}

static spargel_status reflect(spargel_context *context, const spg_stage *stage,
                              const spg_front_vectors *vectors, bool adjoint) {
  const spg_cpu_qr_kernels *kernels = kernels_for(context, vectors->by_row);
  return for_each_vector(context, stage, NULL, vectors,
                         adjoint ? kernels->reflect_adjoint : kernels->reflect);
}

static spargel_status solve_r(spargel_context *context, const spg_stage *stage,
                              const spg_front_vectors *vectors) {
  return for_each_vector(context, stage, NULL, vectors,
                         kernels_for(context, vectors->by_row)->solve_r);
}

static spargel_status solve_r_adjoint(spargel_context *context, const spg_stage *stage,
                                      const spg_stage *before, const spg_front_vectors *vectors) {
  return for_each_vector(context, stage, before, vectors,
                         kernels_for(context, vectors->by_row)->solve_r_adjoint);
}

const spg_qr_ops spg_cpu_qr_ops = {factorize, pack, reflect, solve_r, solve_r_adjoint};
