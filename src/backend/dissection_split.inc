// From distances or a coarse graph to sides, and from sides to the next depth's subgraphs. All but
// the choice of a level have a thread for each vertex, and are bound by their atomics.

// ---- Levels ----

// Height 0 is half the difference of the latest two distances. The others are the distances.
FUNCTION int height_of(int v, int subgraph, int height) {
  int distance = AT(distances, distances_at(subgraph, max(height - 1, 0)) + v);
  return height > 0 ? distance : (distance - AT(distances, distances_at(subgraph, 1) + v)) >> 1;
}

// No vertex is further than the search's depth from its start, so levels count from 0 to twice
// that.
FUNCTION int level_of(int v, int subgraph, int height) {
  return height_of(v, subgraph, height) - height_of(RECORD.start, subgraph, height) + RECORD.depth;
}

FUNCTION int first_bin_of(int subgraph, int height) {
  return RECORD.first_bin + height * (2 * RECORD.depth + 1);
}

// Sums each level's weight in the table, which was zero.
FUNCTION void weigh_levels(int v, int subgraph) {
  for (int height = 0; height <= RECORD.known; height++)
    ATOMIC_ADD(AT(table, first_bin_of(subgraph, height) + level_of(v, subgraph, height)),
               AT(weights, v));
}

// Returns the weight of the bins before this thread's piece of them. The whole workgroup calls it.
FUNCTION int weight_below(int begin, int end) {
  int own = 0, below = 0;
  for (int bin = begin; bin < end; bin++)
    own += AT(table, bin);
  piece_weights[MEMBER] = own;
  MEET();
  for (int other = 0; begin < end && other < MEMBER; other++)
    below += piece_weights[other];
  MEET();
  return below;
}

// A workgroup owns a subgraph, and each thread a piece of its levels. Of equal costs the last
// height wins, and then the lowest level.
FUNCTION void choose_level(int subgraph) {
  int count = 2 * RECORD.depth + 1, piece = (count + MEMBERS - 1) / MEMBERS, total = RECORD.weight;
  int begin = min(MEMBER * piece, count), end = min(begin + piece, count);
  int best_height = 0, best_level = 0, best_below = 0, best_weight = 0;
  int64_t least = SPG_NO_COST;
  for (int height = RECORD.known; height >= 0; height--) {
    int bins = first_bin_of(subgraph, height), below = weight_below(bins + begin, bins + end);
    for (int level = begin; level < end; level++) {
      int weight = AT(table, bins + level);
      int64_t cost = weight > 0 ? spg_cost_of(below, total - below - weight, weight) : SPG_NO_COST;
      if (cost < least) {
        least = cost;
        best_height = height;
        best_level = level;
        best_below = below;
        best_weight = weight;
      }
      below += weight;
    }
  }
  int rank = (SPG_DISTANCES - best_height) * MEMBERS + MEMBER;
  piece_costs[MEMBER] = least;
  piece_ranks[MEMBER] = rank;
  MEET();
  for (int other = 0; other < MEMBERS; other++)
    if (piece_costs[other] < least || (piece_costs[other] == least && piece_ranks[other] < rank))
      return;
  RECORD.level_cost = least;
  RECORD.height = best_height;
  RECORD.level = best_level;
  RECORD.side_weights[0] = best_below;
  RECORD.side_weights[1] = total - best_below - best_weight;
  RECORD.side_weights[SPG_SEPARATOR] = best_weight;
}

// ---- Sides ----

// For a projection, the table takes an owner to 4 times its next number, plus its side.
FUNCTION int first_side_of(int v, int subgraph) {
  if (RECORD.task == SPG_TASK_SHARE)
    return spg_side_of_component(AT(states, v), RECORD.heavy, given.depth);
  if (RECORD.task == SPG_TASK_LEVEL) {
    int level = level_of(v, subgraph, RECORD.height);
    return level == RECORD.level ? SPG_SEPARATOR : level > RECORD.level ? 1 : 0;
  }
  int entry = AT(table, AT(owners, v));
  AT(owners, v) = entry >> 2;
  return entry & 3;
}

// Also lists the separator.
FUNCTION void assign_side(int v, int subgraph) {
  int side = first_side_of(v, subgraph);
  AT(states, method_of(subgraph) * given.vertices + v) = side;
  if (side == SPG_SEPARATOR) {
    int place = RECORD.first + ATOMIC_ADD(RECORD.members, 1);
    AT(lists, place) = v;
  }
}

// ---- Halves ----

// Takes the side from the cheaper method, and leaves 3 times the subgraph plus that as the label.
// The table, which was zero, gets the weights of the coarse vertices on side 0 and then on side 1,
// whose places there become the owners. After them come the stripes of each half's number of
// vertices, and of its weight.
FUNCTION void count_half(int v, int subgraph) {
  int method = RECORD.costs[1] < RECORD.costs[0] ? 1 : 0, weight = AT(weights, v);
  int side = best_side_of(AT(states, method * given.vertices + v), RECORD.best_rounds[method]);
  AT(labels, v) = 3 * subgraph + side;
  if (side == SPG_SEPARATOR)
    return;
  int stripe = 2 * given.coarse_vertices + (2 * subgraph + side) * 2 * given.stripes +
               (v & (given.stripes - 1));
  ATOMIC_ADD(AT(table, stripe), 1);
  ATOMIC_ADD(AT(table, stripe + given.stripes), weight);
  if (RECORD.task == SPG_TASK_PROJECT) {
    int owner = side * given.coarse_vertices + AT(owners, v);
    AT(owners, v) = owner;
    ATOMIC_ADD(AT(table, owner), weight);
  }
}

// The table has the new labels. No search or move enters a vertex that gets a negative one.
FUNCTION void relabel(int v, int old_label) {
  int label = AT(table, old_label);
  AT(labels, v) = label;
  if (label >= 0)
    return;
  AT(states, v) = SPG_ORDERED;
  AT(states, given.vertices + v) = SPG_ORDERED;
  for (int k = 0; k < SPG_DISTANCES; k++)
    AT(distances, k * given.vertices + v) = 0;
}

// ---- The steps ----

FUNCTION void run_for_vertex(int step, int v) {
  int subgraph = AT(labels, v);
  if (subgraph < 0)
    return;
  if (step == SPG_RELABEL) {
    relabel(v, subgraph);
    return;
  }
  int task = RECORD.task;
  if (step == SPG_RATE_RIM && task == SPG_TASK_SEARCH)
    rate_rim(v, subgraph);
  else if (step == SPG_FIND_START && task == SPG_TASK_SEARCH)
    find_start(v, subgraph);
  else if (step == SPG_JOIN_COMPONENTS && task == SPG_TASK_SHARE)
    join_components(v);
  else if (step == SPG_WEIGH_COMPONENTS && task == SPG_TASK_SHARE)
    weigh_component(v, subgraph);
  else if (step == SPG_WEIGH_LEVELS && task == SPG_TASK_LEVEL)
    weigh_levels(v, subgraph);
  else if (step == SPG_ASSIGN_SIDES && task != SPG_NO_TASK)
    assign_side(v, subgraph);
  else if (step == SPG_COUNT_HALVES)
    count_half(v, subgraph);
}

FUNCTION void run_for_subgraph(int step, int group) {
  int subgraph = step == SPG_SEARCH_WIDE_LEVEL ? group / given.pieces : group, task = RECORD.task;
  if (step == SPG_SEARCH && task == SPG_TASK_SEARCH)
    search(subgraph);
  else if (step == SPG_SEARCH_WIDE_LEVEL && task == SPG_TASK_SEARCH)
    search_wide_level(subgraph, group % given.pieces);
  else if (step == SPG_CHOOSE_LEVEL && task == SPG_TASK_LEVEL)
    choose_level(subgraph);
  else if (step == SPG_REFINE && (task == SPG_TASK_LEVEL || task == SPG_TASK_PROJECT))
    refine(subgraph);
}
