/* spargel order: an order of the columns, and what it costs. */
#include "output.h"
#include "report.h"

typedef struct {
  int64_t count, *columns;
  spargel_ordering_info info;
  double seconds;
} found_order;

/* A column a line, as slice reads it from @FILE. */
static void print_columns(FILE *stream, const void *data) {
  const found_order *found = data;
  for (int64_t k = 0; k < found->count; k++)
    fprintf(stream, "%" PRId64 "\n", found->columns[k]);
}

static void report_as_json(const arguments *given, const job *work, const found_order *found) {
  json_object object = json_open(report_stream(given));
  json_text(&object, "status", spargel_status_name(SPARGEL_OK));
  json_matrix_and_device(&object, given, work);
  json_text(&object, "ordering", spargel_ordering_name(found->info.ordering));
  json_flag(&object, "by_columns", found->info.by_columns);
  json_count(&object, "bandwidth", found->info.bandwidth);
  json_count(&object, "factor_entries", found->info.entries);
  json_real(&object, "flops", found->info.flops);
  json_real(&object, "order_seconds", found->seconds);
  json_text(&object, "output", given->output);
  json_close(&object);
}

static void report_as_text(const arguments *given, const job *work, const found_order *found) {
  const spargel_ordering_info *info = &found->info;
  FILE *stream = report_stream(given);
  print_matrix_line(stream, given, work);
  fprintf(stream, "ordering    %s of %s, in %.3f s\n", spargel_ordering_name(info->ordering),
          info->by_columns ? "A^H A" : "A + A^T", found->seconds);
  fprintf(stream, "bandwidth   %" PRId64 "\n", info->bandwidth);
  fprintf(stream, "factor      %" PRId64 " entries, %.2e flops\n", info->entries, info->flops);
  if (!given->output)
    return;
  fputs("output      written to ", stream);
  print_escaped(stream, FOR_TERMINAL, given->output);
  fputc('\n', stream);
}

int run_order(const arguments *given, job *work) {
  STEP(load_matrix(given, work));
  found_order found = {work->shape.cols, .info.size = sizeof found.info};
  STEP(host_array(given, work, found.count, sizeof *found.columns, (void **)&found.columns));
  spargel_ordering_options options = {sizeof options, given->qr.ordering,
                                      .flags = given->by_columns ? SPARGEL_COLUMNS_ALONE : 0};
  double start = seconds_now();
  CHECK(given, spargel_find_ordering(work->context, work->A, &options, found.columns, &found.info));
  found.seconds = seconds_now() - start;
  if (given->output)
    STEP(write_text(given, given->output, print_columns, &found));
  if (given->json)
    report_as_json(given, work, &found);
  else if (!writes_to_stdout(given))
    report_as_text(given, work, &found);
  return 0;
}
