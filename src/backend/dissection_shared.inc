// The memory that a workgroup of nested dissection shares. Like the other files dissection_*.inc,
// this is both CUDA and GLSL: cuda/dissection.cu and vulkan/shaders/dissection.glsl define the
// words in capitals.

#ifndef ONLY_LEAVES
// A search: the widths of three levels in turn, so that one barrier serves each.
SHARED int level_widths[3];
// And for two levels in turn, where the edges of their first vertices begin and end.
const int CACHED = 512;
SHARED int cached_begins[2][CACHED], cached_ends[2][CACHED];

// The choice of a level: each thread's share of the weight, and its best.
SHARED int piece_weights[SPG_LEVEL_THREADS];
SHARED int64_t piece_costs[SPG_LEVEL_THREADS];
SHARED int piece_ranks[SPG_LEVEL_THREADS];

// Refinement: what two rounds in turn count.
struct Round {
  int highest; // priority
  int staying, moving, pulled;
  int moving_weight, pulled_weight;
};
SHARED Round rounds[2];
#endif

#ifndef NO_LEAVES
// A leaf: a row of bits for each vertex, and a hash table that numbers the bits. It all fits 32
// KiB.
const int ROW_WORDS = 32, OWN_WORDS = SPG_LARGEST_LEAF / 32;
const int SLOTS = 1280; // more than a row's bits and a leaf's vertices together
SHARED uint row_words[ROW_WORDS][SPG_LARGEST_LEAF];
SHARED int slot_vertices[SLOTS], slot_bits[SLOTS];
SHARED int bit_count;
SHARED int tree_heights[SPG_LARGEST_LEAF];
SHARED int least_keys[2]; // these two for two pivots in turn
SHARED uint followers[2][OWN_WORDS];
#endif
