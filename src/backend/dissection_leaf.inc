// Approximate minimum fill, as symbolic/dissect_leaf.c finds it on the host. A workgroup owns a
// leaf and each thread a vertex, with its row of bits in shared memory. Bound by two barriers a
// pivot.

// Returns the vertex's slot in the hash table, or ~slot if it has only now taken one.
FUNCTION int claim_slot(int vertex) {
  int slot = SPG_INT((UNSIGNED(vertex) * 0x9e3779b1U >> 12) * UNSIGNED(SLOTS) >> 20);
  int held = ATOMIC_SWAP_IF(slot_vertices[slot], -1, vertex);
  while (held >= 0 && held != vertex) {
    slot = (slot + 1) % SLOTS;
    held = ATOMIC_SWAP_IF(slot_vertices[slot], -1, vertex);
  }
  return held < 0 ? ~slot : slot;
}

// Numbers the leaf's vertices and then its halo, until those are more than a row's bits. `vertex`
// is -1 for a thread that has none.
FUNCTION void number_bits(int vertex, int count) {
  for (int slot = MEMBER; slot < SLOTS; slot += MEMBERS)
    slot_vertices[slot] = -1;
  if (MEMBER == 0)
    bit_count = count;
  MEET_IN_SHARED();
  if (vertex >= 0) {
    int slot = ~claim_slot(vertex);
    slot_bits[slot] = MEMBER;
  }
  MEET_IN_SHARED();
  int begin = vertex < 0 ? 0 : AT(offsets, vertex), end = vertex < 0 ? 0 : AT(offsets, vertex + 1);
  for (int k = begin, bit = 0; k < end && bit < 32 * ROW_WORDS; k++) {
    int slot = ~claim_slot(AT(neighbours, k));
    if (slot >= 0) {
      bit = ATOMIC_ADD(bit_count, 1);
      slot_bits[slot] = bit;
    }
  }
  MEET_IN_SHARED();
}

// Returns the vertex's first key.
FUNCTION int build_row(int vertex, int words) {
  int begin = AT(offsets, vertex), end = AT(offsets, vertex + 1);
  for (int word = 0; word < max(words, OWN_WORDS); word++)
    row_words[word][MEMBER] = word == MEMBER >> 5 ? 1U << (MEMBER & 31) : 0U;
  for (int k = begin; k < end; k++) {
    int slot = claim_slot(AT(neighbours, k)), bit = slot_bits[slot];
    row_words[bit >> 5][MEMBER] |= 1U << (bit & 31);
  }
  tree_heights[MEMBER] = 0;
  return spg_pivot_key(MEMBER, end - begin, 0, 0);
}

FUNCTION void clear_pivot(int turn) {
  if (MEMBER < OWN_WORDS)
    followers[turn][MEMBER] = 0U;
  if (MEMBER == 0)
    least_keys[turn] = SPG_NO_KEY;
}

// Joins this vertex to the pivot's neighbours, and returns how many others it has.
FUNCTION int join_pivot(int pivot, int words) {
  int others = 0;
  for (int word = 0; word < words; word++) {
    uint own = row_words[word][MEMBER], joined = row_words[word][pivot];
    others += BIT_COUNT(own & ~joined);
    row_words[word][MEMBER] = own | joined;
  }
  return others;
}

// The pivot's followers are the neighbours that are eliminated with it.
FUNCTION int followers_before(int v, int turn) {
  int count = 0;
  for (int word = 0; word < OWN_WORDS; word++) {
    uint mask = word < v >> 5 ? ~0U : word == v >> 5 ? (1U << (v & 31)) - 1U : 0U;
    count += BIT_COUNT(followers[turn][word] & mask);
  }
  return count;
}

// Takes the pivot and its followers out of this vertex's row, and returns its new key.
FUNCTION int outlive_pivot(int pivot, int others, int words, int turn) {
  row_words[pivot >> 5][MEMBER] &= ~(1U << (pivot & 31));
  for (int word = 0; word < OWN_WORDS; word++)
    row_words[word][MEMBER] &= ~followers[turn][word];
  int degree = -1, height = max(tree_heights[MEMBER], tree_heights[pivot] + 1);
  for (int word = 0; word < words; word++)
    degree += BIT_COUNT(row_words[word][MEMBER]);
  tree_heights[MEMBER] = height;
  return spg_pivot_key(MEMBER, degree, degree - others, height);
}

// Returns this vertex's place in the leaf's order. `key` is SPG_NO_KEY for a thread that has none.
FUNCTION int eliminate_all(int key, int count, int words) {
  int place = 0;
  for (int done = 0, turn = 0; done < count; turn = 1 - turn) {
    if (key != SPG_NO_KEY)
      ATOMIC_MIN(least_keys[turn], key);
    MEET_IN_SHARED();
    clear_pivot(1 - turn);
    int pivot = least_keys[turn] & 255;
    bool is_near = key != SPG_NO_KEY && MEMBER != pivot &&
                   (row_words[MEMBER >> 5][pivot] >> (MEMBER & 31) & 1U) != 0U;
    int others = is_near ? join_pivot(pivot, words) : 0;
    bool follows =
        is_near && others == 0 &&
        spg_height_penalty(tree_heights[MEMBER]) <= spg_height_penalty(tree_heights[pivot]);
    if (follows)
      ATOMIC_OR(followers[turn][MEMBER >> 5], 1U << (MEMBER & 31));
    MEET_IN_SHARED();
    if (MEMBER == pivot || follows) {
      place = follows ? done + 1 + followers_before(MEMBER, turn) : done;
      key = SPG_NO_KEY;
    } else if (is_near) {
      key = outlive_pivot(pivot, others, words, turn);
    }
    done += 1 + followers_before(SPG_LARGEST_LEAF, turn);
  }
  return place;
}

// The table has the start and the length of each leaf's run of the order. The length becomes 0,
// unless the halo is too large, which leaves the leaf to the host.
FUNCTION void order_leaf(int leaf) {
  int first = AT(table, 2 * leaf), count = AT(table, 2 * leaf + 1);
  int vertex = MEMBER < count ? AT(order, first + MEMBER) : -1;
  clear_pivot(0);
  number_bits(vertex, count);
  int words = (bit_count + 31) / 32;
  if (words > ROW_WORDS)
    return;
  int place = eliminate_all(vertex >= 0 ? build_row(vertex, words) : SPG_NO_KEY, count, words);
  if (vertex >= 0)
    AT(order, first + place) = vertex;
  if (MEMBER == 0)
    AT(table, 2 * leaf + 1) = 0;
}
