/* Extracts the dense subgraph of each vertex's neighbours. All vertices are taken, except in the
 * matrix "hoods", where 20,000 evenly spaced ones are. Bytes and bits mark the values above 1;
 * integer values are all 1, so their threshold is 0.5. */
#include <math.h>
#include <string.h>

#include "bench.h"

enum { HOODS_STRIDE = 5, CHECKED_SETS = 40 };

typedef struct {
  const bench *run;
  const spargel_matrix *A;
  spargel_index rows;
  spargel_extract_options options;
  spargel_plan *plan;
  spargel_block_batch all;
  spargel_dense *output; /* NULL if it is too large for one array */
} extraction;

static void drop_plan(void *data) {
  extraction *e = data;
  spargel_plan_destroy(e->plan);
  e->plan = NULL;
}

static void make_plan(void *data) {
  extraction *e = data;
  spargel_sets sets = {.size = sizeof sets, .pattern = e->A, .pattern_rows = &e->rows};
  MUST(spargel_extract_plan(e->run->context, e->A, &sets, NULL, &e->options, &e->plan));
  MUST(spargel_extract_layout(e->plan, &e->all));
}

static void stream(void *data) {
  const extraction *e = data;
  spargel_block_batch batch = {.size = sizeof batch};
  for (int64_t first = 0; first < e->all.count; first += batch.count)
    MUST(spargel_extract_batch(e->plan, first, &batch));
}

static void run_plan(void *data) {
  const extraction *e = data;
  MUST(spargel_extract_run(e->plan, values_of(e->output), e->all.bytes));
}

static int compare_columns(const void *a, const void *b) {
  return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static double host_element(const host_matrix *A, int32_t row, int32_t column) {
  const int32_t *found =
      bsearch(&column, A->columns + A->offsets[row],
              (size_t)(A->offsets[row + 1] - A->offsets[row]), sizeof column, compare_columns);
  return found ? A->values[found - A->columns] : 0;
}

static bool is_right(const extraction *e, spargel_type type, const unsigned char *row, int64_t j,
                     double value) {
  value = type == SPARGEL_F32 ? (float)value : type == SPARGEL_I32 ? rint(value) : value;
  if (e->options.output != SPARGEL_OUTPUT_VALUES)
    return (e->options.output == SPARGEL_OUTPUT_BYTES ? row[j] : row[j / 8] >> j % 8 & 1) ==
           (value > e->options.threshold);
  return value == (type == SPARGEL_F32   ? ((const float *)row)[j]
                   : type == SPARGEL_I32 ? (double)((const int32_t *)row)[j]
                                         : ((const double *)row)[j]);
}

static void check_some(const extraction *e, const host_matrix *A, spargel_type type) {
  spargel_block_batch batch = {.size = sizeof batch};
  for (int64_t k = 0; k < e->all.count; k += e->all.count / CHECKED_SETS + 1) {
    MUST(spargel_extract_batch(e->plan, k, &batch));
    const int32_t *set = A->columns + A->offsets[k * e->rows.step];
    for (int64_t n = batch.rows[0], i = 0; i < n; i++)
      for (int64_t j = 0; j < n; j++)
        if (!is_right(e, type,
                      (const unsigned char *)batch.data +
                          i * (batch.offsets[1] - batch.offsets[0]) / n,
                      j, host_element(A, set[i], set[j])))
          die("element (%" PRId64 ", %" PRId64 ") of set %" PRId64 " is wrong", i, j, k);
  }
}

/* Extracts all the blocks at once if the device has room, and otherwise in batches that stay on the
 * device. */
static double seconds_on_device(extraction *e) {
  const spargel_device_info *device = &e->run->device;
  if (e->all.bytes < device->largest_array_bytes && e->all.bytes < device->memory_bytes / 8) {
    MUST(spargel_vector_create(e->run->context, SPARGEL_F32, e->all.bytes / 4 + 1, NULL,
                               &e->output));
    double seconds = median_seconds(e->run, (task){run_plan, e});
    spargel_dense_destroy(e->output);
    return seconds;
  }
  drop_plan(e);
  e->options.flags = SPARGEL_BATCHES_ON_DEVICE;
  make_plan(e);
  return median_seconds(e->run, (task){stream, e});
}

static void measure_output(extraction e, const host_matrix *host, spargel_type type) {
  static const char *const outputs[] = {"values", "bytes", "bits"};
  double planning = median_seconds(e.run, (task){make_plan, &e, drop_plan});
  check_some(&e, host, type);
  double streamed = median_seconds(e.run, (task){stream, &e}), seconds = seconds_on_device(&e);
  begin_row("extract");
  text_cell("matrix", host->name);
  text_cell("type", spargel_type_name(type));
  text_cell("output", outputs[e.options.output]);
  number_cell("sets", (double)e.all.count);
  number_cell("mb", (double)e.all.bytes / 1e6);
  number_cell("plan_ms", 1e3 * planning);
  number_cell("ms", 1e3 * seconds);
  number_cell("us_a_set", 1e6 * seconds / (double)e.all.count);
  number_cell("us_a_set_with_plan", 1e6 * (seconds + planning) / (double)e.all.count);
  number_cell("to_host_ms", 1e3 * streamed);
  drop_plan(&e);
}

static void measure(const bench *run, const host_matrix *host, const spargel_matrix *A,
                    spargel_type type) {
  int64_t step = strcmp(host->name, "hoods") == 0 ? HOODS_STRIDE : 1;
  if (type != SPARGEL_F32 && type != SPARGEL_F64 && type != SPARGEL_I32)
    die("extract takes the types f32, f64 and i32");
  for (int output = SPARGEL_OUTPUT_VALUES; output <= SPARGEL_OUTPUT_BITS; output++) {
    spargel_extract_options options = {sizeof options, output, output ? SPARGEL_GREATER : 0,
                                       !output               ? 0
                                       : type == SPARGEL_I32 ? 0.5
                                                             : 1};
    measure_output((extraction){run, A, spargel_range(0, host->rows / step, step), options,
                                .all.size = sizeof(spargel_block_batch)},
                   host, type);
  }
}

void bench_extract(const bench *run, const host_matrix *host) {
  if (host->rows == host->cols) /* a set of columns also selects rows */
    for_each_type(run, host, measure);
  else
    fprintf(stderr, "  skipped, since it is not square\n");
}
