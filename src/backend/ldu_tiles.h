/* How a GPU sees the fronts of ldu_fronts.h: cut into square tiles, of the storage's size, which is
 * at most 64. The tiles are counted from a front's first row, so one may hold both pivots and rows
 * of the update matrix. A tile gathers what its front's children add to it, so each element has one
 * writer and a fixed order of additions.
 *
 * An update matrix is stored in strips as a panel is, from its own first row, and an unsymmetric
 * one has a second side after the first. Only the lower triangle of a side is used, and the
 * diagonal only on the first. Shaders read these structs as 32-bit words. */
#ifndef SPG_LDU_TILES_H
#define SPG_LDU_TILES_H

#include "backend/ldu_fronts.h"
#include "core/pool.h"

/* The part of a child's update matrix that goes into one tile. */
typedef struct {
  int64_t update;     /* the place of the child's update matrix in the workspace */
  int64_t child_row;  /* the child's first_row */
  uint64_t masks[2];  /* a bit for each of the tile's rows, and columns, that the child has */
  int32_t firsts[2];  /* the first of those rows, and columns, in the update matrix */
  int32_t child_size; /* of the update matrix */
  int32_t unused;
} spg_ldu_part;

typedef struct {
  const spg_ldu_layout *layout;

  /* For each front and one more, the number of the first of its tiles: see spg_tile_number. */
  int64_t *first_tiles;
  int32_t *part_starts; /* for each tile and one more */
  spg_ldu_part *parts;  /* a tile's are in the order of the children */

  /* The stages are cut into runs, which use the two ends of the workspace in turn. Within a run, no
   * update matrix takes the place of another. A run may start once the one before has ended. */
  int32_t run_count;
  int32_t *run_starts; /* among the stages, of each run and of one more */
  int64_t *updates;    /* for each front, its update matrix's place; a multiple of 4 */
  int64_t workspace;   /* the elements for one matrix of the batch */
} spg_ldu_tiles;

SPG_INLINE int32_t spg_tiles_across(int32_t rows, int32_t tile) {
  return (rows + tile - 1) / tile;
}

/* The elements in one side of an update matrix with this many rows. */
SPG_INLINE int64_t spg_update_size(int32_t rows, int32_t tile) {
  return spg_strips_size(spg_padded_rows(rows), tile, rows);
}

/* Only the tiles on and below the diagonal are numbered. Their mirrors have the same parts. */
static inline int64_t spg_tile_number(const spg_ldu_tiles *tiles, int32_t front, int32_t row,
                                      int32_t column) {
  return tiles->first_tiles[front] + (int64_t)row * (row + 1) / 2 + column;
}

static inline int32_t spg_part_total(const spg_ldu_tiles *tiles) {
  return tiles->part_starts[tiles->first_tiles[tiles->layout->front_count]];
}

/* Cuts the fronts into tiles, on the host. A run is one stage, or else as many as have up to
 * `run_size` elements of update matrices, or as many as the largest stage has. */
spargel_status spg_cut_into_tiles(spg_pool *pool, const spg_ldu_layout *layout, int64_t run_size,
                                  int threads, spg_ldu_tiles *tiles);

#endif
