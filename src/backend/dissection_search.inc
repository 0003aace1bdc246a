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

// Also prepares for components, whose weights borrow the second list and whose links the gains.
FUNCTION void find_start(int v, int subgraph) {
  if (v < RECORD.start && rim_key_of(v, subgraph) == RECORD.rim_key)
    ATOMIC_MIN(RECORD.start, v);
  AT(distances, distances_at(subgraph, -1) + v) = -1;
  AT(gains, v) = v;
  AT(lists, given.vertices + v) = 0;
}

// ---- The search: a workgroup for each subgraph, with a barrier after each level ----

// Visits up to four edges from k on. Their accesses overlap, since a level's time is that of its
// chain of dependent ones. What it reaches is queued from `tail` on, in any order.
FUNCTION void visit_edges(int k, int end, int found, int distance, int tail, int turn) {
  int ends[4], before[4];
  UNROLLED_FOR (int e = 0; e < 4; e++)
    ends[e] = AT(neighbours, k + min(e, end - k - 1));
  UNROLLED_FOR (int e = 0; e < 4; e++)
    before[e] = e < end - k ? AT(distances, found + ends[e]) : 0;
  UNROLLED_FOR (int e = 0; e < 4; e++)
    if (before[e] < 0)
      before[e] = ATOMIC_SWAP_IF(AT(distances, found + ends[e]), -1, distance);
  int count = 0;
  UNROLLED_FOR (int e = 0; e < 4; e++)
    count += before[e] < 0 ? 1 : 0;
  if (count == 0)
    return;
  int place = tail + ATOMIC_ADD(level_widths[turn], count);
  UNROLLED_FOR (int e = 0; e < 4; e++)
    if (before[e] < 0) {
      AT(lists, place) = ends[e];
      place++;
    }
}

FUNCTION void expand_level(int head, int tail, int found, int distance, int turn) {
  int bits = max(given.lane_bits - 2, 0), lane = MEMBER & ((1 << bits) - 1);
  for (int slot = head + (MEMBER >> bits); slot < tail; slot += MEMBERS >> bits) {
    int v = AT(lists, slot), end = AT(offsets, v + 1);
    for (int k = AT(offsets, v) + 4 * lane; k < end; k += 4 << bits)
      visit_edges(k, end, found, distance, tail, turn);
  }
}

// Begins or goes on. It stops after a bounded amount of work, since a long launch loses a device.
FUNCTION void search(int subgraph) {
  const int MOST_VISITS = 1 << 21;
  int first = RECORD.first, head = RECORD.head, tail = RECORD.tail, depth = RECORD.depth;
  int found = distances_at(subgraph, -1), last_head = head + MOST_VISITS;
  if (MEMBER == 0) {
    level_widths[0] = 0;
    if (tail == 0) {
      AT(lists, first) = RECORD.start;
      AT(distances, found + RECORD.start) = 0;
    }
  }
  tail = max(tail, 1);
  MEET();
  for (int level = 0; head < tail && head < last_head && level < given.most_levels; level++) {
    if (MEMBER == 0)
      level_widths[(level + 1) % 3] = 0;
    expand_level(first + head, first + tail, found, depth + 1, level % 3);
    MEET();
    head = tail;
    tail += level_widths[level % 3];
    depth += head < tail ? 1 : 0;
  }
  if (MEMBER == 0) {
    RECORD.head = head;
    RECORD.tail = tail;
    RECORD.depth = depth;
  }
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
  if (ATOMIC_ADD(AT(lists, given.vertices + root), weight) + weight > RECORD.weight / 2)
    RECORD.heavy = root;
}
