#include "index/axis.h"

#include "core/sized.h"

static spargel_status outside(const char *name, int64_t position, int64_t index, int64_t extent) {
  return SPG_FAIL(SPARGEL_INDEX_OUT_OF_RANGE,
                  "%s has the index %" PRId64 " at position %" PRId64
                  ", which is out of range for a size of %" PRId64,
                  name, index, position, extent);
}

static spargel_status read_range(const char *name, const spargel_index *range, spg_axis *axis) {
  int64_t start = range->start, step = range->step ? range->step : 1, extent = axis->extent;
  axis->count = range->count;
  if (range->count == 0)
    return SPARGEL_OK;
  if (start < 0 || start >= extent)
    return outside(name, 0, start, extent);
  int64_t inside = 1 + (step > 0 ? (extent - 1 - start) / step : -(start / step));
  if (range->count > inside)
    return outside(name, inside, (int64_t)((uint64_t)start + (uint64_t)inside * (uint64_t)step),
                   extent);
  axis->start = start;
  axis->step = range->count > 1 ? step : 1;
  axis->ascends = axis->step > 0;
  return SPARGEL_OK;
}

/* Index expressions cannot load single bytes, so the mask is stored as little-endian words. */
static spargel_status read_mask(spg_arena *arena, const char *name, const spargel_index *mask,
                                spg_axis *axis) {
  if (mask->count != axis->extent)
    return SPG_FAIL(SPARGEL_INDEX_OUT_OF_RANGE,
                    "%s is a mask of length %" PRId64 ", but must have length %" PRId64, name,
                    mask->count, axis->extent);
  spg_array words;
  spg_selection taken;
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, mask->count / 4 + 1, &words));
  SPG_TRY(spg_zero(arena->context, spg_array_slice(words, words.count - 1, 1)));
  SPG_TRY(spg_upload(arena->context,
                     (spg_array){words.buffer, words.offset, mask->count, SPARGEL_I8}, mask->data));
  spg_expr shifted = spg_expr_binary(SPG_EX_SHR, ex_load(words, ex_shr(ex_index(), 2)),
                                     ex_shl(ex_low_bits(ex_index(), 2), 3));
  SPG_TRY(spg_select(arena, ex_above(ex_low_bits(shifted, 8), 0), mask->count, &taken));
  spg_arena_drop(arena, words);
  spg_arena_drop(arena, taken.ranks);
  axis->count = taken.count;
  axis->list = spg_array_slice(taken.list, 0, taken.count);
  return SPARGEL_OK;
}

enum { IN_ORDER, OUT_OF_ORDER, NEGATIVE };

/* Checks a list in one pass. found->max is the largest of the states above that any index has. If
 * found->min is negative, it is the first position whose index is out of range, minus the list's
 * length. */
static spargel_status summarize_list(spargel_context *context, const spg_axis *axis, int64_t lowest,
                                     spg_summary *found) {
  spg_expr index = ex_at(axis->list);
  spg_expr bad = ex_or(ex_below(index, lowest), ex_above(index, axis->extent - 1));
  spg_expr falls = ex_and(ex_not(ex_less(ex_near(axis->list, -1), index)), ex_above(ex_index(), 0));
  spg_expr state = ex_max(falls, ex_times(ex_below(index, 0), NEGATIVE));
  return spg_summarize(context, ex_where(bad, ex_plus(ex_index(), -axis->count), state),
                       axis->count, found);
}

spargel_status spg_read_list(spg_arena *arena, const char *name, const spargel_index *list,
                             int64_t extent, spg_axis *axis, int64_t *fault) {
  spargel_context *context = arena->context;
  spg_summary found;
  *axis = (spg_axis){extent, list->count};
  SPG_TRY(spg_arena_alloc(arena, list->type, list->count, &axis->list));
  SPG_TRY(spg_queue_upload(context, axis->list, list->data));
  SPG_TRY(summarize_list(context, axis, list->flags & SPARGEL_FROM_END ? -extent : 0, &found));
  if (found.min < 0) {
    int64_t index;
    *fault = found.min + list->count;
    SPG_TRY(spg_download_index(context, axis->list, *fault, &index));
    return outside(name, *fault, index, extent);
  }
  if (found.max == NEGATIVE) {
    spg_array given = axis->list;
    spg_expr index = ex_add(ex_at(given), ex_times(ex_below(ex_at(given), 0), extent));
    SPG_TRY(spg_tabulate(arena, index, spg_index_type_for(extent), list->count, &axis->list));
    spg_arena_drop(arena, given);
    SPG_TRY(summarize_list(context, axis, 0, &found));
  }
  axis->ascends = found.max == IN_ORDER;
  return SPARGEL_OK;
}

static spargel_status check_permutation(spg_arena *arena, const char *name, const spg_axis *axis) {
  SPG_REQUIRE(axis->count == axis->extent,
              "%s has %" PRId64 " indices, but a permutation needs %" PRId64, name, axis->count,
              axis->extent);
  spg_array sorted, order;
  int64_t repeat, position, index;
  SPG_TRY(spg_argsort(arena, ex_at(axis->list), spg_bits_for(axis->extent), axis->count, &sorted,
                      &order));
  SPG_TRY(spg_find_first(arena->context, ex_equal(ex_at(sorted), ex_near(sorted, 1)),
                         axis->count - 1, &repeat));
  if (repeat >= 0 && axis->count > 1) {
    SPG_TRY(spg_download_index(arena->context, sorted, repeat, &index));
    SPG_TRY(spg_download_index(arena->context, order, repeat + 1, &position));
    return SPG_FAIL(SPARGEL_INVALID_ARGUMENT,
                    "%s is no permutation: it has the index %" PRId64 " again at position %" PRId64,
                    name, index, position);
  }
  spg_arena_drop(arena, sorted);
  spg_arena_drop(arena, order);
  return SPARGEL_OK;
}

static spargel_status check_index(const char *name, spargel_index *index) {
  SPG_REQUIRE((unsigned)index->kind <= SPARGEL_PERMUTATION, "%s->kind is %d, which names no kind",
              name, (int)index->kind);
  index->type = index->type ? index->type : SPARGEL_I32;
  SPG_REQUIRE(spg_is_index(index->type), "%s->type must be SPARGEL_I32 or SPARGEL_I64", name);
  SPG_REQUIRE(index->count >= 0 && index->count <= SPG_MAX_SIZE,
              "%s->count is %" PRId64 ", outside 0 to 2^56", name, index->count);
  SPG_TRY(spg_check_flags(name, index->flags, SPARGEL_FROM_END));
  SPG_REQUIRE(index->kind != SPARGEL_ALL || (index->count == 0 && !index->data),
              "%s has a count or data, but its kind is SPARGEL_ALL", name);
  SPG_REQUIRE(index->kind <= SPARGEL_RANGE || index->data || index->count == 0,
              "%s->data is NULL, but must hold %" PRId64 " elements", name, index->count);
  return SPARGEL_OK;
}

spargel_status spg_read_axis(spg_arena *arena, const char *name, const spargel_index *index,
                             int64_t extent, spg_axis *axis) {
  spargel_index ours;
  int64_t fault;
  SPG_TRY(spg_sized_read(name, index, &ours, sizeof ours));
  SPG_TRY(check_index(name, &ours));
  *axis = spg_whole_axis(extent);
  if (ours.kind == SPARGEL_ALL)
    return SPARGEL_OK;
  if (ours.kind == SPARGEL_RANGE)
    return read_range(name, &ours, axis);
  if (ours.kind == SPARGEL_MASK)
    return read_mask(arena, name, &ours, axis);
  SPG_TRY(spg_read_list(arena, name, &ours, extent, axis, &fault));
  return ours.kind == SPARGEL_PERMUTATION ? check_permutation(arena, name, axis) : SPARGEL_OK;
}

spargel_status spg_read_axes(spg_arena *arena, const spargel_index *rows, const spargel_index *cols,
                             int64_t height, int64_t width, spg_axis axes[2]) {
  SPG_TRY(spg_read_axis(arena, "rows", rows, height, &axes[0]));
  return spg_read_axis(arena, "cols", cols, width, &axes[1]);
}

spargel_status spg_read_points(spg_arena *arena, const spargel_index *rows,
                               const spargel_index *cols, int64_t height, int64_t width,
                               spg_axis axes[2]) {
  SPG_TRY(spg_read_axes(arena, rows, cols, height, width, axes));
  SPG_REQUIRE(axes[0].count == axes[1].count,
              "rows has %" PRId64 " indices and cols has %" PRId64
              ", but a point needs one of each",
              axes[0].count, axes[1].count);
  return SPARGEL_OK;
}

static spargel_status keep_last_of_each(spg_arena *arena, spg_array sorted, spg_array order,
                                        spg_axis *distinct, spg_array *sources) {
  spg_selection last;
  spg_expr ends_run = ex_or(ex_differ(ex_at(sorted), ex_near(sorted, 1)),
                            ex_equal(ex_index(), ex_const(sorted.count - 1)));
  SPG_TRY(spg_select(arena, ends_run, sorted.count, &last));
  distinct->count = last.count;
  SPG_TRY(spg_tabulate(arena, ex_load(sorted, ex_at(last.list)), sorted.type, last.count,
                       &distinct->list));
  SPG_TRY(spg_tabulate(arena, ex_load(order, ex_at(last.list)), order.type, last.count, sources));
  spg_array done[] = {sorted, order, last.ranks, last.list};
  for (size_t i = 0; i < sizeof done / sizeof *done; i++)
    spg_arena_drop(arena, done[i]);
  return SPARGEL_OK;
}

spargel_status spg_distinct(spg_arena *arena, const spg_axis *axis, spg_axis *distinct,
                            spg_axis *sources) {
  spg_array sorted, order;
  *distinct = *axis;
  *sources = spg_whole_axis(axis->count);
  if (axis->ascends)
    return SPARGEL_OK;
  if (!spg_array_present(axis->list)) {
    *distinct = spg_ascending_range(axis);
    *sources = (spg_axis){axis->count, axis->count, axis->count - 1, -1};
    return SPARGEL_OK;
  }
  SPG_TRY(spg_argsort(arena, ex_at(axis->list), spg_bits_for(axis->extent), axis->count, &sorted,
                      &order));
  SPG_TRY(keep_last_of_each(arena, sorted, order, distinct, &sources->list));
  distinct->ascends = true;
  *sources = (spg_axis){axis->count, distinct->count, .list = sources->list};
  return SPARGEL_OK;
}

spargel_status spg_split_axis(spg_arena *arena, const spg_axis *axis, spg_axis *distinct,
                              spg_axis *places) {
  spg_axis sources;
  SPG_TRY(spg_distinct(arena, axis, distinct, &sources));
  spg_arena_drop(arena, sources.list);
  *places = (spg_axis){distinct->count, axis->count, .ascends = axis->ascends};
  return spg_tabulate(arena, spg_axis_position(distinct, spg_axis_at(axis, ex_index())),
                      spg_index_type_for(distinct->count), axis->count, &places->list);
}

spg_expr spg_axis_position(const spg_axis *axis, spg_expr index) {
  spg_expr position = spg_array_present(axis->list)
                          ? ex_search(axis->list, index)
                          : ex_div(ex_max(ex_plus(index, -axis->start), ex_const(0)), axis->step);
  position = ex_min(position, ex_const(axis->count - 1));
  return axis->count
             ? ex_where(ex_equal(spg_axis_at(axis, position), index), position, ex_const(-1))
             : ex_const(-1);
}
