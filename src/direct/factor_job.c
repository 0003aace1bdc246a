#include "direct/factor_job.h"

static spg_vectors vectors_of(spg_columns columns, const spargel_dense *dense, spg_vectors shape) {
  shape.values = columns.values;
  shape.row_stride = columns.row_stride;
  shape.column_stride = columns.column_stride;
  shape.item_stride = dense->batch > 1 ? dense->batch_stride : 0;
  return spg_some_columns(shape, 0, shape.count);
}

spargel_status spg_read_job(const spargel_factor *factor, const spargel_dense *b,
                            const spargel_dense *x, spg_direct_job *job) {
  spargel_context *context = factor->context;
  SPG_TRY(spg_check_op("op", job->op));
  SPG_TRY(spg_check_dense_batch(context, "b", b));
  SPG_TRY(spg_check_dense_batch(context, "x", x));
  SPG_REQUIRE(x->batch == factor->items, "x is a batch of %" PRId64 ", but A is one of %" PRId64,
              x->batch, factor->items);
  SPG_REQUIRE(b->batch == factor->items || b->batch == 1,
              "b is a batch of %" PRId64 ", but A is one of %" PRId64, b->batch, factor->items);
  int64_t rows = spg_transposes(job->op) ? factor->cols : factor->rows;
  int64_t cols = spg_transposes(job->op) ? factor->rows : factor->cols;
  spargel_dense first_b = *b, first_x = *x;
  spg_system_columns system;
  first_b.batch = first_x.batch = 1;
  SPG_TRY(spg_read_system(context, &first_b, &first_x, factor->settings.options.type, rows, cols,
                          &system));
  spg_vectors shape = {.length = rows, .count = system.count, .items = factor->items};
  job->b = vectors_of(system.b, b, shape);
  shape.length = cols;
  job->x = vectors_of(system.x, x, shape);
  SPG_REQUIRE(job->b.item_stride == job->x.item_stride ||
                  !spg_arrays_overlap(context, b->values, x->values),
              "x and b overlap, but are not the same elements");
  return SPARGEL_OK;
}

spargel_dense spg_vectors_as_dense(spargel_context *context, const spg_vectors *v) {
  bool by_rows = v->row_stride != 1;
  return (spargel_dense){.context = context,
                         .order = by_rows ? SPARGEL_ROW_MAJOR : SPARGEL_COLUMN_MAJOR,
                         .rows = v->length,
                         .cols = v->count,
                         .leading = by_rows        ? v->row_stride
                                    : v->count > 1 ? v->column_stride
                                                   : v->length,
                         .batch = 1,
                         .batch_stride = v->values.count,
                         .values = v->values};
}

spg_direct_job spg_job_columns(spg_direct_job job, int64_t first, int64_t most) {
  int64_t count = spg_min(most, job.b.count - first);
  job.b = spg_some_columns(job.b, first, count);
  job.x = spg_some_columns(job.x, first, count);
  job.first_column += first;
  job.results = job.results ? job.results + first : NULL;
  return job;
}

spg_direct_job spg_job_item(spg_direct_job job, int64_t item) {
  job.b = spg_one_item(job.b, item);
  job.x = spg_one_item(job.x, item);
  job.results = job.results ? job.results + item * job.result_stride : NULL;
  return job;
}
