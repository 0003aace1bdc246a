/* A front's update rows are the later rows of its pivots' entries and of its children.
 *
 * Each thread takes a run of the postorder, and leaves the fronts whose subtrees begin before it.
 * Then a few runs are joined into one, and so on. */
#include "direct/ldu/update_rows.h"

#include "symbolic/line_set.h"

enum { JOINED = 4, STEPS_A_ROUND = 1 << 23 };

typedef struct spg_row_lister {
  spg_pool pool;
  spg_line_set set;
  int32_t *room;
  int64_t room_left, listed;
  int32_t next, end; /* what is left of its run */
  int32_t first_pivot;
  bool has_failed;
} lister;

typedef struct {
  const spg_permuted_pattern *B;
  const spg_ldu_front *fronts;
  const int32_t *postorder;
  int32_t *first_pivots; /* of each front's subtree */
  spg_update_rows *lists;
} listing;

static int32_t add_line(lister *part, const spg_pattern *lines, int32_t line, const int32_t *places,
                        int32_t least) {
  return spg_add_lines(&part->set, lines->columns + lines->offsets[line],
                       spg_row_length(lines, line), places, least);
}

/* Returns NULL if there is no memory. */
static int32_t *take_room(lister *part, int32_t count) {
  if (!part->room || count > part->room_left) {
    part->room_left = spg_max(count, 4096 + part->listed / 2);
    if (!(part->room = spg_pool_alloc(&part->pool, part->room_left, sizeof *part->room)))
      return NULL;
  }
  part->room_left -= count;
  part->listed += count;
  return (part->room += count) - count;
}

static void list_front(const listing *job, lister *part, int32_t f) {
  const spg_permuted_pattern *B = job->B;
  const spg_ldu_front *front = &job->fronts[f];
  spg_update_rows *lists = job->lists;
  int32_t end = front->first_pivot + front->pivots, count = 0;
  for (int32_t c = front->first_child; c < front->first_child + front->child_count; c++)
    count += spg_add_lines(&part->set, lists->rows[c], lists->lengths[c], NULL, end);
  for (int32_t k = front->first_pivot; front->parent >= 0 && k < end; k++) {
    count += add_line(part, &B->by_column, B->columns[k], B->row_places, end);
    if (B->column_places)
      count += add_line(part, &B->by_row, B->rows[k], B->column_places, end);
  }
  lists->lengths[f] = count;
  if ((lists->rows[f] = take_room(part, count)))
    spg_take_lines(&part->set, lists->rows[f]);
  else
    part->has_failed = true;
}

/* Lists the fronts that are still to do and within reach, for as long as a round may take. */
static void advance(const listing *job, lister *part) {
  lister own = *part;
  for (int64_t most = own.listed + STEPS_A_ROUND;
       own.next < own.end && own.listed < most && !own.has_failed; own.next++) {
    int32_t f = job->postorder[own.next];
    if (job->first_pivots[f] >= own.first_pivot && !job->lists->rows[f])
      list_front(job, &own, f);
  }
  *part = own;
}

/* The layout will hold each row twice more. */
static spargel_status check_round(const spg_update_rows *lists, bool *is_done) {
  int64_t listed = 0;
  bool has_failed = false;
  *is_done = true;
  for (const lister *part = lists->parts; part < lists->parts + lists->part_count; part++) {
    listed += part->listed;
    has_failed |= part->has_failed;
    *is_done &= part->next == part->end;
  }
  if (has_failed || (listed > STEPS_A_ROUND && 12 * listed > spg_host_memory()))
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                    "out of host memory: with this ordering, the fronts have over %" PRId64 " rows",
                    listed);
  return SPARGEL_OK;
}

static spargel_status finish_runs(spargel_context *context, const listing *job, int threads) {
  for (bool is_done = false; !is_done;) {
    SPG_TRY(spg_checkpoint(context, "analysing", -1));
#pragma omp parallel for num_threads(spg_team_size(threads))
    for (int p = 0; p < job->lists->part_count; p++)
      advance(job, &job->lists->parts[p]);
    SPG_TRY(check_round(job->lists, &is_done));
  }
  return SPARGEL_OK;
}

static spargel_status start_runs(const listing *job, const spg_ldu_layout *layout, int parts) {
  spg_update_rows *lists = job->lists;
  spg_line_set *sets;
  SPG_TRY(spg_new_line_sets(&lists->pool, parts, layout->order, &sets));
  SPG_NEW(&lists->pool, lists->parts, parts);
  lists->part_count = parts;
  for (int p = 0; p < parts; p++) {
    int32_t first = (int32_t)spg_part_start(layout->front_count, parts, p);
    int32_t end = (int32_t)spg_part_start(layout->front_count, parts, p + 1);
    lists->parts[p] = (lister){{0}, sets[p], .next = first, .end = end};
    if (first < layout->front_count)
      lists->parts[p].first_pivot = job->fronts[job->postorder[first]].first_pivot;
  }
  return SPARGEL_OK;
}

spargel_status spg_list_update_rows(spargel_context *context, const spg_permuted_pattern *B,
                                    const spg_ldu_layout *layout, const int32_t *postorder,
                                    spg_update_rows *lists) {
  listing job = {B, layout->fronts, postorder, .lists = lists};
  int32_t count = layout->front_count, entries = spg_entry_count(&B->by_row);
  SPG_NEW(&lists->pool, lists->rows, count);
  SPG_NEW(&lists->pool, lists->lengths, count);
  SPG_NEW(&lists->pool, job.first_pivots, count);
  for (int32_t f = 0; f < count; f++) {
    const spg_ldu_front *front = &layout->fronts[f];
    job.first_pivots[f] =
        front->child_count ? job.first_pivots[front->first_child] : front->first_pivot;
  }
  SPG_TRY(start_runs(&job, layout, spg_parts_for(context->threads, entries)));
  SPG_TRY(finish_runs(context, &job, spg_threads_for(context->threads, entries)));
  for (int parts = lists->part_count, width = JOINED; width < JOINED * parts; width *= JOINED) {
    for (int p = 0; p < parts; p += width)
      lists->parts[p].end = (int32_t)spg_part_start(count, parts, (int)spg_min(p + width, parts));
    SPG_TRY(finish_runs(context, &job, width < parts ? context->threads : 1));
  }
  return SPARGEL_OK;
}

void spg_free_update_rows(spg_update_rows *lists) {
  for (int p = 0; p < lists->part_count; p++)
    spg_pool_free(&lists->parts[p].pool);
  spg_pool_free(&lists->pool);
}
