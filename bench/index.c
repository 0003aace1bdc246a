/* Indexing and elementwise arithmetic, each with the allocation of its result. The indices are on
 * the device. bench/python_indexing.py has the comparison with CuPy. */
#include "bench.h"

typedef enum { SELECT, REFILL, PERMUTE, TRIANGLE, GET, SET, STACK, ADD, MULTIPLY, SCALE } operation;

static const char *const columns[] = {"select_ms", "replay_ms", "permute_ms", "tril_ms",
                                      "get_ms",    "set_ms",    "hstack_ms",  "add_ms",
                                      "times_ms",  "scale_ms"};

typedef struct {
  spargel_context *context;
  spargel_matrix *A, *transpose, *part, *result;
  spargel_plan *plan;
  spargel_index quarter, order;
  spargel_dense *values;
  operation which;
} operands;

static void drop_result(void *data) {
  operands *o = data;
  spargel_matrix_destroy(o->result);
  o->result = NULL;
}

static spargel_status call(operands *o) {
  spargel_scalar one = spargel_real(1);
  switch (o->which) {
  case SELECT:
    return spargel_select(o->context, o->A, &o->quarter, &o->quarter, NULL, &o->result, NULL);
  case REFILL:
    return spargel_refill(o->plan, o->A, o->part);
  case PERMUTE:
    return spargel_select(o->context, o->A, &o->order, &o->order, NULL, &o->result, NULL);
  case TRIANGLE:
    return spargel_select_band(o->context, o->A, INT64_MIN, 0, NULL, &o->result, NULL);
  case GET:
    return spargel_get_points(o->context, o->A, NULL, &o->order, o->values);
  case SET:
    return spargel_set_points(o->context, o->A, NULL, &o->order, o->values, NULL, &o->result);
  case STACK:
    return spargel_concatenate(o->context, 1, 2, (const spargel_matrix *[]){o->A, o->transpose},
                               NULL, &o->result);
  case ADD:
    return spargel_add(o->context, one, o->A, one, o->transpose, NULL, &o->result);
  case MULTIPLY:
    return spargel_multiply_elements(o->context, o->A, o->transpose, NULL, &o->result);
  default:
    return spargel_scale(o->context, one, o->values, o->transpose, o->values);
  }
}

static void run_operation(void *data) {
  MUST(call(data));
}

/* A sorted random quarter of the rows, or a random permutation of all. */
static spargel_dense *random_indices(const bench *run, int64_t n, bool all, spargel_index *index) {
  int32_t *list = allocate(n, sizeof *list);
  int64_t count = 0;
  for (int32_t i = 0; i < n; i++)
    if (all || random_bits(7, (uint64_t)i) % 4 == 0) {
      int64_t other = all ? (int64_t)(random_bits(8, (uint64_t)i) % (uint64_t)(i + 1)) : count;
      list[count++] = list[other];
      list[other] = i;
    }
  spargel_dense *stored;
  MUST(spargel_vector_create(run->context, SPARGEL_I32, count, list, &stored));
  free(list);
  *index = spargel_list(values_of(stored), count);
  return stored;
}

static void measure(const bench *run, const host_matrix *host, const spargel_matrix *A,
                    spargel_type type) {
  operands o = {run->context, (spargel_matrix *)A,
                converted(run, A, (spargel_convert_options){.op = SPARGEL_OP_TRANSPOSE}),
                .values = random_vector(run, type, host->rows, 3)};
  spargel_dense *quarter = random_indices(run, host->rows, false, &o.quarter);
  spargel_dense *order = random_indices(run, host->rows, true, &o.order);
  MUST(spargel_select(run->context, A, &o.quarter, &o.quarter, NULL, &o.part, &o.plan));
  begin_row("index");
  text_cell("matrix", host->name);
  text_cell("type", spargel_type_name(type));
  for (o.which = SELECT; o.which <= SCALE; o.which++)
    number_cell(columns[o.which],
                1e3 * median_seconds(run, (task){run_operation, &o, drop_result}));
  spargel_plan_destroy(o.plan);
  spargel_matrix_destroy(o.part);
  spargel_matrix_destroy(o.transpose);
  spargel_dense_destroy(o.values);
  spargel_dense_destroy(quarter);
  spargel_dense_destroy(order);
}

void bench_index(const bench *run, const host_matrix *host) {
  if (host->rows == host->cols)
    for_each_type(run, host, measure);
  else
    fprintf(stderr, "  skipped, since it is not square\n");
}
