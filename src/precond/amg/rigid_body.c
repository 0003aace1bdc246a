/* The rigid-body modes of a mesh. They are computed on the host, where meshes come from. */
#include <math.h>
#include <stdlib.h>

#include "core/host.h"
#include "matrix/dense.h"

enum { MOST_DIMENSIONS = 3 };

/* A packed copy of a dense matrix in f32 or f64. */
typedef struct {
  void *values;
  spargel_type type;
  int64_t row_stride, column_stride;
} table;

static double element(const table *from, int64_t row, int64_t column) {
  int64_t at = row * from->row_stride + column * from->column_stride;
  return from->type == SPARGEL_F64 ? ((double *)from->values)[at] : ((float *)from->values)[at];
}

static void set_element(const table *to, int64_t row, int64_t column, double value) {
  int64_t at = row * to->row_stride + column * to->column_stride;
  if (to->type == SPARGEL_F64)
    ((double *)to->values)[at] = value;
  else
    ((float *)to->values)[at] = (float)value;
}

static spargel_status find_centroid(const table *points, int64_t nodes, int64_t dimensions,
                                    double *centroid) {
  for (int64_t node = 0; node < nodes; node++)
    for (int64_t axis = 0; axis < dimensions; axis++) {
      double value = element(points, node, axis);
      if (!isfinite(value))
        return SPG_FAIL(SPARGEL_NOT_FINITE,
                        "coordinates has a NaN or an infinity in row %" PRId64 " (counting from 0)",
                        node);
      centroid[axis] += value / (double)nodes;
    }
  return SPARGEL_OK;
}

/* Each rotation turns one axis toward another: about x, y and z in space, and x to y in the plane.
 */
static void set_modes(const table *points, int64_t nodes, int64_t dimensions,
                      const double *centroid, const table *modes) {
  int64_t rotations = dimensions == 2 ? 1 : 3;
  for (int64_t node = 0; node < nodes; node++) {
    int64_t row = node * dimensions;
    for (int64_t axis = 0; axis < dimensions; axis++)
      set_element(modes, row + axis, axis, 1);
    for (int64_t turn = 0; turn < rotations; turn++) {
      int64_t from = dimensions == 2 ? 0 : (turn + 1) % 3, to = (from + 1) % 3;
      set_element(modes, row + from, dimensions + turn, centroid[to] - element(points, node, to));
      set_element(modes, row + to, dimensions + turn, element(points, node, from) - centroid[from]);
    }
  }
}

/* The caller frees the values of both tables. */
static spargel_status make_modes(spargel_context *context, const spargel_dense *coordinates,
                                 table *points, table *found, spargel_dense **modes) {
  spargel_type type = coordinates->values.type;
  int64_t nodes = coordinates->rows, dimensions = coordinates->cols;
  int64_t count = dimensions * (dimensions + 1) / 2;
  bool by_rows = coordinates->order == SPARGEL_ROW_MAJOR;
  double centroid[MOST_DIMENSIONS] = {0};
  size_t row_bytes = (size_t)dimensions * spargel_type_size(type);
  *points = (table){spg_host_alloc(nodes, row_bytes), type, by_rows ? dimensions : 1,
                    by_rows ? 1 : nodes};
  *found = (table){spg_host_alloc(nodes * count, row_bytes), type, count, 1};
  if (!points->values || !found->values)
    return SPARGEL_OUT_OF_MEMORY;
  SPG_TRY(spargel_dense_download(context, coordinates, points->values));
  SPG_TRY(find_centroid(points, nodes, dimensions, centroid));
  set_modes(points, nodes, dimensions, centroid, found);
  spargel_dense_desc desc = {.size = sizeof desc,
                             .type = type,
                             .order = SPARGEL_ROW_MAJOR,
                             .rows = nodes * dimensions,
                             .cols = count,
                             .values = found->values};
  return spargel_dense_create(context, &desc, modes);
}

spargel_status spargel_rigid_body_modes(spargel_context *context, const spargel_dense *coordinates,
                                        spargel_dense **modes) {
  SPG_TRY(spg_check_dense(context, "coordinates", coordinates));
  SPG_NOT_NULL(modes);
  spargel_type type = coordinates->values.type;
  if (type != SPARGEL_F32 && type != SPARGEL_F64)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "coordinates is in %s, but must be in f32 or f64",
                    spargel_type_name(type));
  SPG_REQUIRE(coordinates->cols == 2 || coordinates->cols == MOST_DIMENSIONS,
              "coordinates is %" PRId64 " x %" PRId64
              ", but must have a row for each node, and 2 or 3 columns",
              coordinates->rows, coordinates->cols);
  table points, found;
  spargel_status status = make_modes(context, coordinates, &points, &found, modes);
  free(points.values);
  free(found.values);
  return status;
}
