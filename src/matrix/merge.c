#include "matrix/merge.h"

spargel_status spg_place_entries(spg_arena *scratch, const spargel_matrix *csr,
                                 const spg_ordered_entries *entries, spg_placement *placement) {
  spargel_type type = spg_index_type_for(csr->entries + entries->count);
  SPG_TRY(spg_tabulate(scratch, spg_seek(csr, entries->row, entries->column), type, entries->count,
                       &placement->places));
  spg_expr found = spg_found(csr, entries->row, entries->column, ex_at(placement->places));
  SPG_TRY(spg_offsets_of(scratch, ex_not(found), type, entries->count, &placement->new_ranks));
  return spg_download_index(scratch->context, placement->new_ranks, entries->count,
                            &placement->new_count);
}

/* The matrix's entries keep their order, in the slots that no new entry takes. */
static spargel_status find_sources(spg_arena *scratch, const spg_placement *placement,
                                   spg_union *both) {
  spargel_context *context = scratch->context;
  spg_array places = placement->places, ranks = placement->new_ranks, before;
  int64_t count = both->csr.entries;
  SPG_TRY(spg_evaluate(context, ex_add(ex_at(places), ex_at(ranks)), places));
  SPG_TRY(spg_tabulate(scratch, ex_const(-1), places.type, count, &both->from_entries));
  SPG_TRY(spg_scatter(context, (spg_array){0}, ex_at(places), places.count, both->from_entries));
  spg_expr other = ex_at(both->from_entries);
  spg_expr is_old = ex_equal(ex_load(ranks, ex_plus(other, 1)), ex_load(ranks, other));
  SPG_TRY(spg_offsets_of(scratch, is_old, places.type, count, &before));
  both->from_matrix = spg_array_slice(before, 0, count);
  return spg_evaluate(context, ex_where(is_old, ex_at(both->from_matrix), ex_const(-1)),
                      both->from_matrix);
}

/* Makes the rows or the columns of the union: `own` has the matrix's, and `listed` the entries'. */
static spargel_status merge_indices(spg_arena *scratch, const spargel_matrix *csr, spg_array own,
                                    spg_expr listed, int64_t count, const spg_union *both,
                                    spg_array *merged) {
  spg_array others;
  SPG_TRY(spg_array_of(scratch, listed, csr->index_type, count, &others));
  spg_expr old = ex_at(both->from_matrix);
  return spg_tabulate(scratch,
                      ex_where(ex_below(old, 0), ex_load(others, ex_at(both->from_entries)),
                               ex_plus(ex_load(own, old), -csr->base)),
                      both->csr.index_type, both->csr.entries, merged);
}

spargel_status spg_merge(spg_arena *scratch, const spargel_matrix *csr,
                         const spg_ordered_entries *entries, spg_placement *placement,
                         spg_union *both) {
  int64_t count = csr->entries + placement->new_count;
  spargel_type type = spg_wider_index(csr->index_type, spg_index_type_for(count));
  both->csr = spg_csr_view(csr->rows, csr->cols, count, type);
  both->csr.format = csr->format;
  SPG_TRY(find_sources(scratch, placement, both));
  SPG_TRY(merge_indices(scratch, csr, csr->column_indices, entries->column, entries->count, both,
                        &both->csr.column_indices));
  if (csr->format == SPARGEL_COO)
    return merge_indices(scratch, csr, csr->row_indices, entries->row, entries->count, both,
                         &both->csr.row_indices);
  spg_expr added_before = ex_load(placement->new_ranks, entries->row_start);
  return spg_tabulate(scratch, ex_add(added_before, spg_row_start(csr, ex_index())), type,
                      csr->rows + 1, &both->csr.offsets);
}
