/* Each back end's B = L D U, called directly, so that no refinement or escalation hides a fault. A
 * test prints all of its cases that are wrong before it fails, with the first wrong value of each.
 */
#include "backend/backend.h"
#include "backend/host_product.h"
#include "core/arena.h"

#include "front_cases.h"

enum { GUARD = 64, MOST_REFERENCE_ROWS = 800, MOST_PRINTED = 40 };

static int faults;
static int64_t pairs_met[PAIR_KINDS];

__attribute__((format(printf, 1, 2))) static void fault(const char *format, ...) {
  if (faults++ >= MOST_PRINTED)
    return;
  va_list values;
  va_start(values, format);
  print_error("%s: ", case_in_hand);
  vprint_error(format, values);
  print_error("\n");
  va_end(values);
}

/* A case on a device. */
typedef struct {
  front_case c;
  front_problem p;
  spg_arena arena;
  const spg_ldu_ops *ops;
  spg_ldu_schedule *schedule;
  spg_ldu_factors factors;
  spg_array x, sums;
  double tolerance;
} trial;

/* The array and the elements after it are filled with bits that are a NaN. */
static spg_array poisoned_array(trial *t, spargel_type type, int64_t count) {
  spg_array array;
  OK(spg_arena_alloc(&t->arena, type, count + GUARD, &array));
  size_t bytes = spg_array_bytes(array);
  OK(spg_upload(t->arena.context, array, memset(host_memory((int64_t)bytes, 1), 0xff, bytes)));
  return spg_array_slice(array, 0, count);
}

static void *fetch(trial *t, spg_array array, const char *name) {
  spg_array guarded = spg_array_slice(array, 0, array.count + GUARD);
  unsigned char *bytes = host_memory((int64_t)spg_array_bytes(guarded), 1);
  OK(spg_download(t->arena.context, guarded, bytes));
  for (size_t i = spg_array_bytes(array); i < spg_array_bytes(guarded); i++)
    if (bytes[i] != 0xff) {
      fault("byte %zu after the %s was written", i - spg_array_bytes(array), name);
      break;
    }
  return bytes;
}

static const spg_ldu_ops *true_ops;

static spg_ldu_storage widest_tiles(const spargel_context *owner, spargel_type type,
                                    int32_t largest) {
  return true_ops->storage(owner, type, INT32_MAX);
}

static void make_problem(spargel_context *owner, const front_case *c, front_problem *p) {
  const spg_backend *own = owner->backend;
  spg_backend tables = *own;
  spg_ldu_ops ops = *own->ldu;
  if (c->has_widest_tiles)
    ops.storage = widest_tiles;
  true_ops = own->ldu;
  tables.ldu = &ops;
  owner->backend = &tables;
  make_front_problem(owner, c, p);
  owner->backend = own;
}

static void open_trial(trial *t, spargel_context *owner, front_case c) {
  static const char *const shapes[] = {"one front", "nested", "grid",  "band",
                                       "star",      "forest", "random"};
  static const char *const symmetries[] = {"Hermitian", "complex symmetric", "unsymmetric"};
  c.batch += !c.batch;
  c.vectors += !c.vectors;
  *t = (trial){c, .arena = {owner}, .ops = owner->backend->ldu,
               .tolerance = 100 * epsilon_of(c.type)};
  snprintf(case_in_hand, sizeof case_in_hand, "%s %s, %s %d/%d/%d%s%s%s, batch %d, %d vectors",
           spargel_type_name(c.type), symmetries[c.symmetry], shapes[c.shape], c.sizes[0],
           c.sizes[1], c.sizes[2], c.has_pairs ? ", pairs" : "",
           c.has_small ? ", small pivots" : "", c.has_widest_tiles ? ", widest tiles" : "", c.batch,
           c.vectors);
  make_problem(owner, &c, &t->p);
  const spg_ldu_layout *l = &t->p.layout;
  int64_t bytes = -1;
  OK(t->ops->plan(owner, l, c.batch, &t->schedule, &bytes));
  assert_true(bytes >= 0);
  OK(t->ops->open(t->schedule));
  t->factors =
      (spg_ldu_factors){poisoned_array(t, c.type, c.batch * l->factor_size),
                        poisoned_array(t, c.type, c.batch * l->order),
                        poisoned_array(t, SPARGEL_I32, c.batch * SPG_LDU_REPORT_SIZE), LEAST_PIVOT};
  t->x = poisoned_array(t, c.type, c.batch * c.vectors * l->order);
  t->sums = poisoned_array(t, c.type, c.batch * c.vectors * l->row_count);
}

static void close_trial(trial *t) {
  t->ops->destroy(t->schedule);
  spg_arena_free(&t->arena);
  spg_pool_free(&t->p.pool);
  *case_in_hand = 0;
}

static spargel_status factorize(trial *t) {
  int64_t size = t->p.layout.factor_size;
  size_t bytes = spargel_type_size(t->c.type);
  char *panels = host_memory(t->factors.panels.count, bytes);
  for (int m = 0; m < t->c.batch; m++) {
    const char *values = encode(t->c.type, t->p.B[m].value, t->p.B[m].count);
    for (int64_t k = 0; k < t->p.B[m].count; k++)
      if (t->p.places[k] >= 0)
        memcpy(panels + (m * size + t->p.places[k]) * bytes, values + k * bytes, bytes);
  }
  OK(spg_upload(t->arena.context, t->factors.panels, panels));
  OK(spg_zero(t->arena.context, t->factors.reports));
  return t->ops->factorize(t->schedule, &t->factors);
}

static void *solve(trial *t, const number *b, bool transposed) {
  OK(spg_upload(t->arena.context, t->x, encode(t->c.type, b, t->x.count)));
  OK(t->ops->solve(t->schedule, &t->factors,
                   &(spg_ldu_vectors){t->c.vectors, t->x, t->sums, transposed}));
  fetch(t, t->sums, "sums");
  return fetch(t, t->x, "solutions");
}

static bool is_in_pair(const spg_ldu_layout *l, int32_t row) {
  return l->pairs && (l->pairs[row] || (row > 0 && l->pairs[row - 1]));
}

/* Two choices of T can tie, so a pair is judged by its first pivot's size and its determinant. */
static bool check_pivots(const trial *t, int m, const spg_ldu_front *front, const number *pivots,
                         const reference_factors *r) {
  const spg_ldu_layout *l = &t->p.layout;
  for (int32_t j = 0; j < front->pivots; j++) {
    int32_t k = front->first_pivot + j;
    number found = pivots[k], wanted = r->pivots[k];
    if (is_in_pair(l, k)) {
      found = l->pairs[k] ? cabs(found) : found * pivots[k - 1];
      wanted = l->pairs[k] ? cabs(wanted) : wanted * r->pivots[k - 1];
    }
    double error = cabs(found - wanted) / cabs(wanted);
    if (!(error <= t->tolerance) || (l->symmetry == SPG_LDU_HERMITIAN && cimag(pivots[k]) != 0)) {
      fault("matrix %d, front %td (size %d, %d pivots, %d children): pivot %d%s is %g%+gi, not "
            "%g%+gi; error %.2g",
            m, front - l->fronts, front->size, front->pivots, front->child_count, j,
            is_in_pair(l, k) ? ", of a pair," : "", creal(pivots[k]), cimag(pivots[k]),
            creal(r->pivots[k]), cimag(r->pivots[k]), error);
      return false;
    }
  }
  return true;
}

/* The pairs' columns and the inverses of tiles are left to the residual. */
static bool check_column(const trial *t, int m, const spg_ldu_front *front, int side, int32_t j,
                         const number *panels, const reference_factors *r) {
  const spg_ldu_layout *l = &t->p.layout;
  int32_t tile = l->storage.tile, padded = spg_padded_rows(front->size), top = j & -tile;
  int64_t n = l->order, column = front->first_pivot + j;
  const number *panel = panels + front->panel + side * spg_strips_size(padded, tile, front->pivots);
  for (int32_t i = top; i < front->size && !is_in_pair(l, (int32_t)column); i++) {
    if (l->storage.inverts && i > j && i < top + tile)
      continue;
    int64_t row =
        i < front->pivots ? front->first_pivot + i : l->rows[front->first_row + i - front->pivots];
    number found = panel[spg_strip_place(padded, tile, i, j)];
    number wanted = i <= j ? i == j : r->dense[side ? column * n + row : row * n + column];
    if (!(cabs(found - wanted) <= t->tolerance * fmax(r->growth, i == j))) {
      fault("matrix %d, front %td (size %d, %d pivots, %d children, tile %d): side %d, row %d, "
            "column %d is %g%+gi, not %g%+gi; error %.2g",
            m, front - l->fronts, front->size, front->pivots, front->child_count, tile, side, i, j,
            creal(found), cimag(found), creal(wanted), cimag(wanted), cabs(found - wanted));
      return false;
    }
  }
  return true;
}

static bool check_factors(const trial *t, int m, const number *panels, const number *pivots,
                          const reference_factors *r) {
  const spg_ldu_layout *l = &t->p.layout;
  for (const spg_ldu_front *front = l->fronts; front < l->fronts + l->front_count; front++) {
    bool right = check_pivots(t, m, front, pivots, r);
    for (int32_t j = 0; j < front->pivots && right; j++)
      for (int side = 0; side < spg_side_count(l->symmetry) && right; side++)
        right = check_column(t, m, front, side, j, panels, r);
    if (!right)
      return false;
  }
  return true;
}

static float growth_in(const int32_t *report) {
  float growth;
  memcpy(&growth, &report[SPG_LDU_GROWTH], sizeof growth);
  return growth;
}

/* Without a reference, no pivot is small. A pair's block of L may count in the growth. */
static void check_report(const trial *t, int m, const int32_t *report, const number *pivots,
                         const reference_factors *r) {
  int64_t negative = 0;
  for (int32_t k = 0; k < t->p.layout.order; k++)
    negative += creal(pivots[k]) < 0;
  if (r->dense && (t->c.symmetry == SPG_LDU_HERMITIAN || !t->p.layout.pairs))
    negative = r->negative;
  double growth = growth_in(report), least = r->growth * 0.999, most = r->growth * 1.001;
  if (t->p.layout.pairs || !r->dense)
    least = 0, most = 3;
  if (report[SPG_LDU_PERTURBED] != r->perturbed || report[SPG_LDU_NEGATIVE] != negative ||
      !(growth >= least && growth <= most))
    fault("matrix %d reports %d perturbed, %d negative and growth %g, not %" PRId64 ", %" PRId64
          " and %g to %g",
          m, report[SPG_LDU_PERTURBED], report[SPG_LDU_NEGATIVE], growth, r->perturbed, negative,
          least, most);
}

/* Each row's residual is measured against that row's size. */
static bool check_residual(const trial *t, int m, int v, bool transposed, const number *b,
                           const number *x, const reference_factors *r) {
  model B = t->p.B[m];
  if (transposed)
    B.row = t->p.B[m].column, B.column = t->p.B[m].row;
  number *residual = residual_vector(&B, b, x);
  double *sizes = host_memory(B.rows, sizeof *sizes), largest = 0, worst = 0;
  int64_t worst_row = 0, wrong = 0;
  for (int64_t k = 0; k < B.count; k++)
    sizes[B.row[k]] += fabs(creal(B.value[k])) + fabs(cimag(B.value[k]));
  for (int64_t i = 0; i < B.rows; i++)
    largest = fmax(largest, cabs(x[i]));
  for (int64_t i = 0; i < B.rows; i++) {
    number perturbation = r->dense ? r->perturbations[i] : 0;
    double error = cabs(residual[i] - perturbation * x[i]) /
                   ((sizes[i] + cabs(perturbation)) * largest + cabs(b[i]));
    wrong += !(error <= t->tolerance / 4);
    if (!(error <= worst) && !isnan(worst))
      worst = error, worst_row = i;
  }
  if (wrong)
    fault("matrix %d, vector %d%s: %" PRId64 " of %" PRId64 " rows have a residual; the worst is "
          "%.2g in row %" PRId64,
          m, v, transposed ? ", transposed" : "", wrong, B.rows, worst, worst_row);
  return !wrong;
}

static bool is_poisoned(const trial *t, int m) {
  return t->c.poison != 0 && m == 1;
}

static void check_solves(trial *t, const reference_factors *references) {
  int64_t n = t->p.layout.order;
  for (int transposed = 0; transposed < spg_side_count(t->c.symmetry); transposed++) {
    number *b = random_values(t->c.type, t->x.count);
    void *bits = solve(t, b, transposed);
    number *x = decode(t->c.type, bits, t->x.count);
    bool right = true;
    for (int k = 0; k < t->c.batch * t->c.vectors && right; k++)
      right = is_poisoned(t, k / t->c.vectors) ||
              check_residual(t, k / t->c.vectors, k % t->c.vectors, transposed, b + k * n,
                             x + k * n, &references[k / t->c.vectors]);
    if (t->c.poison == 0 && memcmp(bits, solve(t, b, transposed), spg_array_bytes(t->x)) != 0)
      fault("a second solve gives other bits");
  }
}

static void check_case(spargel_context *owner, front_case c) {
  trial t;
  open_trial(&t, owner, c);
  const spg_ldu_layout *l = &t.p.layout;
  OK(factorize(&t));
  number *panels = decode(c.type, fetch(&t, t.factors.panels, "panels"), t.factors.panels.count);
  void *bits = fetch(&t, t.factors.pivots, "pivots");
  number *pivots = decode(c.type, bits, t.factors.pivots.count);
  int32_t *reports = fetch(&t, t.factors.reports, "reports");
  reference_factors *references = host_memory(t.c.batch, sizeof *references);
  for (int m = 0, before = faults; m < t.c.batch && faults == before; m++) {
    reference_factors *r = &references[m];
    const int32_t *report = reports + m * SPG_LDU_REPORT_SIZE;
    if (is_poisoned(&t, m)) {
      if (isfinite(growth_in(report)))
        fault("an entry of %g leaves a growth of %g", c.poison, growth_in(report));
      continue;
    }
    if (l->order <= MOST_REFERENCE_ROWS)
      *r = factorize_densely(&t.p.B[m], l->pairs, c.symmetry);
    for (int kind = 0; kind < PAIR_KINDS; kind++)
      pairs_met[kind] += r->pairs[kind];
    assert_true(!c.has_small || r->perturbed > 0);
    if (!r->dense || check_factors(&t, m, panels + m * l->factor_size, pivots + m * l->order, r))
      check_report(&t, m, report, pivots + m * l->order, r);
  }
  check_solves(&t, references);
  OK(factorize(&t));
  if (c.poison == 0 && (memcmp(bits, fetch(&t, t.factors.pivots, "pivots"),
                               spg_array_bytes(t.factors.pivots)) != 0 ||
                        memcmp(reports, fetch(&t, t.factors.reports, "reports"),
                               spg_array_bytes(t.factors.reports)) != 0))
    fault("a second factorization gives other bits");
  close_trial(&t);
  release_all();
}

static const struct {
  spargel_type type;
  spg_ldu_symmetry symmetry;
} variants[] = {
    {SPARGEL_F64, SPG_LDU_HERMITIAN},          {SPARGEL_CF32, SPG_LDU_UNSYMMETRIC},
    {SPARGEL_CF64, SPG_LDU_COMPLEX_SYMMETRIC}, {SPARGEL_F32, SPG_LDU_HERMITIAN},
    {SPARGEL_F64, SPG_LDU_UNSYMMETRIC},        {SPARGEL_CF32, SPG_LDU_HERMITIAN},
    {SPARGEL_CF64, SPG_LDU_UNSYMMETRIC},       {SPARGEL_CF32, SPG_LDU_COMPLEX_SYMMETRIC},
    {SPARGEL_F32, SPG_LDU_UNSYMMETRIC},        {SPARGEL_CF64, SPG_LDU_HERMITIAN}};

/* Runs the cases in every type and symmetry that the device has. A quick run takes two of those for
 * each case, in turn, and leaves out the last `large` cases. CUDA has kernels for each of two sizes
 * of tile. */
static void check_cases(const front_case *cases, int count, int large) {
  if (!context->backend->ldu)
    SKIP("the back end has no B = L D U");
  if (!offers(SPARGEL_FEATURE_DOUBLE))
    note_skip("the device has no double precision for B = L D U");
  bool quick = keeps_to_small_cases();
  faults = 0;
  for (int i = 0; i < count - (quick ? large : 0); i++)
    for (int v = 0; v < COUNT(variants); v++) {
      front_case c = cases[i];
      c.type = computable(variants[v].type);
      c.symmetry = variants[v].symmetry;
      seed_random(100 * (uint64_t)i + v);
      if (quick ? v / 2 != i % (COUNT(variants) / 2) : c.type != variants[v].type)
        continue;
      check_case(context, c);
      c.has_widest_tiles = true;
      if (backend == SPARGEL_BACKEND_CUDA)
        check_case(context, c);
    }
  if (faults)
    fail_msg("%d faults were found", faults);
}

TEST(ldu_fronts_of_every_size_round_a_tile) {
  static const int sizes[] = {1, 2, 3, 5, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 130, 300};
  front_case cases[COUNT(sizes)];
  for (int i = 0; i < COUNT(sizes); i++)
    cases[i] = (front_case){ONE_FRONT, {sizes[i]}, .definite = i % 3 == 0};
  check_cases(cases, COUNT(cases), 1);
}

TEST(ldu_fronts_whose_pivots_end_inside_a_tile) {
  static const front_case cases[] = {
      {NESTED, {1, 1, 1}},     {NESTED, {2, 3, 5}},    {NESTED, {1, 31, 33}},
      {NESTED, {32, 32, 32}},  {NESTED, {33, 7, 64}},  {NESTED, {5, 65, 30}},
      {NESTED, {64, 1, 70}},   {NESTED, {3, 130, 9}},  {NESTED, {9, 20, 140}},
      {NESTED, {3, 520, 290}}, {NESTED, {70, 129, 1}}, {NESTED, {40, 150, 270}}};
  check_cases(cases, COUNT(cases), 2);
}

TEST(ldu_fronts_in_trees_of_every_shape) {
  static const front_case cases[] = {{GRID, {12, 11, 1}, .definite = true},
                                     {GRID, {7, 6, 6}},
                                     {BAND, {200, 1}},
                                     {BAND, {250, 40}},
                                     {STAR, {500, 1}},
                                     {STAR, {200, 37}},
                                     {FOREST, {1, 1}},
                                     {FOREST, {25, 40}},
                                     {RANDOM_GRAPH, {300, 1}},
                                     {RANDOM_GRAPH, {300, 4}},
                                     {GRID, {60, 60, 1}},
                                     {GRID, {16, 16, 16}, .definite = true},
                                     {BAND, {1500, 60}},
                                     {STAR, {5000, 2}}};
  check_cases(cases, COUNT(cases), 4);
}

TEST(ldu_fronts_with_pairs_of_every_kind) {
  front_case cases[] = {{ONE_FRONT, {2}, .batch = 20},
                        {ONE_FRONT, {33}},
                        {ONE_FRONT, {64}, .vectors = 5},
                        {NESTED, {7, 35, 30}},
                        {ONE_FRONT, {131}},
                        {GRID, {9, 8, 3}},
                        {BAND, {150, 2}},
                        {FOREST, {30, 9}},
                        {NESTED, {34, 140, 70}},
                        {GRID, {14, 14, 14}}};
  for (int i = 0; i < COUNT(cases); i++)
    cases[i].has_pairs = true;
  memset(pairs_met, 0, sizeof pairs_met);
  check_cases(cases, COUNT(cases), 2);
  for (int kind = 0; kind < PAIR_KINDS; kind++)
    assert_true(pairs_met[kind] > 0);
}

TEST(ldu_fronts_perturb_small_pivots_and_count_them) {
  front_case cases[] = {{ONE_FRONT, {1}},
                        {ONE_FRONT, {70}, .batch = 2},
                        {NESTED, {9, 40, 33}},
                        {GRID, {10, 9, 2}, .has_pairs = true},
                        {ONE_FRONT, {140}, .has_pairs = true}};
  for (int i = 0; i < COUNT(cases); i++)
    cases[i].has_small = true;
  check_cases(cases, COUNT(cases), 0);
}

TEST(ldu_fronts_report_what_is_not_finite_in_that_matrix_alone) {
  front_case cases[] = {{ONE_FRONT, {1}, .poison = NAN, .poisons_last_pivot = true},
                        {ONE_FRONT, {70}, .poison = INFINITY, .poisons_last_pivot = true},
                        {ONE_FRONT, {5}, .poison = NAN},
                        {NESTED, {9, 40, 33}, .poison = NAN},
                        {GRID, {10, 9, 1}, .poison = -INFINITY},
                        {ONE_FRONT, {40}, .poison = NAN, .has_pairs = true}};
  for (int i = 0; i < COUNT(cases); i++)
    cases[i].batch = 3;
  check_cases(cases, COUNT(cases), 0);
}

TEST(ldu_fronts_in_batches_and_with_many_vectors) {
  static const front_case cases[] = {{NESTED, {5, 40, 35}, .vectors = 3},
                                     {GRID, {10, 9, 2}, .vectors = 4},
                                     {ONE_FRONT, {135}, .vectors = 5},
                                     {NESTED, {3, 70, 20}, .vectors = 9},
                                     {GRID, {8, 8, 1}, .batch = 7, .vectors = 5},
                                     {NESTED, {4, 66, 30}, .batch = 3, .vectors = 2},
                                     {FOREST, {6, 5}, .batch = 40},
                                     {GRID, {12, 12, 1}, .batch = 2, .vectors = 35},
                                     {GRID, {9, 9, 1}, .batch = 100, .has_pairs = true},
                                     {GRID, {13, 13, 13}, .batch = 2, .vectors = 9}};
  check_cases(cases, COUNT(cases), 2);
}

/* ---- The CPU's threads ---- */

static spargel_context *cpu_with_threads(int threads) {
  spargel_context **made = new_context();
  OK(spargel_context_create(
      SIZED(spargel_context_options, .backend = SPARGEL_BACKEND_CPU, .threads = threads), made));
  return *made;
}

static const front_case threaded_cases[] = {
    {GRID, {14, 14, 14}, .has_pairs = true, .vectors = 2, .type = SPARGEL_CF32},
    {NESTED, {30, 280, 150}, .type = SPARGEL_F64, .symmetry = SPG_LDU_UNSYMMETRIC},
    {GRID, {30, 30, 1}, .batch = 20, .type = SPARGEL_F32}};

TEST(ldu_fronts_have_the_same_bits_with_any_number_of_threads) {
  if (backend != SPARGEL_BACKEND_CPU)
    SKIP("only the CPU has a thread count");
  for (int i = 0; i < COUNT(threaded_cases); i++) {
    void *first = NULL;
    for (int threads = 1; threads < 9; threads += threads + 1) {
      trial t;
      seed_random(i);
      open_trial(&t, cpu_with_threads(threads), threaded_cases[i]);
      OK(factorize(&t));
      void *x = solve(&t, random_values(t.c.type, t.x.count), false);
      first = first ? first : x;
      assert_true(memcmp(first, x, spg_array_bytes(t.x)) == 0);
      close_trial(&t);
    }
    release_all();
  }
}

/* A front that is large enough to get them would take the reference too long. */
TEST(ldu_fronts_in_the_tiles_of_a_huge_matrix) {
  if (backend != SPARGEL_BACKEND_CPU || keeps_to_small_cases())
    SKIP("it is for the CPU, and is not quick");
  faults = 0;
  for (int v = 0; v < 4; v++) {
    check_case(cpu_with_threads(3), (front_case){NESTED,
                                                 {20, 290, 280},
                                                 .has_widest_tiles = true,
                                                 .has_pairs = true,
                                                 .type = variants[v].type,
                                                 .symmetry = variants[v].symmetry});
  }
  assert_int_equal(faults, 0);
}

typedef struct {
  int calls, until_cancelled;
  double done;
} watcher;

static int watch(void *data, const char *task, double done) {
  watcher *w = data;
  assert_true(done >= w->done && done <= 1);
  w->done = done;
  return ++w->calls == w->until_cancelled;
}

TEST(ldu_fronts_can_be_cancelled_and_factorized_again) {
  if (backend != SPARGEL_BACKEND_CPU)
    SKIP("a GPU needs a far larger matrix to reach a checkpoint");
  trial t;
  spargel_context *owner = cpu_with_threads(3);
  open_trial(&t, owner, threaded_cases[0]);
  OK(factorize(&t));
  void *pivots = fetch(&t, t.factors.pivots, "pivots");
  for (int calls = 9; calls >= 0; calls -= 3) {
    watcher w = {.until_cancelled = calls};
    OK(spargel_context_set_monitor(owner, watch, &w, 0));
    spg_begin_phase(owner, (spg_phase){"factorizing", 0, 1});
    assert_int_equal(factorize(&t), calls ? SPARGEL_CANCELLED : SPARGEL_OK);
    assert_true(calls ? w.calls == calls : w.done > 0.999);
    OK(spargel_context_set_monitor(owner, NULL, NULL, 0));
  }
  assert_memory_equal(pivots, fetch(&t, t.factors.pivots, "pivots"),
                      spg_array_bytes(t.factors.pivots));
  close_trial(&t);
}

static void check_host_product(spargel_type type, int m, int n, int k) {
  int leading = m + n + 1;
  number *a = random_values(type, leading * k), *b = random_values(type, leading * k);
  number *c = random_values(type, leading * (n + 1));
  void *result = encode(type, c, leading * (n + 1));
  spg_host_subtract_product(type, m, n, k, encode(type, a, leading * k), leading,
                            encode(type, b, leading * k), leading, result, leading);
  number *found = decode(type, result, leading * (n + 1));
  for (int j = 0; j <= n; j++)
    for (int i = 0; i < leading; i++) {
      number wanted = c[j * leading + i];
      for (int l = 0; l < k && i < m && j < n; l++)
        wanted -= a[l * leading + i] * b[l * leading + j];
      if (!(cabs(found[j * leading + i] - wanted) <= 8 * k * epsilon_of(type)))
        fail_msg("%s, %d by %d by %d: element (%d, %d) is wrong", spargel_type_name(type), m, n, k,
                 i, j);
    }
}

TEST(ldu_host_product_changes_its_block_alone) {
  if (backend != SPARGEL_BACKEND_CPU)
    SKIP("it runs on the host");
  for (int i = 0; i < random_trials(64); i++) {
    int m = (int)random_below(i % 3 ? 30 : 220), n = (int)random_below(40);
    check_host_product(value_types[i % 4], m, n, (int)random_below(140));
  }
}
