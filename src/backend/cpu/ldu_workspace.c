/* An update matrix is made while its front's children are still in use, so those of odd and even
 * stages grow from the two ends of a workspace. That holds for a thread's own, in which each end is
 * a stack, and for the shared one.
 *
 * The update matrices that the runs leave for shared fronts lie at the shared workspace's start.
 * Those that are used first are on top, so later stages reuse their memory. */
#include "backend/cpu/ldu_workspace.h"

static int64_t update_size(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return spg_side_count(layout->symmetry) * spg_cpu_update_size(front);
}

/* Pushes a front's update matrix on a stack, and returns how far from the stack's base its lowest
 * address is. Only a large one is aligned, since a front may have a million tiny children. */
static int64_t push(int64_t *height, int64_t size, bool downward) {
  int64_t alignment = size < SPG_CPU_MOST_LANES * SPG_CPU_MOST_LANES ? 1 : SPG_CPU_MOST_LANES;
  int64_t first = spg_round_up(*height, alignment);
  *height = first + size;
  return downward ? *height : first;
}

/* Until the sizes are known, places are distances from a base, and `packs`, which is aligned, has
 * these marks in its lowest bits. */
enum { ODD = 1, SHARED = 2, ENDS_RUN = 4, MARKS = 7 };

static void mark_fronts(const spg_cpu_division *d, spg_cpu_ldu_places *places) {
  const spg_ldu_layout *layout = d->layout;
  for (int32_t stage = 0; stage < layout->stage_count; stage++)
    for (int32_t f = layout->stage_starts[stage]; f < layout->stage_starts[stage + 1]; f++)
      places[f].packs = stage % 2 ? ODD : 0;
  for (int32_t k = 0; k < d->shared_count; k++)
    places[d->shared[k]].packs |= SHARED;
  for (int32_t f = 0; f < layout->front_count; f++) {
    int32_t parent = layout->fronts[f].parent;
    if (!(places[f].packs & SHARED) && parent >= 0 && places[parent].packs & SHARED)
      places[f].packs |= ENDS_RUN;
  }
}

/* Returns the size of a thread's two stacks. */
static int64_t stack_runs(const spg_cpu_division *d, spg_cpu_ldu_places *places,
                          int64_t *most_packs) {
  const spg_ldu_layout *layout = d->layout;
  int64_t heights[2] = {0}, peak = 0;
  for (int32_t k = 0; k < layout->front_count; k++) {
    int32_t f = d->postorder[k];
    const spg_ldu_front *front = &layout->fronts[f];
    bool odd = places[f].packs & ODD;
    if (places[f].packs & SHARED)
      continue;
    *most_packs = spg_max(*most_packs, spg_cpu_packs_size(layout, front));
    if (!(places[f].packs & ENDS_RUN))
      places[f].update = push(&heights[odd], update_size(layout, front), odd);
    peak = spg_max(peak, heights[0] + heights[1]);
    for (int32_t c = front->first_child; c < front->first_child + front->child_count; c++) {
      int64_t size = odd ? 0 : update_size(layout, &layout->fronts[c]);
      heights[!odd] = spg_min(heights[!odd], places[c].update - size);
    }
  }
  return spg_round_up(peak, SPG_CPU_MOST_LANES);
}

/* Returns the size of what the runs leave. */
static int64_t stack_ends_of_runs(const spg_ldu_layout *layout, spg_cpu_ldu_places *places) {
  int64_t height = 0;
  for (int32_t f = layout->front_count - 1; f >= 0; f--)
    if (places[f].packs & ENDS_RUN)
      places[f].update = push(&height, update_size(layout, &layout->fronts[f]), false);
  return spg_round_up(height, SPG_CPU_MOST_LANES);
}

/* Returns the most that the shared stages need at once. A stage's packs lie beyond its update
 * matrices. */
static int64_t stack_stages(const spg_cpu_division *d, spg_cpu_ldu_places *places,
                            int64_t left_by_runs) {
  const spg_ldu_layout *layout = d->layout;
  int64_t heights[2] = {left_by_runs, 0}, peak = 0;
  for (int32_t first = 0, end; first < d->shared_count; first = end) {
    end = spg_cpu_end_of_stage(d, first);
    bool odd = places[d->shared[first]].packs & ODD;
    heights[odd] = odd ? 0 : left_by_runs;
    for (int32_t k = first; k < end; k++) {
      int32_t f = d->shared[k];
      places[f].update = push(&heights[odd], update_size(layout, &layout->fronts[f]), odd);
    }
    int64_t height = spg_round_up(heights[odd], SPG_CPU_MOST_LANES);
    for (int32_t k = first; k < end; k++) {
      const spg_ldu_front *front = &layout->fronts[d->shared[k]];
      places[d->shared[k]].packs += push(&height, spg_cpu_packs_size(layout, front), odd);
      for (int32_t c = front->first_child; c < front->first_child + front->child_count; c++)
        if (places[c].packs & ENDS_RUN)
          left_by_runs = spg_min(left_by_runs, places[c].update);
    }
    peak = spg_max(peak, height + heights[!odd]);
  }
  return spg_round_up(peak, SPG_CPU_MOST_LANES);
}

spg_cpu_ldu_workspace spg_cpu_place_fronts(const spg_cpu_division *d, int threads,
                                           spg_cpu_ldu_places *places) {
  int64_t most_packs = 0;
  mark_fronts(d, places);
  int64_t stacks = stack_runs(d, places, &most_packs);
  spg_cpu_ldu_workspace w = {.first_own = stack_ends_of_runs(d->layout, places),
                             .own_size = stacks + most_packs};
  w.size = spg_max(stack_stages(d, places, w.first_own), w.first_own + threads * w.own_size);
  for (int32_t f = 0; f < d->layout->front_count; f++) {
    spg_cpu_ldu_places *at = &places[f];
    int64_t marks = at->packs & MARKS, packs = at->packs - marks;
    if (marks & SHARED)
      *at = marks & ODD ? (spg_cpu_ldu_places){w.size - at->update, w.size - packs}
                        : (spg_cpu_ldu_places){at->update, packs};
    else if (marks & ENDS_RUN)
      at->packs = ~stacks;
    else
      *at = (spg_cpu_ldu_places){~(marks & ODD ? stacks - at->update : at->update), ~stacks};
  }
  return w;
}
