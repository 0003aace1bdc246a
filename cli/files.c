/* A subcommand's inputs and output. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report.h"

bool is_complex(spargel_type type) {
  return type == SPARGEL_CF32 || type == SPARGEL_CF64 || type == SPARGEL_CF16 ||
         type == SPARGEL_CBF16;
}

bool is_double(spargel_type type) {
  return type == SPARGEL_F64 || type == SPARGEL_CF64;
}

bool keeps_shape(spargel_op op) {
  return op == SPARGEL_OP_NONE || op == SPARGEL_OP_CONJUGATE;
}

spargel_type vector_type(const job *work) {
  spargel_type type = work->shape.value_type;
  if (is_double(type))
    return type;
  return type == SPARGEL_I8 || type == SPARGEL_I32 ? SPARGEL_I32
         : is_complex(type)                        ? SPARGEL_CF32
                                                   : SPARGEL_F32;
}

const char *output_path(const arguments *given) {
  return strcmp(given->output, "-") == 0 ? "/dev/stdout" : given->output;
}

bool has_format(const char *path, const char *suffix) {
  static const char *const compressions[] = {"", ".gz", ".bz2", ".xz", ".zst", ".lz4", ".lz"};
  for (size_t i = 0; i < sizeof compressions / sizeof *compressions; i++) {
    char ending[16];
    size_t length = (size_t)snprintf(ending, sizeof ending, "%s%s", suffix, compressions[i]);
    if (strlen(path) >= length && strcasecmp(path + strlen(path) - length, ending) == 0)
      return true;
  }
  return false;
}

bool writes_to_stdout(const arguments *given) {
  return given->output && (strcmp(output_path(given), "/dev/stdout") == 0 ||
                           strcmp(given->output, "/dev/fd/1") == 0);
}

const char *input_path(const char *word) {
  return strcmp(word, "-") == 0 ? "/dev/stdin" : word;
}

const char *table_hint(int64_t rows, int64_t cols, int64_t length) {
  return rows == length + 1 ? "; if its first line has headings, as pandas writes them, put a # "
                              "before that line"
                            : "";
}

/* What the command will ask of the device. A solve needs no double precision there. */
static uint64_t features_needed(const arguments *given) {
  bool multiplies = given->plan || given->run == run_multiply || given->run == run_sddmm;
  if (given->type == SPARGEL_I8 || (multiplies && given->type == SPARGEL_I32))
    return SPARGEL_FEATURE_INTEGER_VALUES;
  return multiplies && (!given->type || is_double(given->type)) ? SPARGEL_FEATURE_DOUBLE : 0;
}

/* The automatic choice is the CPU if the best device cannot do the job. */
int open_device(const arguments *given, job *work) {
  spargel_context_options options = given->context;
  work->device.size = sizeof work->device;
  CHECK(given, spargel_device_describe(options.backend, options.device, &work->device));
  if (options.backend == SPARGEL_BACKEND_AUTO && features_needed(given) & ~work->device.features)
    options.backend = SPARGEL_BACKEND_CPU;
  CHECK(given, spargel_context_create(&options, &work->context));
  CHECK(given, spargel_context_describe(work->context, &work->device));
  return 0;
}

static int describe_first(const arguments *given, job *work) {
  spargel_dense_desc dense = {.size = sizeof dense};
  work->shape.size = sizeof work->shape;
  if (work->A) {
    CHECK(given, spargel_matrix_describe(work->A, &work->shape));
    return 0;
  }
  CHECK(given, spargel_dense_describe(work->a, &dense));
  work->shape.value_type = dense.type;
  work->shape.rows = dense.rows;
  work->shape.cols = dense.cols;
  work->shape.entries = dense.rows * dense.cols;
  return 0;
}

int load_first(const arguments *given, input_form form, job *work) {
  const char *path = input_path(given->inputs[0]);
  spargel_read_options options = {
      .size = sizeof options, .value_type = given->type, .info = &work->file};
  work->file.size = sizeof work->file;
  STEP(check_paths(given));
  STEP(open_device(given, work));
  if (form == AS_SPARSE)
    CHECK(given, spargel_matrix_read(work->context, path, &options, &work->A));
  else if (form == AS_DENSE)
    CHECK(given, spargel_dense_read(work->context, path, &options, &work->a));
  else
    CHECK(given, spargel_read(work->context, path, &options, &work->A, &work->a));
  return describe_first(given, work);
}

int load_matrix(const arguments *given, job *work) {
  return load_first(given, AS_SPARSE, work);
}

int convert_matrix(const arguments *given, job *work, spargel_convert_options options) {
  spargel_matrix *old = work->A;
  options.size = sizeof options;
  if (given->drop)
    CHECK(given, spargel_drop_small(work->context, old, given->drop_tolerance, &options, &work->A));
  else
    CHECK(given, spargel_convert(work->context, old, &options, &work->A, NULL));
  spargel_matrix_destroy(old);
  CHECK(given, spargel_matrix_describe(work->A, &work->shape));
  return 0;
}

/* The length that the operand at `path` must have if it is a vector. */
static int64_t operand_length(const arguments *given, const char *path, const job *work) {
  bool along_rows = given->run == run_multiply ? !keeps_shape(given->op)
                                               : given->run == run_map || path == given->inputs[1];
  return along_rows ? work->shape.rows : work->shape.cols;
}

int load_operand(const arguments *given, const char *path, bool may_be_sparse, job *work) {
  spargel_type type = vector_type(work);
  bool settled = given->type || is_complex(type);
  spargel_read_options options = {.size = sizeof options,
                                  .value_type = settled ? type : SPARGEL_TYPE_DEFAULT,
                                  .list_length = operand_length(given, path, work)};
  spargel_dense_desc dense = {.size = sizeof dense};
  spargel_matrix_desc sparse = {.size = sizeof sparse};
  if (may_be_sparse)
    CHECK(given, spargel_read(work->context, input_path(path), &options, &work->B, &work->b));
  else
    CHECK(given, spargel_dense_read(work->context, input_path(path), &options, &work->b));
  CHECK(given, work->B ? spargel_matrix_describe(work->B, &sparse)
                       : spargel_dense_describe(work->b, &dense));
  spargel_type found = work->B ? sparse.value_type : dense.type;
  if (found == type)
    return 0;
  work->shape.value_type = found;
  return work->A ? convert_matrix(given, work, (spargel_convert_options){.value_type = found}) : 0;
}

static int write_as_array(const arguments *given, job *work, const spargel_matrix_desc *shape) {
  spargel_dense_desc desc = {
      .size = sizeof desc, .type = shape->value_type, .rows = shape->rows, .cols = shape->cols};
  CHECK(given, spargel_dense_create(work->context, &desc, &work->x));
  CHECK(given, spargel_to_dense(work->context, work->result, work->x));
  CHECK(given, spargel_write(work->context, NULL, work->x, output_path(given), &given->write));
  return 0;
}

int write_result(const arguments *given, job *work) {
  spargel_matrix_desc shape = {.size = sizeof shape};
  CHECK(given, spargel_matrix_describe(work->result, &shape));
  if (given->dense)
    STEP(write_as_array(given, work, &shape));
  else
    CHECK(given,
          spargel_write(work->context, work->result, NULL, output_path(given), &given->write));
  report_written(given, work, shape.rows, shape.cols);
  return 0;
}

int host_array(const arguments *given, job *work, int64_t count, size_t size, void **array) {
  void **slot = work->host;
  while (*slot)
    slot++;
  *array = *slot = calloc((size_t)count + 1, size);
  return *slot ? 0 : fail(given, SPARGEL_OUT_OF_MEMORY, "out of host memory");
}
