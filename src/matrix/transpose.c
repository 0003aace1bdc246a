#include "matrix/transpose.h"

/* Returns whether the result's lines run across those of the source. */
static bool crosses(const spg_build *job, const spargel_matrix *source) {
  return (job->result->format != source->format) != spg_transposes(job->options.op);
}

bool spg_stays_compressed(const spg_build *job, const spargel_matrix *source) {
  const spargel_context *context = job->scratch.context;
  spargel_format format = job->result->format;
  if (!spg_is_sorted_compressed(source) || source->entries == 0 ||
      (format != SPARGEL_CSR && format != SPARGEL_CSC))
    return false;
  return crosses(job, source)
             ? context->backend->compressed && source->entries <= spg_most_to_sort(context)
             : source->base == 0;
}

/* The values themselves can move with the entries if each is a single word, and needs no change. */
static bool moves_values(const spg_build *job) {
  spargel_type type = job->values.type;
  return !job->keeps_map && type == job->options.value_type && !spg_is_complex(type) &&
         spargel_type_size(type) >= 4;
}

static spargel_status build_transpose(spg_build *job, const spg_rows *rows) {
  spg_arena *scratch = &job->scratch;
  const spargel_matrix *csr = &rows->csr;
  spg_compressed from = spg_compressed_of(csr), to = {.longest_row = -1};
  spargel_type type = csr->index_type;
  bool moves = moves_values(job);
  if (moves)
    from.payload = job->values;
  SPG_TRY(spg_arena_alloc(scratch, type, csr->cols + 1, &to.offsets));
  SPG_TRY(spg_arena_alloc(scratch, type, csr->entries, &to.columns));
  SPG_TRY(spg_arena_alloc(scratch, moves ? job->values.type : type, csr->entries, &to.payload));
  SPG_TRY(scratch->context->backend->compressed->transpose(scratch->context, &from, &to));
  if (to.longest_row < 0)
    SPG_TRY(spg_longest_row(scratch->context, to.offsets, &to.longest_row));
  spargel_matrix view = spg_csr_view(csr->cols, csr->rows, csr->entries, type);
  view.offsets = to.offsets;
  view.column_indices = to.columns;
  view.longest_row = to.longest_row;
  if (moves)
    job->values = to.payload;
  return spg_build_rows(job, &view, !rows->transposed, moves ? (spg_array){0} : to.payload);
}

spargel_status spg_build_compressed(spg_build *job, const spargel_matrix *source) {
  spg_rows rows;
  SPG_TRY(spg_open_lines(&job->scratch, source, &rows));
  return crosses(job, source) ? build_transpose(job, &rows)
                              : spg_build_rows(job, &rows.csr, rows.transposed, (spg_array){0});
}
