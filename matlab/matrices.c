/* The devices, and the table of matrices. Both outlive a call. */
#include <stdlib.h>
#include <string.h>

#include "gateway.h"

static spargel_context *contexts[BACKENDS][MOST_DEVICES];

static stored *table;
static size_t table_size;

static const char *backend_name(int i) {
  return spargel_backend_name(i);
}

spargel_context *open_device(const mxArray *backend, const mxArray *number) {
  spargel_device_info info = {.size = sizeof info};
  must(spargel_device_describe(choice(backend_name, backend), (int)mxGetScalar(number), &info));
  if ((int)info.backend >= BACKENDS || info.device >= MOST_DEVICES)
    fail("unsupported", "the device's number is too high");
  spargel_context **context = &contexts[info.backend][info.device];
  if (!*context)
    must(spargel_context_create(
        &(spargel_context_options){sizeof(spargel_context_options), info.backend, info.device},
        context));
  must(spargel_context_set_monitor(*context, monitor, NULL, 0.1));
  return *context;
}

stored stored_at(double number) {
  if (!(number >= 0 && number < (double)table_size) || !table[(size_t)number].matrix)
    fail("invalid_argument", "the matrix does not exist");
  return table[(size_t)number];
}

stored operand(const mxArray *number) {
  return stored_at(mxGetScalar(number));
}

void discard(const mxArray *number) {
  spargel_matrix_destroy(operand(number).matrix);
  table[(size_t)mxGetScalar(number)].matrix = NULL;
}

spargel_matrix_desc describe(const spargel_matrix *matrix) {
  spargel_matrix_desc desc = {.size = sizeof desc};
  must(spargel_matrix_describe(matrix, &desc));
  return desc;
}

bool is_complex(stored A) {
  return describe(A.matrix).value_type == SPARGEL_CF64;
}

mxArray *keep(spargel_context *context, spargel_matrix *matrix) {
  size_t number = 0;
  while (number < table_size && table[number].matrix)
    number++;
  if (number == table_size) {
    stored *grown = realloc(table, (table_size + 1) * sizeof *table);
    if (!grown) {
      spargel_matrix_destroy(matrix);
      fail("out_of_memory", "there is no memory for another matrix");
    }
    table = grown;
    table_size++;
  }
  table[number] = (stored){context, matrix};
  spargel_matrix_desc desc = describe(matrix);
  const double facts[] = {(double)number, (double)desc.rows, (double)desc.cols,
                          (double)desc.entries, desc.value_type == SPARGEL_CF64};
  mxArray *result = mxCreateDoubleMatrix(1, 5, mxREAL);
  memcpy(mxGetPr(result), facts, sizeof facts);
  return result;
}
