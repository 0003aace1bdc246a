#include "direct/qr/analysis.h"

#include <string.h>

#include "backend/traits.h"
#include "direct/qr/dense_rows.h"
#include "symbolic/assembly_tree.h"

typedef struct {
  const spg_host_matrix *B;
  const spg_scaling *scaling;
  const spg_analysis_options *options;
  spg_analysis *analysis;
  spg_pool scratch;
  /* Numbers among the rows and columns that the singletons leave, or -1. */
  int32_t *row_places, *column_places;
  bool *is_deferred;
} analyser;

/* Takes a column that has one entry in the remaining rows, unless that is too small. */
static bool take_singleton(analyser *job, int32_t column) {
  if (job->is_deferred[column])
    return false;
  const spg_pattern *by_column = &job->B->by_column;
  int32_t k = by_column->offsets[column];
  while (job->row_places[by_column->columns[k]] < 0)
    k++;
  int32_t row = by_column->columns[k];
  if (spg_scaled_size(job->B, job->scaling, row, column, by_column->sources[k]) <=
      job->options->tolerance)
    return false;
  spg_analysis *analysis = job->analysis;
  job->row_places[row] = job->column_places[column] = -1;
  analysis->row_order[analysis->singletons] = row;
  analysis->column_order[analysis->singletons++] = column;
  return true;
}

/* Each singleton's row leaves the other columns, which may make more of them. A given order is
 * kept, so only those at its start count. */
static spargel_status find_singletons(analyser *job) {
  const spg_pattern *by_row = &job->B->by_row;
  const int32_t *given = job->options->given;
  int32_t *lengths, *queue, queued = 0;
  SPG_NEW(&job->scratch, lengths, by_row->cols);
  SPG_NEW(&job->scratch, queue, by_row->cols);
  for (int32_t j = 0; j < by_row->cols; j++) {
    lengths[j] = spg_row_length(&job->B->by_column, j);
    if (given || lengths[j] == 1)
      queue[queued++] = given ? given[j] : j;
  }
  for (int32_t next = 0; next < queued; next++) {
    if (lengths[queue[next]] != 1 || !take_singleton(job, queue[next])) {
      if (given)
        break;
      continue;
    }
    int32_t row = job->analysis->row_order[job->analysis->singletons - 1];
    for (int32_t k = by_row->offsets[row]; k < by_row->offsets[row + 1]; k++)
      if (--lengths[by_row->columns[k]] == 1 && !given)
        queue[queued++] = by_row->columns[k];
  }
  return SPARGEL_OK;
}

/* Lists those whose place is not negative, in the order given if there is one, and numbers them. */
static void number_rest(const analyser *job, int32_t *places, int32_t count, const int32_t *given,
                        int32_t *list) {
  if (job->analysis->singletons == 0) {
#pragma omp parallel for num_threads(spg_team_size(spg_threads_for(job->B->threads, count)))
    for (int32_t i = 0; i < count; i++)
      places[list[i] = spg_through(given, i)] = i;
    return;
  }
  for (int32_t i = 0, kept = 0; i < count; i++) {
    int32_t line = given ? given[i] : i;
    if (places[line] >= 0) {
      places[line] = kept;
      list[kept++] = line;
    }
  }
}

/* `columns` has B's number for each column of the patterns. `order` is room for one. */
static spargel_status move_deferred_last(analyser *job, const spg_pattern *by_row,
                                         const spg_pattern *by_column, const int32_t *columns,
                                         int32_t *order, spg_column_tree *tree) {
  int32_t count = 0;
  for (int32_t node = 0; node < by_row->cols; node++)
    if (!job->is_deferred[columns[tree->order[node]]])
      order[count++] = tree->order[node];
  for (int32_t k = 0; k < job->options->deferred_count; k++)
    order[count++] = job->column_places[job->options->deferred[k]];
  spargel_ordering ordering = tree->ordering;
  SPG_TRY(spg_build_column_tree(job->options->context->threads, &job->scratch, by_row, by_column,
                                order, tree));
  tree->ordering = ordering;
  return SPARGEL_OK;
}

/* A deferred column joins every front on its way to the root, and dissection keeps that way short.
 */
static spargel_status defer(analyser *job, const spg_pattern *by_row, const spg_pattern *by_column,
                            const int32_t *columns, int32_t *order, spg_column_tree *tree) {
  double affordable = 4 * tree->flops + 1e8;
  SPG_TRY(move_deferred_last(job, by_row, by_column, columns, order, tree));
  if (!job->options->may_dissect || tree->flops <= affordable)
    return SPARGEL_OK;
  spg_column_tree other;
  spargel_status status =
      spg_order_columns(&job->scratch, by_row, by_column, SPARGEL_ORDERING_DISSECTION, NULL,
                        job->options->context, &other);
  if (status == SPARGEL_OK)
    status = move_deferred_last(job, by_row, by_column, columns, order, &other);
  if (status == SPARGEL_OK && other.flops < tree->flops)
    *tree = other;
  return status == SPARGEL_UNSUPPORTED ? SPARGEL_OK : status;
}

/* The columns that the singletons leave, with some of the rows that they leave. */
typedef struct {
  spg_pattern by_row, by_column;
  spg_column_tree tree;
} remainder_part;

/* Each row keeps the order of its entries. */
static spargel_status select_part(analyser *job, const spg_pattern *from, spg_pattern_part part,
                                  spg_pattern *to) {
  *to = (spg_pattern){part.rows, part.cols};
  SPG_NEW(&job->scratch, to->offsets, part.rows + INT64_C(1));
  SPG_NEW(&job->scratch, to->columns, spg_entry_count(from));
  for (int32_t i = 0, count = 0; i < part.rows; to->offsets[++i] = count)
    for (int32_t k = from->offsets[part.order[i]], end = from->offsets[part.order[i] + 1]; k < end;
         k++) {
      int32_t column = to->columns[count] = part.places[from->columns[k]];
      count += column >= 0;
    }
  return SPARGEL_OK;
}

static spargel_status take_rows(analyser *job, const int32_t *rows, int32_t count,
                                remainder_part *part) {
  const spg_host_matrix *B = job->B;
  *part = (remainder_part){B->by_row, B->by_column};
  if (count == B->by_row.rows && !job->options->given)
    return SPARGEL_OK;
  int32_t singletons = job->analysis->singletons, cols = B->by_row.cols - singletons, *places;
  SPG_NEW(&job->scratch, places, B->by_row.rows);
  spg_fill_ints(places, B->by_row.rows, -1);
  spg_invert_on_threads(B->threads, rows, count, places);
  SPG_TRY(select_part(job, &B->by_row, (spg_pattern_part){count, cols, rows, job->column_places},
                      &part->by_row));
  const int32_t *columns = job->analysis->column_order + singletons;
  return select_part(job, &B->by_column, (spg_pattern_part){cols, count, columns, places},
                     &part->by_column);
}

static spargel_status order_part(analyser *job, const int32_t *natural, remainder_part *part) {
  spg_column_tree tree;
  SPG_TRY(spg_order_columns(&job->scratch, &part->by_row, &part->by_column, job->options->ordering,
                            natural, job->options->context, &tree));
  part->tree = tree;
  return SPARGEL_OK;
}

/* Orders the likelier of the two parts, and compares them in that order. */
static spargel_status compare_parts(analyser *job, spg_dense_rows dense, const int32_t *natural,
                                    remainder_part *whole, remainder_part *sparse, bool *splits) {
  remainder_part *likely = dense.unseen ? sparse : whole, *other = dense.unseen ? whole : sparse;
  SPG_TRY(order_part(job, natural, likely));
  SPG_TRY(spg_build_column_tree(job->options->context->threads, &job->scratch, &other->by_row,
                                &other->by_column, likely->tree.order, &other->tree));
  *splits = spg_pays_to_split(&job->B->by_row, dense.count, likely->by_row.cols, &whole->tree,
                              &sparse->tree);
  return *splits == dense.unseen ? SPARGEL_OK : order_part(job, natural, other);
}

/* Chooses between all the rows and the sparse ones, and orders the columns for those. */
static spargel_status choose_rows(analyser *job, const int32_t *natural, remainder_part *chosen) {
  spg_analysis *analysis = job->analysis;
  const spg_pattern *B = &job->B->by_row;
  int32_t count = B->rows - analysis->singletons,
          *rows = analysis->row_order + analysis->singletons;
  spg_dense_rows dense = {0};
  remainder_part whole, sparse;
  if (job->options->splitting != SPG_SPLIT_NEVER)
    SPG_TRY(spg_find_dense_rows(job->B->threads, &job->scratch, B, rows, count, &dense));
  bool splits = dense.count > 0;
  SPG_TRY(take_rows(job, rows, count, &whole));
  if (splits)
    SPG_TRY(take_rows(job, dense.order, count - dense.count, &sparse));
  SPG_TRY(splits && job->options->splitting == SPG_SPLIT_IF_IT_PAYS
              ? compare_parts(job, dense, natural, &whole, &sparse, &splits)
              : order_part(job, natural, splits ? &sparse : &whole));
  *chosen = splits ? sparse : whole;
  if (splits) {
    analysis->dense_rows = dense.count;
    memcpy(rows, dense.order, (size_t)count * sizeof *rows);
  }
  return SPARGEL_OK;
}

static spargel_status order_rest(analyser *job, spg_column_tree *tree) {
  const spg_pattern *B = &job->B->by_row;
  spg_analysis *analysis = job->analysis;
  int32_t cols = B->cols - analysis->singletons, *natural;
  int32_t *columns = analysis->column_order + analysis->singletons;
  number_rest(job, job->row_places, B->rows, NULL, analysis->row_order + analysis->singletons);
  number_rest(job, job->column_places, B->cols, job->options->given, columns);
  SPG_NEW(&job->scratch, natural, cols);
  for (int32_t j = 0; j < cols; j++)
    natural[j] = j;
  remainder_part part;
  SPG_TRY(choose_rows(job, natural, &part));
  *tree = part.tree;
  if (job->options->deferred_count > 0)
    SPG_TRY(defer(job, &part.by_row, &part.by_column, columns, natural, tree));
  analysis->ordering = tree->ordering;
#pragma omp parallel for num_threads(spg_team_size(spg_threads_for(job->B->threads, cols)))
  for (int32_t j = 0; j < cols; j++)
    natural[j] = columns[tree->order[j]];
  memcpy(columns, natural, (size_t)cols * sizeof *columns);
  return SPARGEL_OK;
}

/* Counts the rows that begin at each node or, given `rows`, stores them where `cursors` say. Each
 * thread reads them all, and takes those of its own nodes. */
static void distribute_rows(const analyser *job, const int32_t *leftmost, int32_t count,
                            const int32_t *rows, int32_t *cursors) {
  int64_t keys = job->B->by_row.cols - job->analysis->singletons + INT64_C(1);
  int threads = spg_threads_for(job->B->threads, count);
  int32_t *order = job->analysis->row_order;
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int part = 0; part < threads; part++) {
    uint32_t first = (uint32_t)spg_part_start(keys, threads, part);
    uint32_t width = (uint32_t)spg_part_start(keys, threads, part + 1) - first;
    for (int32_t i = 0; i < count; i++) {
      if ((uint32_t)leftmost[i] - first >= width)
        continue;
      int32_t place = cursors[leftmost[i]]++;
      if (rows)
        order[place] = rows[i];
    }
  }
}

/* Sorts by the first column, and then by the front that has it. The empty rows come last. */
static spargel_status order_rows(analyser *job, const spg_column_tree *tree,
                                 const spg_assembly_tree *assembly) {
  spg_analysis *analysis = job->analysis;
  int32_t singletons = analysis->singletons, fronts = analysis->starts[analysis->stage_count].front;
  int32_t count = job->B->by_row.rows - singletons - analysis->dense_rows;
  int32_t nodes = job->B->by_row.cols - singletons, *rows, *cursors, place = singletons;
  SPG_NEW(&job->scratch, rows, count);
  SPG_NEW(&job->scratch, cursors, nodes + INT64_C(1));
  SPG_NEW(&analysis->pool, analysis->own_rows, fronts + INT64_C(1));
#pragma omp parallel for num_threads(spg_team_size(spg_threads_for(job->B->threads, count)))
  for (int32_t i = 0; i < count; i++)
    rows[i] = analysis->row_order[singletons + i];
  distribute_rows(job, tree->leftmost, count, NULL, cursors);
  for (int32_t f = 0; f < fronts; f++) {
    analysis->own_rows[f] = place;
    for (int32_t *cursor = cursors + assembly->fronts[f].first_node,
                 *end = cursor + assembly->fronts[f].pivots;
         cursor < end; cursor++) {
      int32_t own = *cursor;
      *cursor = place;
      place += own;
    }
  }
  analysis->own_rows[fronts] = cursors[nodes] = place;
  distribute_rows(job, tree->leftmost, count, rows, cursors);
  return SPARGEL_OK;
}

/* Makes the device's records of the fronts, which also say where their strips are. */
static spargel_status lay_out_fronts(const spg_assembly_tree *assembly, spg_analysis *analysis) {
  int32_t stages = analysis->stage_count = assembly->stage_count;
  SPG_NEW(&analysis->pool, analysis->starts, stages + 1);
  SPG_NEW(&analysis->pool, analysis->fronts, assembly->starts[stages].front);
  for (int32_t stage = 0; stage < stages; stage++) {
    const spg_stage_bounds *start = &assembly->starts[stage];
    int64_t strips = 0;
    for (int32_t f = start[0].front; f < start[1].front; f++) {
      const spg_front_shape *shape = &assembly->fronts[f];
      analysis->fronts[f] = (spg_front){.cols = shape->cols,
                                        .pivots = shape->pivots,
                                        .first_strip = (int32_t)strips,
                                        .first_column = shape->first_column,
                                        .parent = shape->parent,
                                        .child = shape->child,
                                        .sibling = shape->sibling};
      strips += spg_strip_count(&analysis->fronts[f]);
    }
    strips += analysis->starts[stage].strip;
    if (strips > INT32_MAX)
      return spg_fail_with_fill(start[1].column);
    analysis->starts[stage + 1] =
        (spg_stage_start){start[1].front, (int32_t)strips, start[1].column};
  }
  return SPARGEL_OK;
}

static spargel_status list_columns(analyser *job, const spg_assembly_tree *assembly) {
  spg_analysis *analysis = job->analysis;
  spg_assembled_rows rows = {&analysis->permuted, analysis->singletons, analysis->own_rows};
  spg_front_columns lists;
  SPG_TRY(spg_list_front_columns(job->B->threads, &analysis->pool, &job->scratch, assembly, &rows,
                                 &lists));
  analysis->columns = lists.columns;
  analysis->relatives = lists.relatives;
  analysis->entry_columns = lists.entry_columns;
  return SPARGEL_OK;
}

/* A GPU does a small problem's arithmetic in less time than it takes to launch the stages. */
static bool is_bound_by_stages(const analyser *job, const spg_column_tree *tree) {
  const double negligible_seconds = 2e-3;
  const spg_device_traits *device = job->options->context->traits;
  return device->column_seconds > 0 &&
         tree->flops < negligible_seconds * device->factorization_rate;
}

static spargel_status analyse(analyser *job) {
  spg_analysis *analysis = job->analysis;
  int32_t rows = job->B->by_row.rows, cols = job->B->by_row.cols;
  SPG_NEW(&analysis->pool, analysis->row_order, rows);
  SPG_NEW(&analysis->pool, analysis->column_order, cols);
  SPG_NEW(&job->scratch, job->row_places, rows);
  SPG_NEW(&job->scratch, job->column_places, cols);
  SPG_NEW(&job->scratch, job->is_deferred, cols);
  for (int32_t k = 0; k < job->options->deferred_count; k++)
    job->is_deferred[job->options->deferred[k]] = true;
  spg_column_tree tree;
  SPG_TRY(find_singletons(job));
  SPG_TRY(order_rest(job, &tree));
  SPG_TRY(spg_checkpoint(job->options->context, "analysing", -1));
  spg_assembly_tree assembly;
  SPG_TRY(spg_build_assembly_tree(&job->scratch, &tree, cols - analysis->singletons,
                                  is_bound_by_stages(job, &tree), &assembly));
  SPG_TRY(lay_out_fronts(&assembly, analysis));
  SPG_TRY(order_rows(job, &tree, &assembly));
  SPG_TRY(spg_permute_pattern(job->B->threads, &analysis->pool, &job->B->by_row, &job->B->by_column,
                              analysis->row_order, analysis->column_order, &analysis->permuted));
  SPG_TRY(spg_checkpoint(job->options->context, "analysing", -1));
  return list_columns(job, &assembly);
}

spargel_status spg_analyse_columns(const spg_host_matrix *B, const spg_scaling *scaling,
                                   const spg_analysis_options *options, spg_analysis *analysis) {
  analyser job = {B, scaling, options, analysis};
  spargel_status status = analyse(&job);
  spg_pool_free(&job.scratch);
  return status;
}

bool spg_singletons_hold(const spg_host_matrix *B, const spg_scaling *scaling, double tolerance,
                         const spg_analysis *analysis) {
  const spg_pattern *permuted = &analysis->permuted;
  for (int32_t i = 0; i < analysis->singletons; i++)
    if (spg_scaled_size(B, scaling, analysis->row_order[i], analysis->column_order[i],
                        permuted->sources[permuted->offsets[i]]) <= tolerance)
      return false;
  return true;
}
