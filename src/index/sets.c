#include "index/sets.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/host.h"
#include "core/sized.h"
#include "index/axis.h"
#include "matrix/rows.h"

enum { NAME_BYTES = 32 };

static spargel_status download_all(spg_arena *scratch, spg_expr expr, int64_t count, int64_t *to) {
  spg_array array;
  SPG_TRY(spg_tabulate(scratch, expr, SPARGEL_I64, count, &array));
  return spg_download(scratch->context, array, to);
}

static spargel_status find_sizes(spg_arena *scratch, spg_expr first, spg_expr end, int64_t count,
                                 spg_sets *sets) {
  sets->count = count;
  sets->firsts = spg_host_alloc(2 * (count + 1), sizeof *sets->firsts);
  if (!sets->firsts)
    return SPARGEL_OUT_OF_MEMORY;
  sets->sizes = sets->firsts + count + 1;
  SPG_TRY(download_all(scratch, first, count, sets->firsts));
  return download_all(scratch, ex_sub(end, first), count, sets->sizes);
}

static spargel_status read_offsets(spg_arena *scratch, const char *name, const spargel_sets *given,
                                   spg_sets *sets, int64_t *total) {
  spg_array offsets;
  SPG_REQUIRE(given->offsets || given->count == 0, "%s->offsets is NULL", name);
  SPG_TRY(spg_arena_alloc(scratch, given->type, given->count ? given->count + 1 : 0, &offsets));
  SPG_TRY(spg_upload(scratch->context, offsets, given->offsets));
  SPG_TRY(find_sizes(scratch, ex_at(offsets), ex_near(offsets, 1), given->count, sets));
  SPG_REQUIRE(sets->firsts[0] == 0, "%s->offsets begins with %" PRId64 ", not 0", name,
              sets->firsts[0]);
  *total = 0;
  for (int64_t k = 0; k < sets->count; *total += sets->sizes[k++])
    SPG_REQUIRE(sets->sizes[k] >= 0 && sets->sizes[k] <= SPG_MAX_SIZE - *total,
                "%s->offsets[%" PRId64 "] is below the one before it, or above 2^56", name, k + 1);
  return SPARGEL_OK;
}

static spargel_status read_lists(spg_arena *scratch, const char *name, const spargel_sets *given,
                                 int64_t extent, spg_sets *sets) {
  spargel_index list = {.type = given->type, .data = given->indices, .flags = given->flags};
  spg_axis axis;
  int64_t fault, set = 0;
  SPG_REQUIRE(!given->pattern_rows, "%s has pattern_rows, but no pattern", name);
  SPG_TRY(read_offsets(scratch, name, given, sets, &list.count));
  SPG_REQUIRE(list.data || list.count == 0, "%s->indices is NULL", name);
  spargel_status status = spg_read_list(scratch, name, &list, extent, &axis, &fault);
  sets->indices = axis.list;
  if (status != SPARGEL_INDEX_OUT_OF_RANGE)
    return status;
  while (sets->firsts[set] + sets->sizes[set] <= fault)
    set++;
  return SPG_FAIL(status, "%s (element %" PRId64 " of set %" PRId64 ")", spargel_last_error(),
                  fault - sets->firsts[set], set);
}

static spargel_status read_pattern(spg_arena *scratch, const char *name, const spargel_sets *given,
                                   int64_t extent, spg_sets *sets) {
  char field[NAME_BYTES];
  spg_axis rows;
  SPG_REQUIRE(!given->count && !given->offsets && !given->indices,
              "%s has a pattern, and so must have no count, offsets or indices", name);
  snprintf(field, sizeof field, "%s->pattern", name);
  SPG_TRY(spg_check_matrix(scratch->context, field, given->pattern));
  if (given->pattern->cols > extent)
    return SPG_FAIL(SPARGEL_INDEX_OUT_OF_RANGE,
                    "%s has %" PRId64 " columns, which is out of range for a size of %" PRId64,
                    field, given->pattern->cols, extent);
  snprintf(field, sizeof field, "%s->pattern_rows", name);
  SPG_TRY(spg_read_axis(scratch, field, given->pattern_rows, given->pattern->rows, &rows));
  spargel_convert_options as_coo = {.size = sizeof as_coo, .format = SPARGEL_COO};
  SPG_TRY(given->pattern->format == SPARGEL_COO
              ? spargel_convert(scratch->context, given->pattern, &as_coo, &sets->pattern, NULL)
              : spg_sorted_csr(scratch->context, given->pattern, &sets->pattern));
  sets->indices = sets->pattern->column_indices;
  spg_expr row = spg_axis_at(&rows, ex_index());
  return find_sizes(scratch, spg_row_start(sets->pattern, row),
                    spg_row_start(sets->pattern, ex_plus(row, 1)), rows.count, sets);
}

static spargel_status read_sets(spg_arena *scratch, spg_arena *arena, const char *name,
                                const spargel_sets *given, int64_t extent, spargel_type index_type,
                                spg_sets *sets) {
  spargel_sets ours;
  SPG_REQUIRE(given, "%s is NULL", name);
  SPG_TRY(spg_sized_read(name, given, &ours, sizeof ours));
  ours.type = ours.type ? ours.type : SPARGEL_I32;
  SPG_REQUIRE(spg_is_index(ours.type), "%s->type must be SPARGEL_I32 or SPARGEL_I64", name);
  SPG_TRY(spg_check_flags(name, ours.flags, SPARGEL_FROM_END));
  SPG_REQUIRE(ours.count >= 0 && ours.count <= SPG_MAX_SIZE,
              "%s->count is %" PRId64 ", outside 0 to 2^56", name, ours.count);
  SPG_TRY((ours.pattern ? read_pattern : read_lists)(scratch, name, &ours, extent, sets));
  int base = sets->pattern ? sets->pattern->base : 0;
  if (base == 0 && sets->indices.type == index_type)
    return spg_arena_move(scratch, arena, sets->indices);
  return spg_tabulate(arena, ex_plus(ex_at(sets->indices), -base), index_type, sets->indices.count,
                      &sets->indices);
}

spargel_status spg_read_sets(spg_arena *arena, const char *name, const spargel_sets *given,
                             int64_t extent, spargel_type index_type, spg_sets *sets) {
  spg_arena scratch = {.context = arena->context};
  spargel_status status = read_sets(&scratch, arena, name, given, extent, index_type, sets);
  spg_arena_free(&scratch);
  return status;
}

void spg_free_sets(spg_sets *sets) {
  free(sets->firsts);
  spargel_matrix_destroy(sets->pattern);
}
