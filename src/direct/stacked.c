#include "direct/stacked.h"

spargel_status spg_stack_indices(spg_arena *arena, spg_stacking how, spg_array *indices) {
  spg_array one = *indices;
  if (how.items == 1 || !spg_array_present(one))
    return SPARGEL_OK;
  int64_t length = one.count - how.are_offsets, period = spg_max(length, 1);
  spg_expr own = ex_load(one, ex_mod(ex_index(), period));
  spg_expr moved = ex_add(own, ex_times(ex_div(ex_index(), period), how.step));
  SPG_TRY(spg_tabulate(arena, ex_where(ex_below(own, 0), ex_const(-1), moved),
                       spg_index_type_for(how.items * how.step),
                       how.items * length + how.are_offsets, indices));
  spg_arena_drop(arena, one);
  return SPARGEL_OK;
}

spargel_status spg_upload_stacked(spg_arena *arena, const int32_t *one, int64_t count,
                                  spg_stacking how, spg_array *indices) {
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, count, indices));
  SPG_TRY(spg_upload(arena->context, *indices, one));
  return spg_stack_indices(arena, how, indices);
}

spargel_status spg_upload_repeated(spargel_context *context, const void *one, int64_t count,
                                   spg_array to) {
  SPG_TRY(spg_upload(context, spg_array_slice(to, 0, count), one));
  for (int64_t filled = count; filled < to.count; filled *= 2) {
    int64_t more = spg_min(filled, to.count - filled);
    SPG_TRY(spg_copy(context, spg_array_slice(to, 0, more), spg_array_slice(to, filled, more)));
  }
  return SPARGEL_OK;
}

spg_vectors spg_stacked_like(const spg_vectors *v, spg_array values) {
  return (spg_vectors){.values = spg_array_slice(values, 0, spg_element_count(v)),
                       .length = v->length,
                       .count = v->count,
                       .items = v->items,
                       .row_stride = 1,
                       .column_stride = v->items * v->length,
                       .item_stride = v->length};
}

/* A view spans only its own elements, so that its span tells whether it has gaps. */
static spg_vectors starting_at(spg_vectors v, int64_t first) {
  int64_t last = (v.length - 1) * v.row_stride + (v.count - 1) * v.column_stride +
                 (v.items - 1) * v.item_stride;
  bool is_empty = spg_element_count(&v) == 0;
  v.values = spg_array_slice(v.values, is_empty ? 0 : first, is_empty ? 0 : last + 1);
  return v;
}

spg_vectors spg_some_columns(spg_vectors v, int64_t first, int64_t count) {
  v.count = count;
  return starting_at(v, first * v.column_stride);
}

spg_vectors spg_one_item(spg_vectors v, int64_t item) {
  v.items = 1;
  return starting_at(v, item * v.item_stride);
}

bool spg_same_layout(const spg_vectors *a, const spg_vectors *b) {
  return a->length == b->length && a->count == b->count && a->items == b->items &&
         (a->length <= 1 || a->row_stride == b->row_stride) &&
         (a->count <= 1 || a->column_stride == b->column_stride) &&
         (a->items <= 1 || a->item_stride == b->item_stride);
}

spg_expr spg_place_in(const spg_vectors *to, const spg_vectors *from, spg_array rows) {
  spg_expr row = ex_through(rows, ex_coordinate(from->row_stride, from->length));
  spg_expr place = ex_times(row, to->row_stride);
  if (from->count > 1)
    place =
        ex_add(place, ex_times(ex_coordinate(from->column_stride, from->count), to->column_stride));
  if (from->items > 1)
    place = ex_add(place, ex_times(ex_coordinate(from->item_stride, from->items), to->item_stride));
  return place;
}
