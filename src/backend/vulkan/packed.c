/* Launches the packed products, and fills in their values. The constants were measured on an H100.
 */
#include <string.h>

#include "backend/packed.h"
#include "backend/vulkan/product.h"

enum {
  SPARE_SHARED_BYTES = 64,
  /* Shared arrays come in multiples of this, so that few variants serve all matrices. */
  SHARED_STEP = SPG_TILE_ROWS
};

_Static_assert(SPG_TILE_ROWS == 256 && SPG_SLICE_ROWS == 32 && SPG_LONGEST_RUN == 4 &&
                   SPG_SEGMENT_COLUMN_BITS == 3 && SPG_SEGMENT_RUN_BITS == 2,
               "shaders/tiles.glsl must follow");
_Static_assert(SPG_GROUP_SLOTS == 32 && SPG_TURN_BITS == 5, "shaders/panels.glsl must follow");

static spg_packing_limits packing_limits(const spargel_context *context, spargel_type vector_type) {
  const spg_vk_traits *traits = spg_vk_traits_for(context);
  int64_t processors = spg_planned_processors(context);
  int64_t elements = (traits->shared_bytes - SPARE_SHARED_BYTES) / spargel_type_size(vector_type);
  return (spg_packing_limits){
      .fewest_entries = processors << 14, /* fewer are bound by the launch */
      .fewest_products = 300,
      .fewest_scattered = processors << 17,
      .cached_x = 1 << 17,
      .largest_percent = 92,
      .most_staged = (int)spg_min(elements, 3072),
      .most_strands = (int)spg_min(elements, SPG_MOST_STRANDS),
      .panels_at_once = (int)processors,
      .most_panel_parts = 1,
      .longest_whole_x = SPG_LONGEST_WHOLE_X,
      .fewest_whole_x_rows = processors << 11,
      .fewest_gathered = spg_is_complex(vector_type) ? 0 : processors << 16};
}

static uint32_t shared_length(int needed, int most) {
  return (uint32_t)spg_min(spg_divide_up(spg_max(needed, 1), SHARED_STEP) * SHARED_STEP, most);
}

static void bind_tiles(const spg_tiles *A, spg_vk_launch *launch) {
  const spg_array arrays[] = {A->diagonal_starts, A->diagonals, A->segment_starts,
                              A->segments,        A->runs,      A->slice_starts,
                              A->slice_rows,      A->indices,   A->value_starts};
  memcpy(launch->arrays + SPG_VK_OWN_ARRAYS, arrays, sizeof arrays);
}

static void bind_panels(const spg_panels *A, spg_vk_launch *launch) {
  const spg_array arrays[] = {A->group_starts, A->row_starts, A->rows,     A->strand_starts,
                              A->group_bases,  A->words,      A->positions};
  memcpy(launch->arrays + SPG_VK_OWN_ARRAYS, arrays, sizeof arrays);
}

/* The values that a thread has in flight: all of a short row, and otherwise what registers allow.
 */
static uint32_t items_for(const spg_tiles *A, spargel_type type) {
  if (A->values.count <= 3 * SPG_TILE_ROWS * A->runs.count)
    return 3;
  if (spg_is_complex(type) || A->values.count < 6 * A->rows)
    return 5;
  if (A->values.count <= 7 * SPG_TILE_ROWS * A->runs.count)
    return 7;
  return A->has_long_runs && type == SPARGEL_F32 ? 13 : 9;
}

/* A workgroup has whole subgroups, and a thread up to four lines. */
static spg_vk_launch launch_for_whole_x(const spargel_context *context) {
  uint32_t threads = (uint32_t)spg_max(SPG_TILE_ROWS / 4, spg_vk_traits_for(context)->width);
  return (spg_vk_launch){spg_shader_packed_whole_x, .threads = threads,
                         .constants = {SPG_TILE_ROWS / threads}};
}

static spg_vk_launch launch_for_tiles(const spargel_context *context, const spg_tiles *A,
                                      spargel_type type) {
  uint32_t staged = shared_length(A->most_staged, packing_limits(context, type).most_staged);
  return (spg_vk_launch){spg_shader_packed_tiles, .threads = SPG_TILE_ROWS,
                         .constants = {A->diagonals.count > 0, A->most_staged > 0, A->has_long_runs,
                                       staged, items_for(A, type)}};
}

static spargel_status multiply_tiles(spargel_context *context, const spg_tiles *A,
                                     const spg_spmv_operands *operands) {
  spg_vk_launch launch = A->indexes_whole_x ? launch_for_whole_x(context)
                                            : launch_for_tiles(context, A, operands->y.type);
  launch.groups = A->runs.count;
  launch.arguments[0] = (uint32_t)A->rows;
  launch.arguments[1] = (uint32_t)A->cols;
  bind_tiles(A, &launch);
  spg_vk_offer_fusion(context, &launch, operands);
  return spg_vk_run_product(context, launch, A->values, operands, 0);
}

static spargel_status multiply_panels(spargel_context *context, const spg_panels *A,
                                      const spg_spmv_operands *operands) {
  enum { THREADS_FOR_A_ROUND = SPG_ROUND_SLOTS / 4 };
  spg_packing_limits limits = packing_limits(context, operands->y.type);
  const spg_vk_traits *traits = spg_vk_traits_for(context);
  bool large = traits->most_threads >= THREADS_FOR_A_ROUND && traits->width >= 32;
  spg_vk_launch launch = {spg_shader_packed_panels, A->count,
                          large ? THREADS_FOR_A_ROUND : SPG_VK_THREADS,
                          .constants = {shared_length(A->most_strands, limits.most_strands),
                                        A->cell_bits, spg_array_present(A->positions)}};
  bind_panels(A, &launch);
  return spg_vk_run_product(context, launch, A->values, operands, 0);
}

/* `count` and `limit` mean what each shader says. */
static spg_vk_launch filling(const spg_vk_shader *shader, const spg_value_source *source,
                             spg_array values, int64_t limit) {
  return (spg_vk_launch){
      shader, spg_divide_up(values.count, SPG_VK_THREADS),
      .arguments = {spg_vk_kind(values.type), source->offsets.count - 1, source->base,
                    source->transposed, source->conjugate, values.count, limit},
      .arrays = {source->values, values, values, source->offsets, source->columns}};
}

static spargel_status fill_packed(spargel_context *context, const spg_packed *packed,
                                  const spg_value_source *source) {
  const spg_csr *rest = &packed->rest;
  spg_vk_launch launches[] = {
      filling(spg_shader_fill_tiles, source, packed->tiles.values, 0),
      filling(spg_shader_fill_panels, source, packed->panels.values, packed->panels.count),
      filling(spg_shader_fill_rest, source, rest->values, rest->rows)};
  launches[0].groups = packed->tiles.values.count > 0 ? packed->tiles.runs.count : 0;
  launches[0].constants[0] = packed->tiles.indexes_whole_x;
  launches[1].constants[0] = packed->panels.cell_bits;
  bind_tiles(&packed->tiles, &launches[0]);
  bind_panels(&packed->panels, &launches[1]);
  const spg_array rest_arrays[] = {rest->offsets, rest->columns, rest->targets};
  memcpy(launches[2].arrays + SPG_VK_OWN_ARRAYS, rest_arrays, sizeof rest_arrays);
  for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
    if (launches[i].groups > 0)
      SPG_TRY(spg_vk_run(context, &launches[i]));
  return SPARGEL_OK;
}

const spg_packed_ops spg_vk_packed_ops = {
    .limits = packing_limits,
    .multiply_tiles = multiply_tiles,
    .multiply_panels = multiply_panels,
    .fill = fill_packed,
};
