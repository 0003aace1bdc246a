/* The matrices are diagonally dominant, by blocks where they have pairs, so any order is stable. */
#include "front_cases.h"

/* Each edge is listed once, with its larger end first. */
typedef struct {
  int32_t order, count, capacity;
  int32_t (*ends)[2];
  int32_t *partners;
} graph;

static void join(graph *g, int32_t larger, int32_t smaller) {
  if (g->count == g->capacity) {
    g->capacity = 4 * g->capacity + 1024;
    void *ends = host_memory(g->capacity, sizeof *g->ends);
    g->ends = g->count ? memcpy(ends, g->ends, (size_t)g->count * sizeof *g->ends) : ends;
  }
  g->ends[g->count][0] = larger;
  g->ends[g->count++][1] = smaller;
}

static void add_clique(graph *g, int32_t size) {
  for (int32_t i = 0; i < size; i++)
    for (int32_t j = 0; j < i; j++)
      join(g, g->order + i, g->order + j);
  g->order += size;
}

/* The first leaf reaches every later row, the second runs of them, and the third scattered ones. */
static void make_nested(graph *g, const int *sizes) {
  for (int k = 0; k < 5; k++)
    add_clique(g, sizes[k < 3 ? 0 : k - 2]);
  int32_t middle = 3 * sizes[0], root = middle + sizes[1];
  for (int32_t row = middle; row < g->order; row++) {
    bool reached[3] = {true, (row - middle) % 50 < 37, row == middle || random_below(3) == 0};
    for (int32_t j = 0; j < (row < root ? middle : root); j++)
      if (j >= middle || reached[j / sizes[0]])
        join(g, row, j);
  }
}

static void join_to_earlier_rows(graph *g, const front_case *c, int32_t row) {
  const int *sizes = c->sizes;
  for (int axis = 0, step = 1; c->shape == GRID && axis < 3; step *= sizes[axis++])
    if (row / step % sizes[axis] > 0)
      join(g, row, row - step);
  for (int32_t j = row - 1; c->shape == BAND && j >= 0 && j >= row - sizes[1]; j--)
    join(g, row, j);
  for (int32_t j = 0; c->shape == STAR && row >= sizes[0] - sizes[1] && j < row; j++)
    join(g, row, j);
  for (int32_t k = 0, j = row; c->shape == RANDOM_GRAPH && k < sizes[1] && j > 0; k++)
    join(g, row, j = (int32_t)random_below(j));
}

static graph make_graph(const front_case *c) {
  graph g = {0};
  if (c->shape == ONE_FRONT) {
    add_clique(&g, c->sizes[0]);
  } else if (c->shape == NESTED) {
    make_nested(&g, c->sizes);
  } else if (c->shape == FOREST) {
    for (int k = 0; k < c->sizes[0]; k++)
      add_clique(&g, k % 4 ? 1 + (int32_t)random_below(c->sizes[1]) : 1);
  } else {
    g.order = c->sizes[0] * (c->shape == GRID ? c->sizes[1] * c->sizes[2] : 1);
    for (int32_t row = 0; row < g.order; row++)
      join_to_earlier_rows(&g, c, row);
  }
  g.partners = host_memory(g.order, sizeof *g.partners);
  spg_fill_ints(g.partners, g.order, -1);
  return g;
}

static void pair_up(graph *g, int32_t a, int32_t b) {
  if (g->partners[a] < 0 && g->partners[b] < 0 && random_below(3)) {
    g->partners[a] = b;
    g->partners[b] = a;
  }
}

static spg_supernodes given_supernodes(graph *g, const front_case *c, bool has_pairs) {
  spg_supernodes s = {g->order,
                      host_memory(g->order, sizeof(int32_t)),
                      .pairs = has_pairs ? host_memory(g->order, sizeof(bool)) : NULL,
                      .count = c->shape == NESTED ? 5 : 1,
                      .firsts = host_memory(6, sizeof(int32_t)),
                      .parents = host_memory(5, sizeof(int32_t))};
  s.columns = s.rows;
  for (int32_t k = 0; k < s.count; k++) {
    s.firsts[k + 1] = s.firsts[k] + c->sizes[k < 3 ? 0 : k - 2];
    s.parents[k] = k == s.count - 1 ? -1 : k < 3 ? 3 : 4;
    for (int32_t row = s.firsts[k]; row < s.firsts[k + 1]; row++) {
      s.rows[row] = row;
      if (has_pairs && (row - s.firsts[k]) % SPG_LDU_SMALLEST_TILE > 0) {
        pair_up(g, row - 1, row);
        s.pairs[row - 1] = g->partners[row] >= 0;
      }
    }
  }
  return s;
}

/* The diagonal, and then each edge in both directions. */
static model entries_of(const graph *g) {
  model A = new_model(g->order, g->order, g->order + 2 * (int64_t)g->count);
  for (int32_t row = 0; row < g->order; row++)
    add_entry(&A, row, row, 0);
  for (int32_t e = 0; e < 2 * g->count; e++)
    add_entry(&A, g->ends[e / 2][e % 2], g->ends[e / 2][1 - e % 2], 0);
  return A;
}

/* The pattern's `sources` are the numbers of A's entries. */
static spg_pattern sorted_pattern(const model *A) {
  spg_pattern p = {(int32_t)A->rows, (int32_t)A->cols, host_memory(A->rows + 2, sizeof(int32_t)),
                   host_memory(A->count, sizeof(int32_t)), host_memory(A->count, sizeof(int32_t))};
  for (int64_t k = 0; k < A->count; k++)
    p.offsets[A->row[k] + 2]++;
  for (int64_t row = 0; row < A->rows; row++)
    p.offsets[row + 2] += p.offsets[row + 1];
  for (int64_t k = 0; k < A->count; k++) {
    int32_t place = p.offsets[A->row[k] + 1]++;
    p.columns[place] = (int32_t)A->column[k];
    p.sources[place] = (int32_t)k;
  }
  spg_pattern sorted;
  spg_pool pool = {0};
  OK(spg_transpose_pattern(&pool, &p, NULL, &sorted)); /* the pattern is symmetric */
  memcpy(p.columns, sorted.columns, (size_t)A->count * sizeof *p.columns);
  for (int64_t k = 0; k < A->count; k++) {
    int64_t mirror = sorted.sources[k] - A->rows;
    p.sources[k] = (int32_t)(mirror < 0 ? sorted.sources[k] : A->rows + (mirror ^ 1));
  }
  spg_pool_free(&pool);
  return p;
}

/* Of size 1 or so, and well away from the imaginary axis, so that a pivot's sign is certain. */
static number random_direction(bool is_real) {
  double re = random_below(2) ? 1 : -1;
  return number_from(re, is_real ? 0 : (double)(random_below(17) - 8) / 8);
}

/* Gives the pair's block one of the forms that T tells apart. `b` is the entry at `edge`. */
static void set_pair(const front_case *c, model *A, int64_t edge, double size) {
  bool hermitian = c->symmetry == SPG_LDU_HERMITIAN;
  number b = size * random_direction(!is_complex(c->type));
  A->value[edge] = hermitian && is_complex(c->type) && random_below(2) ? b * I : b;
  A->value[edge + 1] = hermitian ? conj(A->value[edge]) : A->value[edge];
  int64_t form = random_below(4), rows[2] = {A->row[edge], A->column[edge]};
  for (int k = 0; k < 2; k++) {
    double share = form == k ? 1.5 : form == 2 ? 0.125 * k : 0;
    A->value[rows[k]] = share * size * random_direction(hermitian);
  }
}

static void set_values(const front_case *c, const graph *g, model *A) {
  bool hermitian = c->symmetry == SPG_LDU_HERMITIAN, *is_small = host_memory(g->order, 1);
  double *sums = host_memory(g->order, sizeof *sums);
  for (int32_t row = 0; c->has_small && row < g->order; row++)
    is_small[row] = g->partners[row] < 0 && (row % 7 == 0 || row == g->order - 1);
  for (int64_t k = g->order; k < A->count; k++) {
    int64_t row = A->row[k], column = A->column[k];
    number value = random_value(c->type);
    if (row < column && c->symmetry != SPG_LDU_UNSYMMETRIC)
      value = hermitian ? conj(A->value[k - 1]) : A->value[k - 1];
    else if (is_small[row] || is_small[column])
      value *=
          (is_small[row] && row % 3 == 0) || (is_small[column] && column % 3 == 0) ? 0 : 0x1p-6;
    A->value[k] = value;
    sums[row] += cabs(value);
    sums[column] += c->symmetry == SPG_LDU_UNSYMMETRIC ? cabs(value) : 0;
  }
  for (int32_t row = 0; row < g->order; row++) {
    number direction = c->definite ? 1 : random_direction(hermitian || !is_complex(c->type));
    A->value[row] =
        direction * (is_small[row] ? (row % 3 ? LEAST_PIVOT / 2 : 0) : ceil(2 + 1.5 * sums[row]));
  }
  for (int64_t k = g->order; k < A->count; k += 2)
    if (g->partners[A->row[k]] == A->column[k])
      set_pair(c, A, k, ceil(8 + 8 * fmax(sums[A->row[k]], sums[A->column[k]])));
}

static model permuted(const model *A, const front_problem *p) {
  model B = new_model(A->rows, A->cols, A->count);
  int32_t *numbers = host_memory(A->rows, sizeof *numbers);
  spg_invert_order(p->supernodes.rows, p->supernodes.order, numbers);
  for (int64_t k = 0; k < A->count; k++) {
    int32_t source = p->pattern.sources[k];
    add_entry(&B, numbers[A->row[source]], numbers[A->column[source]], A->value[source]);
  }
  return B;
}

static void poison(const front_case *c, model *B) {
  for (int64_t k = B->count / 2, tried = 0; tried < B->count; k = (k + 1) % B->count, tried++)
    if (c->poisons_last_pivot ? B->row[k] + B->column[k] == 2 * (B->rows - 1)
                              : B->row[k] > B->column[k]) {
      B->value[k] = c->poison;
      return;
    }
}

void make_front_problem(spargel_context *owner, const front_case *c, front_problem *p) {
  bool has_pairs = c->has_pairs && c->symmetry != SPG_LDU_UNSYMMETRIC;
  graph g = make_graph(c);
  model A = entries_of(&g);
  *p = (front_problem){.pattern = sorted_pattern(&A), .layout = {c->symmetry, c->type}};
  if (c->shape == ONE_FRONT || c->shape == NESTED) {
    p->supernodes = given_supernodes(&g, c, has_pairs);
  } else {
    int32_t *natural = host_memory(g.order, sizeof *natural);
    for (int32_t row = 0; row < g.order; row++)
      natural[row] = row;
    for (int32_t e = 0; has_pairs && e < g.count; e++)
      pair_up(&g, g.ends[e][0], g.ends[e][1]);
    spg_supernode_options options = {.ordering = c->shape == BAND   ? SPARGEL_ORDERING_NATURAL
                                                 : c->shape == GRID ? SPARGEL_ORDERING_METIS
                                                                    : SPARGEL_ORDERING_AMD,
                                     .given = c->shape == BAND ? natural : NULL,
                                     .partners = has_pairs ? g.partners : NULL};
    OK(spg_find_supernodes(owner, &p->pool, &p->pattern, &options, &p->supernodes, &(spg_fill){0}));
  }
  p->places = host_memory(A.count, sizeof *p->places);
  OK(spg_lay_out_fronts(owner, &p->pool, &p->pattern, NULL, &p->supernodes, &p->layout, p->places));
  p->B = host_memory(c->batch, sizeof *p->B);
  for (int m = 0; m < c->batch; m++) {
    set_values(c, &g, &A);
    p->B[m] = permuted(&A, p);
    if (m == 1 && c->poison != 0)
      poison(c, &p->B[m]);
  }
}
