// Searches and components, as symbolic/dissect_levels.c finds them on the host. The subgraphs of a
// depth are not joined to each other, so a search need only stop at the vertices that are in none.

#define RECORD AT(records, subgraph)

// A subgraph's arrays of distances take turns. Age 0 is the latest, and -1 the next.
FUNCTION int distances_at(int subgraph, int age) {
  return ((RECORD.newest - age) & (SPG_DISTANCES - 1)) * given.vertices;
}

// ---- The start: a thread for each vertex, and two launches, since atomics have only 32 bits ----

// The farthest vertex with the fewest neighbours has the greatest key. Returns -1 for one that is
// plainly not it.
FUNCTION int rim_key_of(int v, int subgraph) {
  int distance = RECORD.known > 0 ? AT(distances, distances_at(subgraph, 0) + v) : 0, degree = 0;
  int key = distance * (SPG_RIM_DEGREE + 1) + SPG_RIM_DEGREE;
  if (key < RECORD.rim_key)
    return -1;
  for (int k = AT(offsets, v), end = AT(offsets, v + 1); k < end; k++)
    degree += AT(labels, AT(neighbours, k)) >= 0 ? 1 : 0;
  return key - min(degree, SPG_RIM_DEGREE);
}

FUNCTION void rate_rim(int v, int subgraph) {
  int key = rim_key_of(v, subgraph);
  if (key > RECORD.rim_key)
    ATOMIC_MAX(RECORD.rim_key, key);
}

// Also prepares for components, whose weights borrow the second states, and whose links the gains.
FUNCTION void find_start(int v, int subgraph) {
  if (v < RECORD.start && rim_key_of(v, subgraph) == RECORD.rim_key)
    ATOMIC_MIN(RECORD.start, v);
  AT(distances, distances_at(subgraph, -1) + v) = -1;
  AT(gains, v) = v;
  AT(states, given.vertices + v) = 0;
}

// ---- The search ----
//
// One workgroup expands a run of a subgraph's levels, with a barrier after each. It is bound by a
// chain of dependent accesses, which it shortens by keeping each level's ranges of edges in shared
// memory. Levels may grow so wide that its processor's loads are the limit. Then each level has a
// launch, and several workgroups.

struct Level {
  int subgraph, number, width;
  int list, next; // where it and the next level are listed, in any order
  int distances;  // where the search's begin
  int cached;     // how many of its vertices
  bool is_wide;
};

FUNCTION Level level_at(int subgraph, int number, bool is_wide) {
  Level level;
  level.subgraph = subgraph;
  level.number = number;
  level.width = RECORD.widths[number % 3];
  level.list = (number & 1) * given.vertices + RECORD.first;
  level.next = (~number & 1) * given.vertices + RECORD.first;
  level.distances = distances_at(subgraph, -1);
  level.cached = 0;
  level.is_wide = is_wide;
  return level;
}

// Returns where `count` more vertices go in the next level.
FUNCTION int extend_next_level(Level level, int count) {
  int subgraph = level.subgraph, turn = (level.number + 1) % 3;
  if (level.is_wide)
    return ATOMIC_ADD(RECORD.widths[turn], count);
  return ATOMIC_ADD(level_widths[turn], count);
}

// Visits up to four edges from k on, so that their accesses overlap. A load spares most of the
// atomics, but adds a link to the chain, so a small level goes without.
FUNCTION void visit_edges(Level level, int k, int last) {
  const int FEW_EDGES = 512;
  bool looks_first = level.is_wide || level.width > FEW_EDGES >> given.lane_bits;
  int others[4], before[4], begins[4], ends[4];
  UNROLLED_FOR (int e = 0; e < 4; e++)
    others[e] = AT(neighbours, k + min(e, last - k - 1));
  UNROLLED_FOR (int e = 0; e < 4; e++)
    before[e] = e >= last - k ? 0 : looks_first ? AT(distances, level.distances + others[e]) : -1;
  UNROLLED_FOR (int e = 0; e < 4; e++) {
    begins[e] = before[e] < 0 && !level.is_wide ? AT(offsets, others[e]) : 0;
    ends[e] = before[e] < 0 && !level.is_wide ? AT(offsets, others[e] + 1) : 0;
  }
  UNROLLED_FOR (int e = 0; e < 4; e++)
    if (before[e] < 0)
      before[e] = ATOMIC_SWAP_IF(AT(distances, level.distances + others[e]), -1, level.number + 1);
  int count = 0;
  UNROLLED_FOR (int e = 0; e < 4; e++)
    count += before[e] < 0 ? 1 : 0;
  if (count == 0)
    return;
  int slot = extend_next_level(level, count);
  UNROLLED_FOR (int e = 0; e < 4; e++)
    if (before[e] < 0) {
      AT(lists, level.next + slot) = others[e];
      if (!level.is_wide && slot < CACHED) {
        cached_begins[~level.number & 1][slot] = begins[e];
        cached_ends[~level.number & 1][slot] = ends[e];
      }
      slot++;
    }
}

FUNCTION void expand_level(Level level, int thread, int threads) {
  int bits = max(given.lane_bits - 2, 0), lane = thread & ((1 << bits) - 1);
  for (int slot = thread >> bits; slot < level.width; slot += threads >> bits) {
    int begin, end;
    if (slot < level.cached) {
      begin = cached_begins[level.number & 1][slot];
      end = cached_ends[level.number & 1][slot];
    } else {
      int v = AT(lists, level.list + slot);
      begin = AT(offsets, v);
      end = AT(offsets, v + 1);
    }
    for (int k = begin + 4 * lane; k < end; k += 4 << bits)
      visit_edges(level, k, end);
  }
}

FUNCTION void search_wide_level(int subgraph, int piece) {
  Level level = level_at(subgraph, given.level, true);
  expand_level(level, piece * MEMBERS + MEMBER, given.pieces * MEMBERS);
  if (piece > 0 || MEMBER > 0)
    return;
  RECORD.widths[(level.number + 2) % 3] = 0;
  RECORD.reached += level.width;
  if (level.width > 0)
    RECORD.depth = level.number;
}

// Only this can expand level 0, whose width the host sets.
FUNCTION void search(int subgraph) {
  Level level = level_at(subgraph, given.level, false);
  int reached = RECORD.reached, depth = RECORD.depth;
  if (MEMBER == 0) {
    level_widths[(level.number + 1) % 3] = 0;
    if (level.number == 0) {
      AT(lists, level.list) = RECORD.start;
      AT(distances, level.distances + RECORD.start) = 0;
    }
  }
  MEET();
  while (level.width > 0 && level.number < given.level + given.levels) {
    if (MEMBER == 0)
      level_widths[(level.number + 2) % 3] = 0;
    expand_level(level, MEMBER, MEMBERS);
    MEET();
    reached += level.width;
    depth = level.number++;
    level.width = level_widths[level.number % 3];
    level.cached = CACHED;
    int list = level.list;
    level.list = level.next;
    level.next = list;
  }
  if (MEMBER != 0)
    return;
  for (int turn = 0; turn < 3; turn++)
    RECORD.widths[turn] = turn == level.number % 3 ? level.width : 0;
  RECORD.reached = reached;
  RECORD.depth = depth;
}

// ---- Components: a thread for each vertex, in a union-find structure with no locks ----

// Links only lead to lower vertices, so a root is its component's first. A stale link still leads
// to an ancestor.
FUNCTION int root_of(int v) {
  for (int parent = AT(gains, v); parent != v; parent = AT(gains, v)) {
    int grandparent = AT(gains, parent);
    if (grandparent != parent)
      AT(gains, v) = grandparent;
    v = grandparent;
  }
  return v;
}

FUNCTION void join_components(int v) {
  for (int k = AT(offsets, v), end = AT(offsets, v + 1); k < end; k++) {
    int u = AT(neighbours, k);
    if (u > v || AT(labels, u) < 0)
      continue;
    for (int one = root_of(v), other = root_of(u); one != other;) {
      int high = max(one, other);
      other = min(one, other);
      int link = ATOMIC_SWAP_IF(AT(gains, high), high, other);
      one = link == high ? other : root_of(link);
    }
  }
}

// Leaves the vertex's component as its state.
FUNCTION void weigh_component(int v, int subgraph) {
  int root = root_of(v), weight = AT(weights, v);
  AT(states, v) = root;
  if (ATOMIC_ADD(AT(states, given.vertices + root), weight) + weight > RECORD.weight / 2)
    RECORD.heavy = root;
}
