/* Nested dissection, judged by a plain count of its fill, and the coarsening that it uses. */
#include "symbolic/coarsen.h"
#include "symbolic/dissect.h"
#include "symbolic/dissect_device.h"
#include "symbolic/graph.h"

#include "fronts.h"

#include "allocator.h"
#include "systems.h"

#define ON_THE_HOST                                                                                \
  if (backend != SPARGEL_BACKEND_CPU)                                                              \
  SKIP("these graphs are ordered on the host")

/* ---- Graphs ---- */

/* `labels` may be NULL. */
static spg_pattern graph_of(const model *A, const int32_t *labels) {
  model both = new_model(A->rows, A->rows, 2 * A->count);
  for (int64_t k = 0; k < A->count; k++) {
    int32_t v = spg_through(labels, (int32_t)A->row[k]);
    int32_t u = spg_through(labels, (int32_t)A->column[k]);
    if (u != v) {
      add_entry(&both, v, u, 1);
      add_entry(&both, u, v, 1);
    }
  }
  return pattern_of(&both);
}

static spg_pattern generated(const char *name, bool is_shuffled) {
  model A = from_gallery(name);
  return graph_of(&A, is_shuffled ? shuffled_order((int32_t)A.rows) : NULL);
}

/* Each vertex joins the ends of two random edges, so degrees follow a power law. */
static spg_pattern with_hubs(int32_t vertices) {
  model A = new_model(vertices, vertices, 2 * (int64_t)vertices);
  add_entry(&A, 0, 1, 1);
  for (int64_t k = 4; k < 2 * (int64_t)vertices; k++)
    add_entry(&A, k / 2, (random_below(2) ? A.row : A.column)[random_below(A.count)], 1);
  return graph_of(&A, NULL);
}

/* Each run of `size` vertices is a chain, a star or a clique. */
typedef enum { CHAINS, STARS, CLIQUES } shape;

static spg_pattern pieces(shape kind, int32_t count, int32_t size) {
  int32_t vertices = count * size;
  model A = new_model(vertices, vertices, (int64_t)vertices * (kind == CLIQUES ? size : 1));
  for (int32_t v = 0; v < vertices; v++) {
    int32_t first = v - v % size;
    for (int32_t u = kind == CHAINS ? (int32_t)spg_max(v - 1, first) : first; u < v; u++) {
      add_entry(&A, v, u, 1);
      if (kind == STARS)
        break;
    }
  }
  return graph_of(&A, shuffled_order(vertices));
}

static int32_t *random_weights(int32_t count, int32_t most) {
  int32_t *weights = host_memory(count, sizeof *weights);
  for (int32_t v = 0; v < count; v++)
    weights[v] = 1 + (int32_t)random_below(random_below(20) ? spg_min(most, 2) : most);
  return weights;
}

/* ---- Orders ---- */

static spargel_context *with_threads(int threads) {
  spargel_context **made = new_context();
  OK(spargel_context_create(
      SIZED(spargel_context_options, .backend = SPARGEL_BACKEND_CPU, .threads = threads), made));
  return *made;
}

static int32_t *dissected(spargel_context *own, const spg_pattern *graph, const int32_t *weights) {
  int32_t *order = host_memory(graph->rows, sizeof *order);
  bool *is_listed = host_memory(graph->rows, sizeof *is_listed);
  OK(spg_dissect(own, graph, weights, false, order));
  for (int32_t k = 0; k < graph->rows; k++) {
    assert_in_range(order[k], 0, graph->rows - 1);
    assert_false(is_listed[order[k]]);
    is_listed[order[k]] = true;
  }
  return order;
}

static void assert_same_order(const spg_pattern *graph, const int32_t *one, const int32_t *other) {
  assert_memory_equal(one, other, (size_t)graph->rows * sizeof *one);
}

typedef struct {
  int64_t entries; /* of the Cholesky factor, below its diagonal */
  int32_t height;  /* of the elimination tree */
} fill;

/* Row i of the factor holds all that lies on the tree's paths from i's earlier neighbours to i. */
static fill fill_of(const spg_pattern *graph, const int32_t *order) {
  int32_t count = graph->rows, *places = host_memory(4 * (int64_t)count, sizeof *places);
  int32_t *parents = places + count, *visits = parents + count, *heights = visits + count;
  fill found = {0};
  spg_invert_order(order, count, places);
  for (int32_t i = 0; i < count; i++) {
    visits[i] = i;
    for (int32_t k = graph->offsets[order[i]]; k < graph->offsets[order[i] + 1]; k++)
      for (int32_t j = places[graph->columns[k]]; j < i && visits[j] != i; j = parents[j]) {
        visits[j] = i;
        parents[j] = parents[j] ? parents[j] : i;
        heights[i] = (int32_t)spg_max(heights[i], heights[j] + 1);
        found.entries++;
      }
    found.height = (int32_t)spg_max(found.height, heights[i]);
  }
  return found;
}

static double fill_against_metis(spg_pattern graph) {
  int32_t *order = host_memory(graph.rows, sizeof *order);
  OK(spg_order_graph(context, &graph, NULL, SPARGEL_ORDERING_METIS, order));
  return (double)fill_of(&graph, dissected(context, &graph, NULL)).entries /
         (double)fill_of(&graph, order).entries;
}

TEST(dissection_lists_every_vertex_once_and_alike_on_any_number_of_threads) {
  ON_THE_HOST;
  for (int trial = 0; trial < random_trials(120); trial++) {
    int32_t vertices = 1 + (int32_t)random_below(trial % 3 ? 400 : 4000);
    model A = random_structure(vertices);
    spg_pattern graph = graph_of(&A, trial % 2 ? shuffled_order(vertices) : NULL);
    int32_t *weights = random_below(2) ? random_weights(vertices, 1 << random_below(19)) : NULL;
    assert_same_order(&graph, dissected(with_threads(1), &graph, weights),
                      dissected(context, &graph, weights));
    release_all();
  }
}

TEST(dissection_is_the_same_where_threads_share_one_subgraph) {
  ON_THE_HOST;
  spg_pattern graphs[] = {generated("gallery:poisson3d:34", true),
                          generated("gallery:cloud3d:24", false),
                          generated("gallery:elasticity3d:12", false), with_hubs(40000)};
  for (int k = 0; k < COUNT(graphs); k++) {
    int32_t *expected = dissected(with_threads(1), &graphs[k], NULL);
    assert_same_order(&graphs[k], dissected(with_threads(2), &graphs[k], NULL), expected);
    assert_same_order(&graphs[k], dissected(with_threads(7), &graphs[k], NULL), expected);
  }
}

TEST(dissection_fills_less_than_metis_on_grids_and_little_more_on_other_graphs) {
  ON_THE_HOST;
  assert_true(fill_against_metis(generated("gallery:poisson2d:100", true)) < 0.95);
  assert_true(fill_against_metis(generated("gallery:poisson3d:20", true)) < 0.95);
  assert_true(fill_against_metis(generated("gallery:elasticity3d:12", true)) < 1.15);
  assert_true(fill_against_metis(generated("gallery:cloud3d:20", false)) < 1.2);
  assert_true(fill_against_metis(with_hubs(8000)) < 1.3);
}

TEST(meshes_need_no_trial_of_minimum_degree) {
  ON_THE_HOST;
  const char *names[] = {"gallery:poisson2d:200", "gallery:poisson3d:40", "gallery:cloud3d:30",
                         "gallery:elasticity3d:12"};
  for (int k = 0; k < 2 * COUNT(names); k++) {
    spg_pattern graph = generated(names[k / 2], k % 2);
    spg_pool scratch = {0};
    bool is_mesh;
    OK(spg_test_for_large_mesh(1, &scratch, &graph, &is_mesh));
    spg_pool_free(&scratch);
    assert_true(is_mesh);
    release_all();
  }
}

/* A quadratic method would not finish these. */
TEST(dissection_adds_no_fill_to_stars_and_cliques_and_keeps_a_chain_shallow) {
  ON_THE_HOST;
  spg_pattern exact[] = {pieces(STARS, 1, 200000), pieces(STARS, 20000, 5),
                         pieces(CLIQUES, 1, 400),  pieces(CLIQUES, 20000, 4),
                         pieces(CHAINS, 50000, 1), pieces(CHAINS, 50000, 2)};
  for (int k = 0; k < COUNT(exact); k++)
    assert_int_equal(fill_of(&exact[k], dissected(context, &exact[k], NULL)).entries,
                     spg_entry_count(&exact[k]) / 2);
  spg_pattern chains[] = {pieces(CHAINS, 1, 1 << 17), pieces(CHAINS, 5000, 20)};
  for (int k = 0; k < COUNT(chains); k++) {
    fill found = fill_of(&chains[k], dissected(context, &chains[k], NULL));
    assert_in_range(found.entries, 0, 2 * chains[k].rows);
    assert_in_range(found.height, 1, 32);
  }
}

/* Unweighted, the middle column of this strip would be as good a separator as any. */
TEST(dissection_takes_a_light_separator_over_a_heavy_one) {
  ON_THE_HOST;
  enum { LENGTH = 200, WIDTH = 10, LIGHT = 70, VERTICES = LENGTH * WIDTH };
  model A = new_model(VERTICES, VERTICES, 2 * (int64_t)VERTICES);
  int32_t *weights = host_memory(VERTICES, sizeof *weights);
  for (int32_t v = 0; v < VERTICES; v++) {
    weights[v] = v / WIDTH == LIGHT ? 1 : 3;
    add_entry(&A, v, v % WIDTH ? v - 1 : v, 1);
    add_entry(&A, v, v >= WIDTH ? v - WIDTH : v, 1);
  }
  spg_pattern graph = graph_of(&A, NULL);
  int32_t *order = dissected(context, &graph, weights);
  for (int k = VERTICES - WIDTH; k < VERTICES; k++)
    assert_int_equal(order[k] / WIDTH, LIGHT);
}

static int cancel_when_due(void *data, const char *task, double done) {
  return --*(int64_t *)data == 0;
}

TEST(dissection_can_be_cancelled) {
  ON_THE_HOST;
  spg_pattern graph = generated("gallery:poisson2d:60", false);
  int32_t *order = host_memory(graph.rows, sizeof *order);
  int64_t *left = host_memory(1, sizeof *left);
  for (int threads = 1; threads <= 3; threads += 2) {
    spargel_context *own = with_threads(threads);
    int64_t at = 1;
    for (*left = 0; *left == 0; at++) {
      *left = at;
      OK(spargel_context_set_monitor(own, cancel_when_due, left, 0));
      spargel_status status = spg_dissect(own, &graph, NULL, false, order);
      FAILS(status, *left ? SPARGEL_OK : SPARGEL_CANCELLED, *left ? NULL : "cancelled");
    }
    assert_true(at > (threads == 1 ? 40 : 2));
    assert_same_order(&graph, order, dissected(context, &graph, NULL));
  }
}

TEST(every_allocation_of_a_dissection_may_fail) {
  ON_THE_HOST;
  spg_pattern graph = generated("gallery:control2d:28", false);
  int32_t *order = host_memory(graph.rows, sizeof *order);
  for (int threads = 1; threads <= 3; threads += 2) {
    spargel_context *own = with_threads(threads);
    for (int64_t allowed = 0, reached = true; reached; allowed += threads) {
      until_failure = allowed;
      spargel_status status = spg_dissect(own, &graph, NULL, false, order);
      reached = until_failure < 0;
      until_failure = -1;
      FAILS(status, reached ? SPARGEL_OUT_OF_MEMORY : SPARGEL_OK, reached ? "memory" : NULL);
    }
    assert_same_order(&graph, order, dissected(context, &graph, NULL));
  }
}

/* ---- On a GPU ---- */

#define ON_A_GPU                                                                                   \
  if (backend == SPARGEL_BACKEND_CPU)                                                              \
  SKIP("the CPU dissects on host threads")

static spargel_context *counted_with_threads(int threads) {
  spargel_context *counted = context_with_allocator();
  counted->threads = threads;
  return counted;
}

/* These graphs are too small for the device to be chosen, so it is asked for. */
static void assert_same_on_device(spg_pattern graph, int32_t most_weight) {
  int32_t *weights = random_weights(graph.rows, most_weight);
  int32_t *order = host_memory(graph.rows, sizeof *order);
  OK(spg_dissect(context, &graph, weights, true, order));
  assert_same_order(&graph, order, dissected(with_threads(1), &graph, weights));
}

static spg_pattern copies_of(const char *name, int count) {
  model A = from_gallery(name), all = new_model(count * A.rows, count * A.rows, count * A.count);
  for (int64_t first = 0; first < all.rows; first += A.rows)
    for (int64_t k = 0; k < A.count; k++)
      add_entry(&all, first + A.row[k], first + A.column[k], 1);
  return graph_of(&all, NULL);
}

/* Uneven weights make a grid's levels rough, so that it is coarsened after all. */
TEST(a_gpu_dissects_meshes_as_the_host_does) {
  ON_A_GPU;
  assert_same_on_device(generated("gallery:poisson2d:13", false), 1);
  assert_same_on_device(generated("gallery:poisson2d:70", true), 1);
  assert_same_on_device(generated("gallery:poisson2d:50", false), 1000);
  assert_same_on_device(generated("gallery:poisson3d:16", false), 1);
  assert_same_on_device(copies_of("gallery:poisson2d:40", 3), 1);
  assert_same_on_device(copies_of("gallery:poisson2d:40", 3), 1000);
  assert_same_on_device(copies_of("gallery:cloud3d:12", 3), 1);
  assert_same_on_device(generated("gallery:elasticity3d:12", false), 1);
  assert_same_on_device(generated("gallery:cloud3d:20", false), 1);
  assert_same_on_device(generated("gallery:cloud3d:16", false), 1 << 18);
}

static spg_pattern with_random_edges(int32_t vertices, int32_t edges) {
  model A = new_model(vertices, vertices, edges);
  for (int32_t k = 0; k < edges; k++)
    add_entry(&A, random_below(vertices), random_below(vertices), 1);
  return graph_of(&A, NULL);
}

/* The first chain takes several launches for a search. In the last graph, the halos of some leaves
 * are too large for a workgroup. The larger graph with hubs goes back to the host once coarsened.
 */
TEST(a_gpu_dissects_chains_components_and_hubs_as_the_host_does) {
  ON_A_GPU;
  assert_same_on_device(pieces(CHAINS, 1, 4500), 1);
  assert_same_on_device(pieces(CHAINS, 3, 700), 1);
  assert_same_on_device(pieces(CHAINS, 600, 5), 2);
  assert_same_on_device(pieces(CLIQUES, 1000, 4), 1);
  assert_same_on_device(with_hubs(1400), 1);
  assert_same_on_device(with_hubs(5000), 1);
  assert_same_on_device(with_random_edges(200, 30000), 1);
  assert_same_on_device(with_random_edges(1400, 1200), 1);
  assert_same_on_device(with_random_edges(1400, 12000), 1);
  assert_same_on_device(with_random_edges(1400, 60000), 1);
}

TEST(a_gpu_dissects_random_graphs_as_the_host_does) {
  ON_A_GPU;
  for (int trial = 0; trial < random_trials(32); trial++) {
    int32_t vertices = 150 + (int32_t)random_below(trial % 3 ? 600 : 4000);
    model A = random_structure(vertices);
    assert_same_on_device(graph_of(&A, trial % 2 ? shuffled_order(vertices) : NULL),
                          1 << random_below(19));
    release_all();
  }
}

TEST(a_gpu_takes_large_graphs_and_leaves_small_and_thin_ones_to_the_host) {
  ON_A_GPU;
  const struct {
    spg_pattern graph;
    bool is_taken;
  } cases[] = {{generated("gallery:poisson3d:10", false), false},
               {pieces(STARS, 1, 240000), false},
               {pieces(CHAINS, 1, 240000), false},
               {with_random_edges(40000, 240000), false},
               {generated("gallery:cloud3d:32", false), true},
               {generated("gallery:poisson3d:44", true), true}};
  for (int k = 0; k < COUNT(cases); k++) {
    const spg_pattern *pattern = &cases[k].graph;
    spg_weighted_graph graph = {pattern->rows, pattern->offsets, pattern->columns,
                                random_weights(pattern->rows, 1), .total_weight = pattern->rows};
    int32_t *order = host_memory(graph.vertices, sizeof *order);
    bool is_done;
    OK(spg_dissect_on_device(context, &graph, 1, false, order, &is_done));
    assert_int_equal(is_done, cases[k].is_taken);
    if (is_done)
      assert_same_order(pattern, order, dissected(with_threads(2), pattern, NULL));
  }
  assert_same_order(&cases[2].graph, dissected(counted_with_threads(1), &cases[2].graph, NULL),
                    dissected(with_threads(2), &cases[2].graph, NULL));
}

TEST(a_gpu_dissects_graphs_that_fill_it_as_the_host_does) {
  ON_A_GPU;
  if (keeps_to_small_cases())
    SKIP("these graphs take long on a software device");
  const char *names[] = {"gallery:poisson2d:600", "gallery:cloud3d:50", "gallery:control2d:400"};
  spargel_context *counted = counted_with_threads(2);
  for (int k = 0; k < COUNT(names); k++) {
    spg_pattern graph = generated(names[k], k == 0);
    int64_t before = allocations;
    assert_same_order(&graph, dissected(counted, &graph, NULL),
                      dissected(with_threads(4), &graph, NULL));
    assert_true(allocations > before);
  }
}

TEST(a_dissection_on_a_gpu_can_be_cancelled_and_every_allocation_may_fail) {
  ON_A_GPU;
  spg_pattern graph = generated("gallery:cloud3d:12", false);
  int32_t *order = host_memory(graph.rows, sizeof *order);
  spargel_context *counted = counted_with_threads(2);
  int64_t before = allocations;
  OK(spg_dissect(counted, &graph, NULL, true, order));
  assert_true(allocations > before);
  int64_t blocks = live_blocks, *left = host_memory(1, sizeof *left), at = 0;
  for (int64_t allowed = 0, reached = true; reached; allowed++) {
    until_failure = allowed;
    spargel_status status = spg_dissect(counted, &graph, NULL, true, order);
    reached = until_failure < 0;
    until_failure = -1;
    FAILS(status, reached ? SPARGEL_OUT_OF_MEMORY : SPARGEL_OK, reached ? "memory" : NULL);
    assert_int_equal(live_blocks, blocks);
  }
  for (*left = 0; *left == 0;) {
    *left = ++at;
    OK(spargel_context_set_monitor(counted, cancel_when_due, left, 0));
    spargel_status status = spg_dissect(counted, &graph, NULL, true, order);
    FAILS(status, *left ? SPARGEL_OK : SPARGEL_CANCELLED, *left ? NULL : "cancelled");
    assert_int_equal(live_blocks, blocks);
  }
  assert_true(at > 8);
  assert_same_order(&graph, order, dissected(with_threads(1), &graph, NULL));
}

/* ---- Coarsening ---- */

static void assert_contraction(const spg_weighted_graph *fine, const int32_t *owners,
                               const spg_weighted_graph *coarse) {
  int64_t count = coarse->vertices;
  int32_t *sums = host_memory(count * count, sizeof *sums);
  for (int32_t v = 0; v < fine->vertices; v++) {
    assert_in_range(owners[v], 0, count - 1);
    sums[owners[v] * count + owners[v]] += fine->weights[v];
    for (int32_t k = fine->offsets[v]; k < fine->offsets[v + 1]; k++)
      if (owners[fine->neighbours[k]] != owners[v])
        sums[owners[v] * count + owners[fine->neighbours[k]]] +=
            fine->edge_weights ? fine->edge_weights[k] : 1;
  }
  for (int32_t v = 0; v < count; v++) {
    assert_true(coarse->weights[v] > 0);
    sums[v * count + v] -= coarse->weights[v];
    for (int32_t k = coarse->offsets[v]; k < coarse->offsets[v + 1]; k++) {
      assert_int_equal(sums[v * count + coarse->neighbours[k]], coarse->edge_weights[k]);
      sums[v * count + coarse->neighbours[k]] = 0;
    }
  }
  assert_memory_equal(sums, host_memory(count * count, sizeof *sums), count * count * sizeof *sums);
  assert_int_equal(coarse->total_weight, fine->total_weight);
}

TEST(coarsening_shrinks_a_graph_and_sums_its_weights) {
  ON_THE_HOST;
  spg_pattern graphs[] = {generated("gallery:poisson2d:30", true), with_hubs(900),
                          pieces(STARS, 2, 400), pieces(CHAINS, 800, 1)};
  for (int k = 0; k < COUNT(graphs); k++) {
    spg_weighted_graph fine = {graphs[k].rows, graphs[k].offsets, graphs[k].columns,
                               random_weights(graphs[k].rows, 1), .total_weight = graphs[k].rows};
    spg_pool pool = {0};
    for (int32_t most = 8; most <= 32; most *= 4) {
      spg_aggregates aggregates;
      spg_weighted_graph coarse;
      OK(spg_aggregate(&pool, &fine, &(spg_aggregation){4, most}, &aggregates));
      OK(spg_contract(&pool, &fine, &aggregates, 1, &coarse));
      assert_in_range(coarse.vertices, 1, fine.vertices / 2);
      assert_contraction(&fine, aggregates.owners, &coarse);
      for (int32_t v = 0; v < coarse.vertices; v++)
        assert_in_range(coarse.weights[v], 1, most);
      fine = coarse;
    }
    spg_pool_free(&pool);
  }
}
