/* The rules by which nested dissection chooses. The host and the kernels share them, and so find
 * the same order: they use only integers, and break ties by a vertex's number in the whole graph.
 * This file is C, C++ and GLSL at once. A shader defines SPG_INLINE and SPG_INT for itself. */
#ifndef SPG_BACKEND_DISSECTION_RULES_H
#define SPG_BACKEND_DISSECTION_RULES_H

#ifndef SPG_INT
#define SPG_INT(x) ((int32_t)(x))
#endif

/* A vertex is on side 0, on side 1, or in the separator. No edge joins the two sides. */
#define SPG_SEPARATOR 2

/* A subgraph keeps each vertex's distances from this many others. */
#define SPG_DISTANCES 4

/* Of the farthest vertices, a search starts from one of least degree. Degrees count up to this. */
#define SPG_RIM_DEGREE 255

/* Every bisection that leaves over four fifths of the weight on one side costs at least this, and
 * every other one less. */
#define SPG_UNBALANCED_COST 0x4000000000000000L

/* The separator's weight, which counts for more the less even the sides are. */
SPG_INLINE int64_t spg_cost_of(int64_t a, int64_t b, int64_t separator) {
  int64_t larger = a > b ? a : b, total = a + b + separator;
  if (5 * larger > 4 * total)
    return SPG_UNBALANCED_COST + (larger << 31) + separator;
  int32_t shift = total >> 22 > 0 ? 9 : 0;
  total >>= shift;
  int64_t unevenness = (total * total << 16) / (4 * (a >> shift) * (b >> shift) + total + 1);
  return (64 * separator + 1) * (unevenness < 1 << 24 ? unevenness : 1 << 24);
}

/* Two bits that look random. */
SPG_INLINE int32_t spg_noise(uint32_t vertex, uint32_t seed) {
  uint32_t bits = (vertex + seed * 0x632be5abU) * 0x9e3779b1U;
  return SPG_INT((bits ^ bits >> 15) * 0x85ebca6bU >> 30);
}

/* The side of a component, which is named by its first vertex. One that outweighs all the others
 * gets a side to itself. `heavy` is that one, or -1. */
SPG_INLINE int32_t spg_side_of_component(int32_t component, int32_t heavy, int32_t depth) {
  if (heavy >= 0)
    return component == heavy ? 0 : 1;
  return spg_noise(component, depth) & 1;
}

/* ---- Refinement ---- */

/* A vertex that leaves the separator for one side pulls its neighbours on the other side into it.
 * Its gain is its weight less theirs. Moves to one side never conflict, so a round makes all those
 * of the highest priority at once: all that lose nothing, or else a quarter of the best. */
SPG_INLINE int32_t spg_move_priority(int32_t gain, int32_t noise) {
  return gain >= 0 ? 0 : 4 * (gain > -(1 << 28) ? gain : -(1 << 28)) + noise;
}

/* A pass is a run of rounds to one side. Refinement ends after a few that gain little. */
#define SPG_MOST_PASSES 12
#define SPG_MOST_ROUNDS 128 /* since on a GPU the subgraphs of a depth all wait for the slowest */
#define SPG_MOST_IDLE_PASSES 2
#define SPG_PATIENCE 18 /* rounds with no gain that end a pass, unless the graph is a grid */

SPG_INLINE bool spg_pass_has_gained(int64_t cost_before, int64_t cost) {
  return cost < cost_before - (cost_before >> 7);
}

/* How many moves a pass may make with no gain, if the separator has this many vertices. After a
 * pass that gained little it needs more, since it must first go back the way that one came. */
SPG_INLINE int64_t spg_most_idle_moves(int64_t members, int32_t idle_passes) {
  int64_t few = 4 * members + 4, many = 100 + (members >> 1);
  return (few < many ? few : many) << idle_passes;
}

/* `round` counts within the pass, and `all_rounds` in the whole refinement. */
SPG_INLINE bool spg_pass_must_end(int32_t round, int32_t all_rounds, int64_t cost,
                                  int64_t least_cost) {
  return round >= 64 || all_rounds >= SPG_MOST_ROUNDS || cost - least_cost > least_cost >> 2;
}

/* ---- Leaves ---- */

#define SPG_LARGEST_LEAF 160

/* Height in the elimination tree counts as a little fill, or a chain would be eliminated from one
 * end. */
SPG_INLINE int32_t spg_height_penalty(int32_t height) {
  return height >> 3;
}

/* The vertex with the least key is eliminated next. A key is the fill that this would cause, given
 * that `clique` of the neighbours are joined already; then the height, which keeps the tree
 * shallow; and in the last byte the vertex's number in the leaf. */
SPG_INLINE int32_t spg_pivot_key(int32_t v, int64_t degree, int64_t clique, int32_t height) {
  int64_t fill =
      ((degree * (degree - 1) - clique * (clique - 1)) >> 1) + spg_height_penalty(height);
  /* Large fills are told apart more coarsely. */
  int64_t exact = 1 << 17;
  fill = fill < exact ? fill : exact + (fill >> 8 < exact - 2 ? fill >> 8 : exact - 2);
  return (SPG_INT(fill) << 5 | (height < 31 ? height : 31)) << 8 | v;
}

#endif
