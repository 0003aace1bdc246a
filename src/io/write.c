/* Takes a matrix or a dense object from the device to a file, in the format that its name says. */
#include "io/write.h"

#include "core/sized.h"
#include "io/c_locale.h"
#include "io/compression.h"
#include "matrix/dense.h"
#include "matrix/matrix.h"

static spargel_status write_file(spargel_context *context, const char *path, spg_contents *what) {
  spg_c_locale locale;
  spargel_file *file = NULL;
  SPG_TRY(spg_settle_banner(what));
  SPG_TRY(spg_enter_c_locale(&locale));
  spargel_status status = spargel_file_create(context, path, &file);
  if (status == SPARGEL_OK)
    status =
        spg_names_format(path, ".npy") ? spg_write_npy(file, what) : spg_write_market(file, what);
  if (status == SPARGEL_OK)
    status = spargel_file_commit(file);
  spargel_file_destroy(file);
  spg_leave_c_locale(&locale);
  return status;
}

static spargel_status check_options(const spargel_write_options *options) {
  SPG_REQUIRE((unsigned)options->field <= SPARGEL_FIELD_AUTO,
              "options->field is %d, which is not a field", (int)options->field);
  SPG_REQUIRE((unsigned)options->symmetry <= SPARGEL_FILE_AUTO_SYMMETRY,
              "options->symmetry is %d, which is not a symmetry", (int)options->symmetry);
  SPG_REQUIRE(options->digits >= 0, "options->digits is %" PRId64 ", but must not be negative",
              options->digits);
  return SPARGEL_OK;
}

static spargel_status check_name(const char *path, bool is_sparse) {
  if (spg_names_format(path, ".npz") || (is_sparse && spg_names_format(path, ".npy")))
    return SPG_FAIL(
        SPARGEL_UNSUPPORTED,
        "cannot write %s: its name says a format that %s; use a name such as A.mtx", path,
        spg_names_format(path, ".npz") ? "this call does not write (Python's save_npz does)"
                                       : "holds only dense arrays");
  return SPARGEL_OK;
}

static spargel_status download_sorted(spargel_context *context, const spargel_matrix *matrix,
                                      spg_triplets *triplets) {
  spargel_convert_options options = {.size = sizeof options, .format = SPARGEL_COO};
  spargel_matrix *coo;
  SPG_TRY(spargel_convert(context, matrix, &options, &coo, NULL));
  *triplets = (spg_triplets){.rows = coo->rows,
                             .cols = coo->cols,
                             .count = coo->entries,
                             .value_type = coo->values.type,
                             .index_type = coo->index_type};
  spargel_status status = spg_triplets_reserve(triplets, coo->entries);
  if (status == SPARGEL_OK)
    status = spargel_matrix_download(context, coo, NULL, triplets->row_indices,
                                     triplets->column_indices, triplets->values);
  spargel_matrix_destroy(coo);
  return status;
}

static spargel_status download_dense(spargel_context *context, const spargel_dense *dense,
                                     spg_contents *what) {
  spg_triplets *triplets = &what->triplets;
  *triplets = (spg_triplets){.rows = dense->rows,
                             .cols = dense->cols,
                             .count = dense->rows * dense->cols,
                             .value_type = dense->values.type,
                             .is_dense = true};
  what->order = dense->order;
  SPG_TRY(spg_triplets_reserve(triplets, triplets->count));
  return spargel_dense_download(context, dense, triplets->values);
}

spargel_status spargel_write(spargel_context *context, const spargel_matrix *matrix,
                             const spargel_dense *dense, const char *path,
                             const spargel_write_options *options) {
  SPG_REQUIRE(!matrix != !dense, "exactly one of matrix and dense must be NULL");
  SPG_TRY(matrix ? spg_check_matrix(context, "matrix", matrix)
                 : spg_check_dense(context, "dense", dense));
  SPG_NOT_NULL(path);
  spg_contents what = {0};
  SPG_TRY(spg_sized_read("options", options, &what.options, sizeof what.options));
  SPG_TRY(check_options(&what.options));
  SPG_TRY(check_name(path, matrix != NULL));
  spargel_status status = matrix ? download_sorted(context, matrix, &what.triplets)
                                 : download_dense(context, dense, &what);
  if (status == SPARGEL_OK)
    status = write_file(context, path, &what);
  spg_triplets_free(&what.triplets);
  return status;
}

spargel_status spargel_matrix_write(spargel_context *context, const spargel_matrix *matrix,
                                    const char *path) {
  SPG_TRY(spg_check_matrix(context, "matrix", matrix));
  return spargel_write(context, matrix, NULL, path, NULL);
}

spargel_status spargel_dense_write(spargel_context *context, const spargel_dense *dense,
                                   const char *path) {
  SPG_TRY(spg_check_dense(context, "dense", dense));
  return spargel_write(context, NULL, dense, path, NULL);
}
