#include "backend/ldu_tiles.h"

enum { ROWS_FOR_THREADS = 1 << 17, LINE_APART = 8 };

static int64_t update_size(const spg_ldu_layout *layout, int32_t f) {
  const spg_ldu_front *front = &layout->fronts[f];
  return spg_side_count(layout->symmetry) *
         spg_update_size(front->size - front->pivots, layout->storage.tile);
}

static int64_t stage_size(const spg_ldu_layout *layout, int32_t stage) {
  int64_t size = 0;
  for (int32_t f = layout->stage_starts[stage]; f < layout->stage_starts[stage + 1]; f++)
    size += update_size(layout, f);
  return size;
}

/* Two runs in a row must fit in the workspace together. */
static void cut_into_runs(spg_ldu_tiles *tiles, int64_t run_size) {
  const spg_ldu_layout *layout = tiles->layout;
  for (int32_t stage = 0; stage < layout->stage_count; stage++)
    run_size = spg_max(run_size, stage_size(layout, stage));
  int64_t before = 0, now = 0;
  for (int32_t stage = 0; stage < layout->stage_count; stage++) {
    int64_t size = stage_size(layout, stage);
    if (stage == 0 || now + size > run_size) {
      tiles->run_starts[tiles->run_count++] = stage;
      before = now;
      now = 0;
    }
    now += size;
    tiles->workspace = spg_max(tiles->workspace, before + now);
  }
  tiles->run_starts[tiles->run_count] = layout->stage_count;
}

static void place_updates(spg_ldu_tiles *tiles) {
  const int32_t *starts = tiles->layout->stage_starts;
  for (int32_t run = 0; run < tiles->run_count; run++) {
    int32_t first = starts[tiles->run_starts[run]], end = starts[tiles->run_starts[run + 1]];
    int64_t size = 0;
    for (int32_t f = first; f < end; f++) {
      tiles->updates[f] = size;
      size += update_size(tiles->layout, f);
    }
    for (int32_t f = first; run % 2 && f < end; f++)
      tiles->updates[f] += tiles->workspace - size;
  }
}

/* The rows of a child's update matrix that fall within one row of its parent's tiles. */
typedef struct {
  int32_t tile, first;
  uint64_t mask;
} overlap;

static int32_t find_overlaps(const spg_ldu_layout *layout, const spg_ldu_front *child,
                             overlap *overlaps) {
  const int32_t *relatives = layout->relatives + child->first_row;
  int32_t count = 0, bits = spg_bits_for(layout->storage.tile);
  for (int32_t i = 0; i < child->size - child->pivots; i++) {
    int32_t tile = relatives[i] >> bits;
    if (count == 0 || overlaps[count - 1].tile != tile)
      overlaps[count++] = (overlap){tile, i};
    overlaps[count - 1].mask |= UINT64_C(1) << (relatives[i] - (tile << bits));
  }
  return count;
}

/* Counts a child's parts in part_starts or, once there is room for them, stores each just before
 * its tile's start and moves that back. */
static void visit_parts(spg_ldu_tiles *tiles, int32_t f, overlap *overlaps) {
  const spg_ldu_front *child = &tiles->layout->fronts[f];
  int32_t count = find_overlaps(tiles->layout, child, overlaps);
  for (const overlap *row = overlaps; row < overlaps + count; row++)
    for (const overlap *column = overlaps; column <= row; column++) {
      int32_t *start =
          &tiles->part_starts[spg_tile_number(tiles, child->parent, row->tile, column->tile)];
      if (!tiles->parts)
        ++*start;
      else
        tiles->parts[--*start] = (spg_ldu_part){tiles->updates[f],
                                                child->first_row,
                                                {row->mask, column->mask},
                                                {row->first, column->first},
                                                child->size - child->pivots};
    }
}

static spargel_status too_many_tiles(void) {
  return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                  "out of memory: with this ordering, the fronts have more than 2^30 tiles");
}

/* Room for each thread's overlaps. */
typedef struct {
  int threads;
  int64_t each;
  overlap *overlaps;
} overlap_room;

/* Only a front's children write to its tiles, so the threads share the parents. */
static void visit_all(spg_ldu_tiles *tiles, const overlap_room *room) {
  enum { TURNS = 1024 };
  const spg_ldu_front *fronts = tiles->layout->fronts;
  int64_t count = tiles->layout->front_count, turn = count / TURNS + 1, next = 0;
#pragma omp parallel for num_threads(spg_team_size(room->threads))
  for (int part = 0; part < room->threads; part++)
    for (int64_t f; (f = __atomic_fetch_add(&next, turn, __ATOMIC_RELAXED)) < count;)
      for (int64_t end = spg_min(f + turn, count); f < end; f++)
        for (int32_t c = fronts[f].child_count - 1; c >= 0; c--)
          visit_parts(tiles, fronts[f].first_child + c, room->overlaps + part * room->each);
}

static spargel_status list_parts(spg_pool *pool, spg_ldu_tiles *tiles, const overlap_room *room) {
  int32_t fronts = tiles->layout->front_count;
  int64_t count = tiles->first_tiles[fronts], total = 0;
  if (count > 1 << 30)
    return too_many_tiles();
  SPG_NEW(pool, tiles->part_starts, count + 1);
  visit_all(tiles, room);
  for (int64_t t = 0; t <= count; t++)
    tiles->part_starts[t] = (int32_t)(total += tiles->part_starts[t]);
  if (total > 1 << 30)
    return too_many_tiles();
  SPG_NEW(pool, tiles->parts, total);
  visit_all(tiles, room);
  return SPARGEL_OK;
}

spargel_status spg_cut_into_tiles(spg_pool *pool, const spg_ldu_layout *layout, int64_t run_size,
                                  int threads, spg_ldu_tiles *tiles) {
  *tiles = (spg_ldu_tiles){layout};
  SPG_NEW(pool, tiles->run_starts, layout->stage_count + 1);
  SPG_NEW(pool, tiles->updates, layout->front_count);
  SPG_NEW(pool, tiles->first_tiles, layout->front_count + 1);
  cut_into_runs(tiles, run_size);
  place_updates(tiles);
  int64_t widest = 0;
  for (int32_t f = 0; f < layout->front_count; f++) {
    int64_t across = spg_tiles_across(layout->fronts[f].size, layout->storage.tile);
    tiles->first_tiles[f + 1] = tiles->first_tiles[f] + across * (across + 1) / 2;
    widest = spg_max(widest, across);
  }
  overlap_room room = {layout->row_count < ROWS_FOR_THREADS ? 1 : threads, widest + LINE_APART};
  SPG_NEW(pool, room.overlaps, room.threads * room.each);
  return list_parts(pool, tiles, &room);
}
