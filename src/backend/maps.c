#include "backend/maps.h"

#include "backend/primitives.h"

spargel_status spg_map_values(spargel_context *context, const spg_value_function *map,
                              spg_array to) {
  if (to.count == 0)
    return SPARGEL_OK;
  return context->backend->maps->map_values(context, map, to.count, to, &(spg_column_filter){0});
}

spargel_status spg_alloc_marks(spg_arena *arena, int64_t count, spargel_type index_type,
                               spg_column_filter *filter) {
  int64_t groups = spg_divide_up(count, SPG_MARK_GROUP);
  *filter = (spg_column_filter){0};
  /* spg_marked_before reads a group of marks for the position after the last, too. */
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, groups + 1, &filter->marks));
  filter->marks.count = groups;
  return spg_arena_alloc(arena, index_type, groups + 1, &filter->ranks);
}

spargel_status spg_count_marks(spargel_context *context, const spg_column_filter *filter,
                               int64_t *count) {
  spg_summary total; /* a summary returns sooner than a download would */
  SPG_TRY(context->backend->structure->scan(context, filter->ranks));
  SPG_TRY(spg_summarize(context, ex_load(filter->ranks, ex_const(filter->marks.count)), 1, &total));
  *count = total.sum;
  return SPARGEL_OK;
}

spargel_status spg_alloc_rows(spg_arena *arena, int64_t rows, int64_t entries,
                              spargel_type index_type, spargel_type type, spg_loaded_rows *arrays) {
  *arrays = (spg_loaded_rows){0};
  SPG_TRY(spg_arena_alloc(arena, index_type, rows + 1, &arrays->offsets));
  SPG_TRY(spg_arena_alloc(arena, index_type, entries, &arrays->columns));
  return spg_arena_alloc(arena, type, entries, &arrays->payload);
}
