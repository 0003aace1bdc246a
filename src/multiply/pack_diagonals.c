/* Finds each tile's diagonals: those of a sample row, if another sample looks the same and they
 * turn out to be well filled. So a few irregular rows do not spoil a tile. */
#include "multiply/packer.h"

/* For each tile, the row whose diagonals it takes, or -1. */
static spargel_status choose_models(const spg_packer *packer, spg_arena *arena, spg_array *models) {
  const spg_pattern *all = &packer->left;
  spg_expr row = ex_at(packer->samples), length = ex_length_of(all->offsets, row);
  spg_expr first = ex_sub(ex_load(all->columns, ex_load(all->offsets, row)), row);
  spg_expr last =
      ex_sub(ex_load(all->columns, ex_plus(ex_load(all->offsets, ex_plus(row, 1)), -1)), row);
  /* A row that cannot be a model gets an odd signature of its own. */
  spg_expr hash =
      ex_shl(ex_add(ex_times(ex_add(ex_times(first, 1000003), last), 1000003), length), 1);
  spg_array signatures, usable;
  SPG_TRY(spg_tabulate(arena, ex_and(ex_above(length, 0), ex_below(length, SPG_MOST_DIAGONALS + 1)),
                       SPARGEL_I32, packer->samples.count, &usable));
  SPG_TRY(spg_tabulate(arena, ex_where(ex_at(usable), hash, ex_plus(ex_shl(ex_index(), 1), 1)),
                       SPARGEL_I64, usable.count, &signatures));
  spg_expr a = ex_sampled(signatures, 0), b = ex_sampled(signatures, 1),
           c = ex_sampled(signatures, 2);
  spg_expr otherwise = ex_where(ex_equal(b, c), ex_sampled(packer->samples, 1), ex_const(-1));
  return spg_tabulate(
      arena,
      ex_where(ex_or(ex_equal(a, b), ex_equal(a, c)), ex_sampled(packer->samples, 0), otherwise),
      SPARGEL_I32, packer->tiles, models);
}

static spargel_status list_diagonals(const spg_packer *packer, spg_arena *arena, spg_array models) {
  const spg_pattern *all = &packer->left;
  spg_tiles *tiles = &packer->packed->tiles;
  spg_arena_drop(packer->kept, tiles->diagonal_starts);
  spg_arena_drop(packer->kept, tiles->diagonals);
  /* Row -1 has length 0, since the first offset is 0. */
  SPG_TRY(spg_offsets_of(packer->kept, ex_length_of(all->offsets, ex_at(models)), SPARGEL_I32,
                         packer->tiles, &tiles->diagonal_starts));
  int64_t count;
  spg_array owners;
  SPG_TRY(spg_download_index(arena->context, tiles->diagonal_starts, packer->tiles, &count));
  SPG_TRY(spg_tabulate(arena, ex_segment(tiles->diagonal_starts, ex_index()), SPARGEL_I32, count,
                       &owners));
  spg_expr model = ex_load(models, ex_at(owners));
  spg_expr entry = ex_add(ex_sub(ex_index(), ex_load(tiles->diagonal_starts, ex_at(owners))),
                          ex_load(all->offsets, model));
  return spg_tabulate(packer->kept, ex_sub(ex_load(all->columns, entry), model), SPARGEL_I32, count,
                      &tiles->diagonals);
}

static spargel_status count_strays(const spg_packer *packer, spg_arena *arena, spg_array *ranks) {
  const spg_pattern *all = &packer->left;
  const spg_tiles *tiles = &packer->packed->tiles;
  spg_expr tile = ex_tile_of(ex_at(all->rows)),
           diagonal = ex_sub(ex_at(all->columns), ex_at(all->rows));
  spg_expr first = ex_load(tiles->diagonal_starts, tile),
           end = ex_load(tiles->diagonal_starts, ex_plus(tile, 1));
  spg_expr nearest = ex_load(tiles->diagonals,
                             ex_search_within(tiles->diagonals, diagonal, first, ex_plus(end, -1)));
  return spg_offsets_of(arena, ex_or(ex_differ(nearest, diagonal), ex_equal(first, end)),
                        all->offsets.type, all->count, ranks);
}

/* Takes the models from the tiles whose diagonals would be more than a quarter padding. */
static spargel_status reject_sparse(const spg_packer *packer, spg_arena *arena, spg_array strays,
                                    spg_array models, bool *any) {
  spg_array taken;
  spg_summary rejected;
  SPG_TRY(spg_tabulate(
      arena, ex_sub(ex_tile_entries(packer, (spg_array){0}), ex_tile_entries(packer, strays)),
      SPARGEL_I64, packer->tiles, &taken));
  spg_expr slots = ex_mul(ex_length(packer->packed->tiles.diagonal_starts), ex_tile_height(packer));
  spg_expr sparse = ex_less(ex_times(ex_at(taken), 4), ex_times(slots, 3));
  SPG_TRY(spg_summarize(arena->context, sparse, packer->tiles, &rejected));
  *any = rejected.sum > 0;
  return spg_evaluate(arena->context, ex_where(sparse, ex_const(-1), ex_at(models)), models);
}

spargel_status spg_pack_diagonals(spg_packer *packer, spg_arena *temporary) {
  spg_array models, strays = {0};
  spg_summary modelled;
  SPG_TRY(choose_models(packer, temporary, &models));
  SPG_TRY(spg_summarize(temporary->context, ex_above(ex_at(models), -1), packer->tiles, &modelled));
  if (modelled.sum * SPG_FEW_TILES < packer->tiles)
    SPG_TRY(spg_evaluate(temporary->context, ex_const(-1), models));
  for (bool again = true; again;) { /* twice at most, since tiles do not affect each other */
    SPG_TRY(list_diagonals(packer, temporary, models));
    if (packer->packed->tiles.diagonals.count == 0)
      return SPARGEL_OK;
    spg_arena_drop(temporary, strays);
    SPG_TRY(count_strays(packer, temporary, &strays));
    SPG_TRY(reject_sparse(packer, temporary, strays, models, &again));
  }
  return spg_narrow_pattern(&packer->scratch, strays, &packer->left);
}
