/* spargel info */
#include <string.h>

#include "output.h"
#include "report.h"
#include "spy.h"

typedef struct {
  int64_t shortest, longest, empty, diagonal_entries;
  double mean;
  uint64_t symmetry;
  spargel_plan_info plan; /* its description is NULL without --plan */
} facts;

static facts measure_rows(const pattern *A) {
  facts found = {.shortest = A->rows ? INT64_MAX : 0};
  for (int64_t row = 0; row < A->rows; row++) {
    int64_t first = index_at(A, A->offsets, row), length = index_at(A, A->offsets, row + 1) - first;
    found.shortest = length < found.shortest ? length : found.shortest;
    found.longest = length > found.longest ? length : found.longest;
    found.empty += length == 0;
    for (int64_t k = first; k < first + length; k++)
      found.diagonal_entries += index_at(A, A->columns, k) == row;
  }
  found.mean = A->rows ? (double)index_at(A, A->offsets, A->rows) / (double)A->rows : 0;
  return found;
}

/* In Matrix Market's words. */
static const char *symmetry_name(uint64_t symmetry, spargel_type type) {
  if (symmetry & SPARGEL_HERMITIAN && is_complex(type))
    return "hermitian";
  if (symmetry & SPARGEL_SYMMETRIC)
    return "symmetric";
  return symmetry & SPARGEL_SKEW_SYMMETRIC ? "skew-symmetric" : "general";
}

static const char *layout_name(const spargel_file_info *file) {
  return file->is_array ? "array" : "coordinate";
}

static int64_t csr_bytes(const spargel_matrix_desc *shape) {
  return (shape->entries + shape->rows + 1) * (int64_t)spargel_type_size(shape->index_type) +
         shape->entries * (int64_t)spargel_type_size(shape->value_type);
}

static void print_text(const arguments *given, const job *work, const pattern *A,
                       const facts *found) {
  FILE *stream = report_stream(given);
  print_matrix_line(stream, given, work);
  if (strncmp(given->inputs[0], "gallery:", strlen("gallery:")) != 0)
    fprintf(stream, "file        %s %s %s\n", layout_name(&work->file),
            field_names[work->file.field], symmetry_names[work->file.symmetry]);
  fprintf(stream, "symmetry    %s%s\n", symmetry_name(found->symmetry, work->shape.value_type),
          found->symmetry == SPARGEL_SYMMETRIC_PATTERN ? ", with a symmetric pattern" : "");
  fprintf(stream, "row lengths %" PRId64 " to %" PRId64 ", mean %.1f; %" PRId64 " empty\n",
          found->shortest, found->longest, found->mean, found->empty);
  fprintf(stream, "diagonal    %" PRId64 " of %" PRId64 " entries stored\n",
          found->diagonal_entries, A->rows < A->cols ? A->rows : A->cols);
  if (found->plan.description)
    fprintf(stream, "plan        %s\nplan memory %.3g MB, beside %.3g MB of CSR\n",
            found->plan.description, (double)found->plan.bytes / 1e6,
            (double)csr_bytes(&work->shape) / 1e6);
  if (!given->output)
    print_spy(stream, A);
}

static void print_json(const arguments *given, const job *work, const facts *found) {
  json_object object = json_open(report_stream(given));
  json_text(&object, "status", spargel_status_name(SPARGEL_OK));
  json_matrix_and_device(&object, given, work);
  json_text(&object, "file_layout", layout_name(&work->file));
  json_text(&object, "file_field", field_names[work->file.field]);
  json_text(&object, "file_symmetry", symmetry_names[work->file.symmetry]);
  json_text(&object, "symmetry", symmetry_name(found->symmetry, work->shape.value_type));
  json_flag(&object, "symmetric_pattern", found->symmetry & SPARGEL_SYMMETRIC_PATTERN);
  json_count(&object, "shortest_row", found->shortest);
  json_count(&object, "longest_row", found->longest);
  json_real(&object, "mean_row", found->mean);
  json_count(&object, "empty_rows", found->empty);
  json_count(&object, "diagonal_entries", found->diagonal_entries);
  if (found->plan.description) {
    json_text(&object, "plan", found->plan.description);
    json_count(&object, "plan_bytes", found->plan.bytes);
    json_count(&object, "csr_bytes", csr_bytes(&work->shape));
  }
  json_close(&object);
}

int run_info(const arguments *given, job *work) {
  STEP(load_matrix(given, work));
  pattern A = {work->shape.rows, work->shape.cols, work->shape.index_type};
  size_t index_size = spargel_type_size(A.index_type);
  STEP(host_array(given, work, A.rows + 1, index_size, &A.offsets));
  STEP(host_array(given, work, work->shape.entries, index_size, &A.columns));
  CHECK(given, spargel_matrix_download(work->context, work->A, A.offsets, NULL, A.columns, NULL));
  facts found = measure_rows(&A);
  CHECK(given, spargel_matrix_symmetry(work->context, work->A, &found.symmetry));
  if (given->plan) {
    spargel_spmv_options packed = {
        .size = sizeof packed, .algorithm = SPARGEL_ALGORITHM_PACKED, .x_type = vector_type(work)};
    found.plan.size = sizeof found.plan;
    CHECK(given, spargel_spmv_plan(work->context, work->A, &packed, &work->plan));
    CHECK(given, spargel_plan_describe(work->plan, &found.plan));
  }
  if (given->output)
    STEP(write_text(given, writes_to_stdout(given) ? "-" : given->output, print_spy_svg,
                    &(spy_plot){&A, given->inputs[0]}));
  if (given->json)
    print_json(given, work, &found);
  else
    print_text(given, work, &A, &found);
  return 0;
}
