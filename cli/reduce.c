/* spargel reduce: a number for each row or column, or for the whole matrix; top k; softmax. */
#include "output.h"
#include "report.h"

/* In the order of spargel_reduction, and then the operations that are not in it. */
const char *const reduction_names[] = {"sum",    "mean",    "count",   "norm1",   "norm2",
                                       "min",    "max",     "min-abs", "max-abs", "argmin",
                                       "argmax", "softmax", NULL};
enum { ARGMIN = SPARGEL_REDUCE_MAX_ABS + 1, ARGMAX, SOFTMAX };

const char *const axis_names[] = {"matrix", "row", "column", NULL}; /* as spargel_axis */

typedef struct {
  int64_t lines, per_line, *indices;
} places;

static int64_t result_count(const arguments *given, const job *work) {
  return given->axis == SPARGEL_EACH_ROW      ? work->shape.rows
         : given->axis == SPARGEL_EACH_COLUMN ? work->shape.cols
                                              : 1;
}

static int write_numbers(const arguments *given, job *work, const spargel_reduce_options *options) {
  spargel_reduction reduction = given->reduction;
  bool keeps_phase = reduction == SPARGEL_REDUCE_SUM || reduction == SPARGEL_REDUCE_MEAN ||
                     reduction == SPARGEL_REDUCE_MIN || reduction == SPARGEL_REDUCE_MAX;
  spargel_type type =
      keeps_phase && is_complex(work->shape.value_type) ? SPARGEL_CF64 : SPARGEL_F64;
  int64_t count = result_count(given, work);
  CHECK(given, spargel_vector_create(work->context, type, count, NULL, &work->x));
  CHECK(given, spargel_reduce(work->context, reduction, given->axis, work->A, work->x, options));
  CHECK(given, spargel_dense_write(work->context, work->x, output_path(given)));
  report_written(given, work, count, 1);
  return 0;
}

static void print_places(FILE *stream, const void *data) {
  const places *found = data;
  for (int64_t k = 0; k < found->lines * found->per_line; k++)
    fprintf(stream, "%" PRId64 "%c", found->indices[k], (k + 1) % found->per_line ? ' ' : '\n');
}

static int write_places(const arguments *given, job *work, const spargel_reduce_options *options) {
  places found = {result_count(given, work), given->axis == SPARGEL_WHOLE ? 2 : 1};
  STEP(host_array(given, work, found.lines * found.per_line, sizeof *found.indices,
                  (void **)&found.indices));
  CHECK(given,
        spargel_arg_reduce(work->context,
                           given->reduction == ARGMIN ? SPARGEL_REDUCE_MIN : SPARGEL_REDUCE_MAX,
                           given->axis, work->A, found.indices, options));
  STEP(write_text(given, given->output, print_places, &found));
  report_written(given, work, found.lines, found.per_line);
  return 0;
}

static int write_matrix(const arguments *given, job *work) {
  if (given->reduction == SOFTMAX) {
    CHECK(given, spargel_convert(work->context, work->A, NULL, &work->result, NULL));
    CHECK(given, spargel_softmax(work->context, given->axis, work->result));
  } else {
    CHECK(given, spargel_top_k(work->context, given->reduction, given->axis, work->A, given->top,
                               NULL, &work->result));
  }
  return write_result(given, work);
}

int run_reduce(const arguments *given, job *work) {
  spargel_reduce_options options = {sizeof options, given->stored_only ? SPARGEL_STORED_ONLY : 0};
  if (given->top && (given->reduction < SPARGEL_REDUCE_MIN || given->reduction >= ARGMIN))
    return fail(given, SPARGEL_INVALID_ARGUMENT, "--top needs --by min, max, min-abs or max-abs");
  STEP(load_matrix(given, work));
  if (given->top || given->reduction == SOFTMAX)
    return write_matrix(given, work);
  return given->reduction >= ARGMIN ? write_places(given, work, &options)
                                    : write_numbers(given, work, &options);
}
