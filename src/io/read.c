/* Takes a file or a generated problem to the device. */
#include <stdlib.h>

#include "core/host.h"
#include "core/sized.h"
#include "io/assemble.h"

static spargel_status read_triplets(spargel_context *context, const char *path,
                                    const spargel_read_options *options, spg_read_request request,
                                    spargel_read_options *ours, spg_triplets *triplets) {
  static const char gallery[] = "gallery:";
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(path);
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_TRY(spg_choose_value_type("options->value_type", SPARGEL_TYPE_DEFAULT, &ours->value_type));
  SPG_TRY(spg_choose_index_type("options->index_type", SPARGEL_TYPE_DEFAULT, &ours->index_type));
  SPG_REQUIRE(ours->list_length >= 0,
              "options->list_length is %" PRId64 ", but must not be negative", ours->list_length);
  request.value_type = ours->value_type;
  request.list_length = ours->list_length;
  if (ours->info)
    SPG_TRY(spg_sized_check("options->info", ours->info));
  if (strncmp(path, gallery, strlen(gallery)) != 0)
    return spg_read_market(context, path, &request, triplets);
  SPG_TRY(spg_generate(context, path + strlen(gallery), ours->value_type, triplets));
  *request.info = spg_info_of(triplets);
  return SPARGEL_OK;
}

/* An array file has no pattern, so its zeros are not entries. */
static spargel_status index_nonzeros(spg_triplets *triplets) {
  int64_t elements = triplets->count;
  triplets->is_dense = false;
  triplets->count = triplets->capacity = 0;
  SPG_TRY(spg_triplets_reserve(triplets, elements));
  for (int64_t k = 0; k < elements; k++) {
    spg_complex value = spg_triplet_value(triplets, k);
    if (value.re != 0 || value.im != 0)
      spg_set_triplet(triplets, triplets->count++, k % triplets->rows, k / triplets->rows, value);
  }
  return SPARGEL_OK;
}

static spargel_status assemble(spargel_context *context, spg_triplets *triplets,
                               spargel_type index_type, spargel_matrix **matrix) {
  if (triplets->is_dense)
    SPG_TRY(index_nonzeros(triplets));
  return spg_assemble_triplets(context, triplets, index_type, matrix);
}

static spargel_status expand_to_dense(const char *path, spg_triplets *triplets) {
  int64_t count;
  bool overflows = __builtin_mul_overflow(triplets->rows, triplets->cols, &count);
  spargel_type type = triplets->value_type;
  void *elements = overflows ? NULL : spg_host_alloc(count, spargel_type_size(type));
  if (!elements)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                    "%s: out of memory for a dense %" PRId64 " x %" PRId64 " matrix", path,
                    triplets->rows, triplets->cols);
  for (int64_t k = 0; k < triplets->count; k++) {
    int64_t at = spg_triplet_column(triplets, k) * triplets->rows + spg_triplet_row(triplets, k);
    spg_complex old = spg_value_at(elements, type, at), value = spg_triplet_value(triplets, k);
    /* Adding to the initial zero would lose the sign of -0. */
    spg_set_value(elements, type, at,
                  old.re == 0 && old.im == 0 ? value : spg_complex_add(old, value));
  }
  spg_triplets_free(triplets);
  triplets->values = elements;
  return SPARGEL_OK;
}

static spargel_status make_dense(spargel_context *context, const char *path, spg_triplets *triplets,
                                 spargel_dense **dense) {
  if (!triplets->is_dense)
    SPG_TRY(expand_to_dense(path, triplets));
  spargel_dense_desc desc = {.size = sizeof desc,
                             .type = triplets->value_type,
                             .rows = triplets->rows,
                             .cols = triplets->cols,
                             .values = triplets->values};
  return spargel_dense_create(context, &desc, dense);
}

/* Reads into `matrix` or `dense`, whichever is not NULL. If both are given, the file's contents
 * decide. */
static spargel_status read_into(spargel_context *context, const char *path,
                                const spargel_read_options *options, spargel_matrix **matrix,
                                spargel_dense **dense) {
  spargel_read_options ours;
  spg_triplets triplets = {0};
  spargel_file_info info;
  spg_read_request request = {
      .may_be_sparse = matrix != NULL, .may_be_dense = dense != NULL, .info = &info};
  spargel_status status = read_triplets(context, path, options, request, &ours, &triplets);
  if (status == SPARGEL_OK)
    status = dense && (!matrix || triplets.is_dense)
                 ? make_dense(context, path, &triplets, dense)
                 : assemble(context, &triplets, ours.index_type, matrix);
  spg_triplets_free(&triplets);
  SPG_TRY(status);
  return ours.info ? spg_sized_write("options->info", ours.info, &info, sizeof info) : SPARGEL_OK;
}

spargel_status spargel_read_info(spargel_context *context, const char *path,
                                 spargel_file_info *info) {
  SPG_TRY(spg_sized_check("info", info));
  spargel_read_options ours;
  spg_triplets triplets = {0};
  spargel_file_info found;
  spg_read_request request = {
      .may_be_sparse = true, .may_be_dense = true, .header_only = true, .info = &found};
  spargel_status status = read_triplets(context, path, NULL, request, &ours, &triplets);
  spg_triplets_free(&triplets);
  SPG_TRY(status);
  return spg_sized_write("info", info, &found, sizeof found);
}

spargel_status spargel_matrix_read(spargel_context *context, const char *path,
                                   const spargel_read_options *options, spargel_matrix **matrix) {
  SPG_NOT_NULL(matrix);
  return read_into(context, path, options, matrix, NULL);
}

spargel_status spargel_dense_read(spargel_context *context, const char *path,
                                  const spargel_read_options *options, spargel_dense **dense) {
  SPG_NOT_NULL(dense);
  return read_into(context, path, options, NULL, dense);
}

spargel_status spargel_read(spargel_context *context, const char *path,
                            const spargel_read_options *options, spargel_matrix **matrix,
                            spargel_dense **dense) {
  SPG_NOT_NULL(matrix);
  SPG_NOT_NULL(dense);
  spargel_matrix *sparse_result = NULL;
  spargel_dense *dense_result = NULL;
  SPG_TRY(read_into(context, path, options, &sparse_result, &dense_result));
  *matrix = sparse_result;
  *dense = dense_result;
  return SPARGEL_OK;
}
