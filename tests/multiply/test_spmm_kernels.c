/* Sparse times dense, in the shapes that reach each of a GPU's kernels. Every other case is plain,
 * as the quickest path needs. Each plan must name the kernel that its case is meant for. */
#ifdef TESTS_WITH_CUDA
#include "backend/cuda/state.h"
#endif

#include "backend/backend.h"
#include "backend/spmm.h"
#include "products.h"

static const product_types i8_into_i32 = {SPARGEL_I8, SPARGEL_I8, SPARGEL_I32},
                           i8_into_f32 = {SPARGEL_I8, SPARGEL_I8, SPARGEL_F32};

static product_types into_either_width(spargel_type type) {
  return (product_types){type, type, random_below(2) ? type : SPARGEL_F32};
}

static void vary(product_case *c, int trial) {
  if (trial % 2)
    stray_from_plain(c);
  if (trial % 8 == 7)
    make_batch(c, 2, 1 + (int)random_below(3), (pattern_sharing)random_below(3));
}

/* ---- Which kernel ran ---- */

static bool on_cuda(void) {
  return backend == SPARGEL_BACKEND_CUDA;
}

/* That of the code in use, such as 80 for sm_80, which may be older than the GPU; or 0. */
static int cuda_architecture(void) {
#ifdef TESTS_WITH_CUDA
  return on_cuda() ? spg_cuda_state_of(context)->architecture : 0;
#else
  return 0;
#endif
}

static bool has_tensor_cores(void) {
  return cuda_architecture() >= 80;
}

static bool has_sm90_kernels(void) {
#if defined(TESTS_WITH_CUDA) && !defined(SPG_WITHOUT_HOPPER)
  return has_tensor_cores() && spg_cuda_state_of(context)->is_hopper;
#else
  return false;
#endif
}

/* Some choices weigh the work against the GPU's size. Those cases are made for an A100 or H100. */
static bool is_large_cuda_gpu(void) {
  return on_cuda() && device.processors >= 108 && device.processors <= 132;
}

static const char *balanced_kernel(void) {
  return backend == SPARGEL_BACKEND_CPU ? "pieces" : "parts";
}

/* A GPU also cuts even rows if they are too few to fill it. */
static const char *any_row_kernel(void) {
  return on_cuda()                           ? "rows strips parts pieces_by_column"
         : backend == SPARGEL_BACKEND_VULKAN ? "rows parts"
                                             : "rows";
}

static bool is_16_bits(const product_case *c) {
  return c->A.type == c->B.type && (c->A.type == SPARGEL_F16 || c->A.type == SPARGEL_BF16);
}

/* Whether the sm_90 kernels can take the operands depends on their alignment, which is known only
 * in a plain case. */
static const char *tensor_kernel(const product_case *c, bool is_plain, bool has_whole_blocks) {
  static const char *const names[][3] = {
      {"tensor_blocks", "tensor_blocks_sm90", "tensor_blocks tensor_blocks_sm90"},
      {"two_of_four", "two_of_four_sm90", "two_of_four two_of_four_sm90"}};
  int choice = !has_sm90_kernels()       ? 0
               : c->A.type == SPARGEL_I8 ? 2
               : !is_16_bits(c)          ? 0
               : is_plain                ? c->width % 8 == 0 && has_whole_blocks
                                         : 2;
  return names[c->algorithm == SPARGEL_ALGORITHM_TWO_OF_FOUR][choice];
}

static bool has_own_patterns(const product_case *c) {
  return c->A.batch > 1 && c->A.sharing != SHARED_PATTERN;
}

/* `names` has spaces between them. A product in one call has no plan to ask. */
static void run_with_kernel(live_product *p, const char *names) {
  run_and_judge(p);
  if (!p->plan)
    return;
  char list[128], name[64];
  snprintf(list, sizeof list, " %s ", names);
  snprintf(name, sizeof name, " %s ", info_of(p->plan).kernel);
  if (!strstr(list, name))
    fail_msg("the kernel was%sbut must be one of: %s", name, names);
}

static void check_kernel(const product_case *c, const char *names) {
  run_with_kernel(begin_product(c), names);
  end_product();
}

/* ---- Rows ---- */

TEST(spmm_by_whole_rows_is_right) {
  for (int trial = 0; trial < product_trials(24); trial++) {
    product_case c = plain_case(trial % 3 ? random_types() : uniform_types(SPARGEL_F32));
    int64_t rows = sized_for_device(700, 80) + random_below(70);
    c.algorithm = SPARGEL_ALGORITHM_LANE_GROUP;
    c.pattern = random_model(SPARGEL_I8, rows, 120, rows * PICK(1, 7, 27, 70));
    c.width = PICK(1, 2, 4, 8, 16, 32, 64, 128);
    vary(&c, trial);
    check_kernel(&c, "rows");
  }
}

static void check_skewed(product_types types, int trial) {
  product_case c = plain_case(types);
  c.algorithm = trial % 3 == 2 ? SPARGEL_ALGORITHM_AUTO : SPARGEL_ALGORITHM_BALANCED;
  c.how.format = trial % 4 == 3 ? random_layout().format : SPARGEL_CSR;
  c.width = PICK(1, 5, 8, 32, 70, 128);
  c.pattern = skewed_pattern(sized_for_device(1500, 300), 257, trial % 3 ? 2049 : 20000);
  vary(&c, trial);
  /* Left to choose, the CPU cuts only far longer rows. Several patterns are never cut. */
  bool cut = !has_own_patterns(&c) &&
             (c.algorithm == SPARGEL_ALGORITHM_BALANCED || backend != SPARGEL_BACKEND_CPU);
  check_kernel(&c, !cut                                       ? "rows"
                   : on_cuda() && c.how.format != SPARGEL_CSR ? "parts pieces_by_column"
                                                              : balanced_kernel());
}

TEST(spmm_of_skewed_rows_is_right_in_f32) {
  for (int trial = 0; trial < product_trials(6); trial++)
    check_skewed(uniform_types(SPARGEL_F32), trial);
}

TEST(spmm_of_skewed_rows_is_right_in_other_types) {
  for (int trial = 0; trial < product_trials(6); trial++)
    check_skewed(trial % 4 ? random_types() : uniform_types(SPARGEL_F16), trial);
}

TEST(spmm_counts_each_entry_once_wherever_a_long_row_ends) {
  for (int trial = 0; trial < product_trials(24); trial++) {
    int64_t length = (INT64_C(2048) >> trial / 3 % 8) * (1 + trial / 24) + trial % 3 - 1;
    int64_t lengths[] = {length % 3, length, 0, length, 1};
    product_case c = plain_case(uniform_types(SPARGEL_F32));
    c.algorithm = SPARGEL_ALGORITHM_BALANCED;
    c.pattern = model_with_row_lengths(SPARGEL_I8, COUNT(lengths), 7, lengths);
    c.width = PICK(4, 9, 32);
    check_kernel(&c, balanced_kernel());
  }
}

/* Parts begin anywhere: among empty rows, at a row's end, or many within one row. */
TEST(spmm_in_equal_parts_is_right_wherever_they_begin) {
  for (int trial = 0; trial < product_trials(12); trial++) {
    int64_t rows = sized_for_device(4000, 700), *lengths = host_memory(rows, sizeof *lengths);
    for (int64_t row = 0; row < rows;) {
      int64_t length = PICK(0, 0, 1, 3, 4, 8, 508, 512, 1500);
      for (int64_t run = length > 8 ? 1 : PICK(1, 5, 300); run > 0 && row < rows; run--)
        lengths[row++] = length;
    }
    product_case c = plain_case(trial % 3 ? uniform_types(SPARGEL_F32) : random_types());
    c.algorithm = SPARGEL_ALGORITHM_BALANCED;
    c.pattern = model_with_row_lengths(SPARGEL_I8, rows, 50, lengths);
    c.width = PICK(1, 8, 13, 40);
    vary(&c, trial);
    check_kernel(&c, has_own_patterns(&c) ? "rows" : balanced_kernel());
  }
}

/* Such a plan has not looked at the pattern, so its arrays may hold another one in each run. */
TEST(a_gpu_plans_for_skewed_rows_without_reading_the_pattern) {
  if (backend == SPARGEL_BACKEND_CPU)
    SKIP("the CPU has no device to wait for");
  enum { ROWS = 600, COLS = 3000, WIDTH = 4 };
  int32_t *offsets = host_memory(ROWS + 1, sizeof *offsets),
          *columns = host_memory(COLS, sizeof *columns);
  float *numbers = host_memory((int64_t)COLS * WIDTH, sizeof *numbers), found[ROWS * WIDTH];
  for (int i = 0; i < COLS * WIDTH; i++) {
    columns[i / WIDTH] = i / WIDTH;
    numbers[i] = (float)(i % 7);
  }
  spargel_matrix **A = new_matrix();
  spargel_dense **B = new_dense(), **C = new_dense(), **stored = new_dense();
  spargel_plan **plan = new_plan();
  void *address = guarded_copy(offsets, (ROWS + 1) * sizeof *offsets, 16);
  OK(spargel_dense_wrap(
      context,
      SIZED(spargel_dense_desc, SPARGEL_F32, .rows = ROWS + 1, .cols = 1, .values = address),
      stored));
  OK(spargel_matrix_wrap(context,
                         SIZED(spargel_matrix_desc, .format = SPARGEL_CSR,
                               .value_type = SPARGEL_F32, .rows = ROWS, .cols = COLS,
                               .entries = COLS, .offsets = address,
                               .column_indices = guarded_copy(columns, COLS * sizeof *columns, 16),
                               .values = guarded_copy(numbers, COLS * sizeof *numbers, 16),
                               .flags = SPARGEL_UNCHECKED),
                         A));
  OK(spargel_dense_create(
      context,
      SIZED(spargel_dense_desc, SPARGEL_F32, SPARGEL_ROW_MAJOR, COLS, WIDTH, .values = numbers),
      B));
  OK(spargel_dense_create(
      context, SIZED(spargel_dense_desc, SPARGEL_F32, SPARGEL_ROW_MAJOR, ROWS, WIDTH), C));
  OK(spargel_spmm_plan(context, *A, *B, *C,
                       SIZED(spargel_spmm_options, .flags = SPARGEL_CALLERS_WORKSPACE), plan));
  spargel_plan_info info = info_of(*plan);
  assert_string_equal(info.kernel, "parts");
  assert_int_equal(info.bytes, 0);
  OK(spargel_plan_set_workspace(
      *plan, guarded_copy(host_memory(info.workspace_bytes, 1), (size_t)info.workspace_bytes, 16),
      info.workspace_bytes));
  for (int hub = 0; hub < ROWS; hub += ROWS / 3 - 1) {
    for (int row = 0; row <= ROWS; row++)
      offsets[row] = row <= hub ? row : COLS - ROWS + row;
    OK(spargel_dense_upload(context, *stored, offsets));
    OK(spargel_spmm_run(*plan, spargel_real(1), *A, *B, spargel_real(0), *C));
    OK(spargel_dense_download(context, *C, found));
    for (int i = 0; i < ROWS * WIDTH; i++) {
      float sum = 0;
      for (int k = offsets[i / WIDTH]; k < offsets[i / WIDTH + 1]; k++)
        sum += numbers[k] * numbers[k * WIDTH + i % WIDTH];
      assert_true(found[i] == sum);
    }
  }
}

TEST(spmm_of_a_stencil_takes_operands_by_columns) {
  for (int trial = 0; trial < product_trials(8); trial++) {
    int64_t n = 700 + random_below(300), side = 20 + random_below(20),
            reach[] = {-side, -1, 0, 1, side};
    bool shuffled = trial % 4 == 3;
    product_case c = plain_case(uniform_types(trial % 2 ? SPARGEL_F32 : computable(SPARGEL_F64)));
    c.pattern = new_model(n, n, 5 * n);
    for (int64_t k = 0; k < 5 * n; k++) {
      int64_t column = k / 5 + reach[k % 5];
      if (column >= 0 && column < n)
        add_entry(&c.pattern, k / 5, shuffled ? random_below(n) : column, 0);
    }
    c.width = PICK(2, 8, 11, 24);
    c.how.index_base = trial % 3 == 1;
    draw_placement(&c.B);
    draw_placement(&c.C);
    c.B.order = c.C.order = SPARGEL_COLUMN_MAJOR;
    draw_scalars(&c);
    if (trial % 3 == 2)
      make_batch(&c, 2, 1 + (int)random_below(3), SHARED_PATTERN);
    check_kernel(&c, on_cuda() && !shuffled ? "columns" : "rows");
  }
}

/* Pruned layers, with enough work to fill a large GPU. */
static void check_layer(spargel_type type, int64_t rows, int64_t cols, int trial,
                        const char *kernel) {
  product_case c = plain_case(uniform_types(type));
  c.pattern = even_pattern(sized_for_device(rows, rows / 10), cols, 1, 14);
  c.width = sized_for_device(trial % 2 ? 500 : 512, 40);
  c.how.index_base = trial % 2;
  if (trial == 1 && offers(SPARGEL_FEATURE_WIDE_INDICES))
    c.how.index_type = SPARGEL_I64;
  if (trial == 2)
    make_batch(&c, 2, 3, (pattern_sharing)random_below(3));
  draw_scalars(&c);
  check_kernel(&c, is_large_cuda_gpu() && !has_own_patterns(&c) ? kernel : any_row_kernel());
}

TEST(spmm_of_many_rows_with_a_short_b_is_right) {
  for (int trial = 0; trial < 3; trial++)
    check_layer(SPARGEL_F32, 2101, 150, trial, "strips");
}

TEST(spmm_of_few_long_rows_that_share_columns_is_right) {
  for (int trial = 0; trial < 3; trial++)
    check_layer(trial == 2 ? SPARGEL_F16 : SPARGEL_F32, 101, 3000, trial, "pieces_by_column");
}

TEST(spmm_in_shared_tiles_is_right) {
  for (int trial = 0; trial < product_trials(5); trial++) {
    static const int64_t widths[] = {128, 200, 512};
    product_case c = plain_case(trial % 5 == 4 ? random_types() : uniform_types(SPARGEL_F32));
    c.algorithm = trial % 7 == 6 ? SPARGEL_ALGORITHM_AUTO : SPARGEL_ALGORITHM_TILED;
    c.width = widths[trial % 3];
    int64_t rows = on_real_gpu() || trial == 0 ? PICK(256, 300, 321) : 70, cols = PICK(640, 701);
    c.pattern =
        even_pattern(rows, cols, 1, c.width > 200 && !on_real_gpu() ? 5 : (int)PICK(5, 15, 40));
    vary(&c, trial);
    /* It takes sorted rows. Those of a transpose or of several patterns are not known to be. */
    bool suits = c.algorithm == SPARGEL_ALGORITHM_TILED && trial % 5 != 4 &&
                 c.op_A == SPARGEL_OP_NONE && !has_own_patterns(&c);
    check_kernel(&c, !on_cuda() ? any_row_kernel()
                     : suits    ? "shared_tiles"
                                : "shared_tiles rows parts pieces_by_column");
  }
}

/* ---- Blocks ---- */

static void check_blocks(spargel_format format, product_types types, int trial) {
  static const int64_t blocks[] = {16, 32, 64, 48, 128};
  int64_t b = blocks[trial % COUNT(blocks)], most = sized_for_device(400, 130) / b + 1;
  product_case c = plain_case(types);
  c.how = (layout){format, .index_type = SPARGEL_I32, .block = b};
  c.algorithm = random_below(4) ? SPARGEL_ALGORITHM_TILED : SPARGEL_ALGORITHM_AUTO;
  c.flags = types.A == SPARGEL_F32 ? SPARGEL_ALLOW_TF32 : 0;
  c.width = on_real_gpu() || b < 64 ? PICK(8, 24, 100, 128, 264) : PICK(8, 24, 100);
  int64_t rows = b * (1 + random_below(most)), cols = b * (2 + random_below(most - 1));
  rows -= random_below(3) ? 0 : random_below(b);
  cols -= random_below(3) ? 0 : random_below(b);
  c.pattern = trial % 12 == 11 ? random_model(SPARGEL_I8, rows, cols, 2 * most)
                               : even_pattern(rows, cols, b, 60);
  vary(&c, trial);
  c.op_A = trial % 4 == 1 ? SPARGEL_OP_TRANSPOSE : c.op_A;
  if (trial % 3 == 2) { /* which the kernels take as they are */
    c.B.order = random_below(4) ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    c.C.order = random_below(4) ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
  }
  c.flags |= trial % 8 == 3 ? SPARGEL_DENSE_TIMES_SPARSE : 0;
  /* A copy cannot hold repeated entries, and an empty matrix needs no tensor cores. */
  const char *names = !has_tensor_cores() ? "rows parts pieces_by_column shared_tiles"
                      : trial % 12 == 11 || c.pattern.count == 0
                          ? "rows parts tensor_blocks tensor_blocks_sm90"
                          : tensor_kernel(&c, trial % 2 == 0 && trial % 3 != 2, cols % b == 0);
  check_kernel(&c, on_cuda() ? names : any_row_kernel());
}

static void check_narrow_blocks(spargel_format format, spargel_type type) {
  for (int trial = 0; trial < product_trials(6); trial++)
    check_blocks(format, into_either_width(type), trial);
}

static void check_both_block_formats(product_types types) {
  for (int trial = 0; trial < product_trials(6); trial++)
    check_blocks(trial / 2 % 2 ? SPARGEL_BLOCKED_ELL : SPARGEL_BSR, types, trial);
}

TEST(spmm_of_large_blocks_is_right_in_f16_bsr) {
  check_narrow_blocks(SPARGEL_BSR, SPARGEL_F16);
}

TEST(spmm_of_large_blocks_is_right_in_f16_blocked_ell) {
  check_narrow_blocks(SPARGEL_BLOCKED_ELL, SPARGEL_F16);
}

TEST(spmm_of_large_blocks_is_right_in_bf16_bsr) {
  check_narrow_blocks(SPARGEL_BSR, SPARGEL_BF16);
}

TEST(spmm_of_large_blocks_is_right_in_bf16_blocked_ell) {
  check_narrow_blocks(SPARGEL_BLOCKED_ELL, SPARGEL_BF16);
}

TEST(spmm_of_large_blocks_is_right_in_i8_into_i32) {
  NEEDS(SPARGEL_FEATURE_INTEGER_VALUES);
  check_both_block_formats(i8_into_i32);
}

TEST(spmm_of_large_blocks_is_right_in_i8_into_f32) {
  NEEDS(SPARGEL_FEATURE_INTEGER_VALUES);
  check_both_block_formats(i8_into_f32);
}

/* sm_90's kernel takes these only with B by columns. */
TEST(spmm_of_i8_blocks_of_64_is_right_in_either_order) {
  NEEDS(SPARGEL_FEATURE_INTEGER_VALUES);
  for (int trial = 0; trial < product_trials(4); trial++) {
    product_case c = plain_case(trial % 3 ? i8_into_i32 : i8_into_f32);
    int64_t block = trial % 5 == 4 ? 128 : 64;
    c.how = (layout){trial / 2 % 2 ? SPARGEL_BLOCKED_ELL : SPARGEL_BSR, 0, SPARGEL_I32, 0, block};
    c.pattern = even_pattern(2 * block, sized_for_device(7, 3) * block, block, 80);
    if (on_real_gpu() && trial % 8 == 3) /* enough rows for wide tiles */
      c.pattern = even_pattern(140 * block, 2 * block, block, 60);
    c.width = !on_real_gpu() ? 24 : trial % 8 == 3 ? 240 : PICK(5, 128, 144, 200);
    c.B.order = trial % 2 ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    c.C.order = random_below(2) ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    draw_scalars(&c);
    if (trial % 3 == 2)
      make_batch(&c, 2, 1 + (int)random_below(3), SHARED_PATTERN);
    check_kernel(&c, has_sm90_kernels() && trial % 2 ? "tensor_blocks_sm90"
                     : has_tensor_cores()            ? "tensor_blocks"
                                                     : any_row_kernel());
  }
}

/* CUDA turns such operands over in squares of 16 bytes a side. */
TEST(spmm_transposes_narrow_operands_with_long_sides) {
  for (int trial = 0; trial < product_trials(2); trial++) {
    product_case c =
        plain_case(trial % 3 == 2 && can_multiply_types(i8_into_i32) ? i8_into_i32
                                                                     : uniform_types(SPARGEL_F16));
    c.algorithm = SPARGEL_ALGORITHM_LANE_GROUP;
    c.pattern = random_model(SPARGEL_I8, PICK(128, 272), PICK(144, 400), 1500);
    c.width = PICK(128, 176);
    c.B.order = c.C.order = SPARGEL_COLUMN_MAJOR;
    draw_scalars(&c);
    if (trial % 2)
      make_batch(&c, 2, 2, SHARED_PATTERN);
    check_kernel(&c, "rows");
  }
}

TEST(spmm_of_large_blocks_is_right_in_tf32) {
  check_both_block_formats(uniform_types(SPARGEL_F32));
}

TEST(spmm_of_large_blocks_keeps_every_bit_unless_tf32_is_allowed) {
  for (int trial = 0; trial < product_trials(3); trial++) {
    spargel_type A = trial % 3 == 2 ? SPARGEL_F16 : SPARGEL_F32;
    product_case c = plain_case((product_types){A, SPARGEL_F32, SPARGEL_F32});
    c.how = (layout){trial % 2 ? SPARGEL_BLOCKED_ELL : SPARGEL_BSR, 0, SPARGEL_I32, 0, 32};
    c.algorithm = SPARGEL_ALGORITHM_TILED;
    c.values = ALL_BITS;
    c.pattern = even_pattern(96, 96, 32, 70);
    c.width = 64;
    check_kernel(&c, on_cuda() ? "shared_tiles rows" : "rows");
  }
}

/* ---- Private copies ---- */

/* Runs it again after an update, on new operands. */
static void check_copy(const product_case *c, const char *kernels) {
  live_product *p = begin_product(c);
  run_with_kernel(p, kernels);
  if (p->plan) {
    draw_values(&p->A, c->values);
    OK(spargel_plan_update_values(p->plan));
    replace_operand(p, &p->B);
    replace_operand(p, &p->C);
    run_and_judge(p);
  }
  end_product();
}

static product_types real_types(int trial) {
  return uniform_types(trial % 4 == 3 ? computable(SPARGEL_F64) : SPARGEL_F32);
}

/* Padding must not read as an entry, so the first row of B, at which it points, has a NaN. */
static void check_slices(product_case *c, int trial, const char *kernel) {
  c->algorithm = SPARGEL_ALGORITHM_PACKED;
  draw_scalars(c);
  if (trial % 3 == 1) {
    draw_placement(&c->B);
    draw_placement(&c->C);
    c->how.index_base = 1;
    c->how.index_type = computable(SPARGEL_I64);
  }
  if (trial % 6 == 2)
    c->how.format = SPARGEL_COO;
  if (trial % 6 == 5)
    make_batch(c, 2, 1, SHARED_PATTERN);
  live_product *p = begin_product(c);
  run_with_kernel(p, backend == SPARGEL_BACKEND_CPU ? "rows" : kernel);
  draw_values(&p->A, c->values);
  OK(spargel_plan_update_values(p->plan));
  set_value(&p->B, 0, NAN);
  reset_output(p);
  run_and_judge(p);
  end_product();
}

/* Rows come in runs of two to four that have most of their columns in common. */
TEST(spmm_bundles_rows_that_share_columns) {
  for (int trial = 0; trial < product_trials(6); trial++) {
    product_case c = plain_case(real_types(trial));
    int64_t run = 2 + trial % 3, cols = 400;
    int64_t rows = 200 * (device.processors ? device.processors : 16) + random_below(50);
    c.width = PICK(24, 29, 32);
    c.pattern = new_model(rows, cols, rows * 24);
    for (int64_t row = 0; row < rows; row++)
      for (int64_t k = 0; k < 24 && row % 97 != 5; k++)
        if (random_below(40))
          add_entry(&c.pattern, row, k * 16 + (row / run * (k + 3)) % 16, 0);
    check_slices(&c, trial, "bundles");
  }
}

/* B must not fit the device's cache, whose size is known here only for a large CUDA GPU. */
TEST(spmm_sweeps_scattered_columns) {
  for (int trial = 0; trial < product_trials(4) && trial < 4; trial++) {
    product_case c = plain_case(real_types(trial));
    int64_t scale = device.processors ? device.processors : backend == SPARGEL_BACKEND_CPU ? 1 : 16;
    int64_t rows = 400 * scale + random_below(50);
    int64_t band = (c.A.type == SPARGEL_F64 && !on_cuda() ? 60 : 120) * scale;
    c.width = 20 + trial % 3;
    c.pattern = new_model(rows, 16 * band, rows * 16);
    for (int64_t row = 0; row < rows; row++)
      for (int64_t k = 0; k < 16 && row % 97 != 5; k++)
        if (random_below(8))
          add_entry(&c.pattern, row, k * band + random_below(band), 0);
    check_slices(&c, trial, on_cuda() && !is_large_cuda_gpu() ? "sweeps rows" : "sweeps");
  }
}

/* B must be about twice the size of the cache that an H100's processors share. Its first row
 * has a NaN, which must not spread through the entries that a pass leaves out. */
TEST(spmm_takes_each_half_of_a_scattered_b_in_turn) {
  if (!has_sm90_kernels() || !is_large_cuda_gpu())
    SKIP("it is made for the cache of an H100");
  for (int trial = 0; trial < 2; trial++) {
    product_case c = plain_case(uniform_types(SPARGEL_F32));
    int64_t rows = 90000, length = 64, band = 22000;
    c.width = 8 - trial;
    c.how.index_base = trial;
    c.pattern = new_model(rows, length * band + trial, rows * length);
    for (int64_t k = 0; k < rows * length; k++)
      add_entry(&c.pattern, k / length, k % length * band + random_below(band) + trial, 0);
    draw_scalars(&c);
    live_product *p = begin_product(&c);
    set_value(&p->B, 0, NAN);
    run_with_kernel(p, "halves");
    end_product();
  }
}

static void check_dense_tiles(product_types types, int trial) {
  product_case c = plain_case(types);
  /* Tiles pay only if their rows fill the GPU, and larger tiles need more rows for that. */
  int64_t rows = sized_for_device(trial % 6 == 5 ? 8448 : 1056 << trial % 3, 64), cols = 128;
  rows += PICK(0, 0, 7, 44);
  cols += PICK(0, 0, 3, 24);
  c.algorithm = SPARGEL_ALGORITHM_PACKED;
  c.flags = SPARGEL_ALLOW_DENSE_TILES | (types.A == SPARGEL_F32 ? SPARGEL_ALLOW_TF32 : 0);
  c.width = on_real_gpu() ? PICK(100, 128, 128, 264) : PICK(24, 100, 128);
  /* Tiles must also be dense enough to beat CSR, and in TF32 they take four times as long. */
  int percent = types.A == SPARGEL_F32 && has_tensor_cores() ? 80 : (int)PICK(20, 25, 30);
  /* Repeated entries may have a sum that A's type cannot hold. */
  c.pattern = trial % 10 == 2 ? random_model(SPARGEL_I8, rows, cols, rows * cols / 4)
                              : even_pattern(rows, cols, 1, percent);
  c.values = trial % 10 == 2 ? ALL_BITS : c.values;
  vary(&c, trial);
  if (trial % 6 == 3) {
    c.flags |= SPARGEL_DENSE_TIMES_SPARSE;
    c.pattern = apply_op(&c.pattern, SPARGEL_OP_TRANSPOSE);
  }
  if (!has_tensor_cores() || trial % 10 == 2)
    check_copy(&c, on_cuda() ? "rows strips parts shared_tiles" : any_row_kernel());
  else if (is_large_cuda_gpu())
    check_copy(&c, tensor_kernel(&c, trial % 2 == 0, true));
  else
    check_copy(&c, "rows strips shared_tiles tensor_blocks tensor_blocks_sm90");
}

TEST(spmm_in_dense_tiles_is_right_in_f16) {
  for (int trial = 0; trial < product_trials(3); trial++)
    check_dense_tiles(into_either_width(SPARGEL_F16), trial);
}

TEST(spmm_in_dense_tiles_is_right_in_bf16) {
  for (int trial = 0; trial < product_trials(2); trial++)
    check_dense_tiles(into_either_width(SPARGEL_BF16), trial);
}

TEST(spmm_in_dense_tiles_is_right_in_i8) {
  NEEDS(SPARGEL_FEATURE_INTEGER_VALUES);
  for (int trial = 0; trial < product_trials(3); trial++)
    check_dense_tiles(trial % 3 == 1 ? i8_into_f32 : i8_into_i32, trial);
}

TEST(spmm_in_dense_tiles_is_right_in_f32) {
  for (int trial = 0; trial < product_trials(2); trial++)
    check_dense_tiles(uniform_types(SPARGEL_F32), trial);
}

static bool has_cublas(void) {
  return has_tensor_cores() && context->backend->spmm->open_dense(context);
}

/* Few rows leave tiles no way to fill the GPU, and f32 may use no tiles at all. */
TEST(spmm_of_full_tiles_is_right_as_one_dense_matrix) {
  static const spargel_type types[] = {SPARGEL_F16, SPARGEL_F32, SPARGEL_BF16};
  if (!is_large_cuda_gpu() || !has_cublas())
    SKIP("it needs cuBLAS on an A100 or an H100");
  for (int trial = 0; trial < product_trials(3); trial++) {
    product_case c = plain_case(into_either_width(types[trial % 3]));
    c.algorithm = SPARGEL_ALGORITHM_PACKED;
    c.flags = SPARGEL_ALLOW_DENSE_TILES;
    c.pattern = even_pattern(PICK(256, 250), PICK(2048, 2043), 1, 60);
    c.width = PICK(128, 121);
    c.B.order = random_below(2) ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    c.C.order = random_below(2) ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    draw_scalars(&c);
    if (trial % 2) {
      draw_placement(&c.B);
      draw_placement(&c.C);
      c.how.format = PICK(SPARGEL_CSC, SPARGEL_COO);
    }
    if (trial % 4 == 2)
      make_batch(&c, 2, 1 + (int)random_below(3), SHARED_PATTERN);
    c.flags |= trial % 5 == 4 ? SPARGEL_DENSE_TIMES_SPARSE : 0;
    if (trial % 5 == 4)
      c.pattern = apply_op(&c.pattern, SPARGEL_OP_TRANSPOSE);
    check_copy(&c, "dense");
  }
}

static product_case two_of_four_case(product_types types, const int64_t shape[3], bool full) {
  product_case c = plain_case(types);
  c.algorithm = SPARGEL_ALGORITHM_TWO_OF_FOUR;
  c.pattern = two_of_four_pattern(shape[0], shape[1], full);
  c.width = shape[2];
  return c;
}

static const char *two_of_four_kernel(const product_case *c, bool is_plain) {
  if (has_tensor_cores() && is_16_bits(c))
    return tensor_kernel(c, is_plain, true);
  return on_cuda() ? "rows parts pieces_by_column shared_tiles" : any_row_kernel();
}

static void check_two_of_four(product_types types, int trial) {
  static const int64_t shapes[][3] = {
      {256, 128, 64}, {5, 7, 3}, {33, 70, 17}, {64, 64, 136}, {300, 200, 130}};
  product_case c = two_of_four_case(types, shapes[trial % COUNT(shapes)], trial % 3 == 2);
  vary(&c, trial);
  if (trial % 4 == 2)
    c.B.order = c.C.order = SPARGEL_COLUMN_MAJOR;
  if (trial % 6 == 3)
    make_batch(&c, 3, 2, SHARED_PATTERN);
  check_copy(&c, two_of_four_kernel(&c, trial % 4 == 0));
}

TEST(spmm_of_two_of_four_is_right_in_f16) {
  for (int trial = 0; trial < product_trials(5); trial++)
    check_two_of_four(into_either_width(SPARGEL_F16), trial);
}

TEST(spmm_of_two_of_four_is_right_in_bf16) {
  for (int trial = 0; trial < product_trials(4); trial++)
    check_two_of_four(into_either_width(SPARGEL_BF16), trial);
}

TEST(spmm_of_two_of_four_is_right_in_f32) {
  for (int trial = 0; trial < product_trials(3); trial++)
    check_two_of_four(uniform_types(SPARGEL_F32), trial);
}

TEST(spmm_of_two_of_four_is_right_in_i8) {
  NEEDS(SPARGEL_FEATURE_INTEGER_VALUES);
  for (int trial = 0; trial < product_trials(3); trial++)
    check_two_of_four(trial % 3 == 1 ? i8_into_f32 : i8_into_i32, trial);
}

/* The pattern is 2:4 along both its rows and its columns. */
TEST(spmm_of_two_of_four_takes_dense_times_sparse) {
  for (int trial = 0; trial < product_trials(3); trial++) {
    product_case c = plain_case(into_either_width(narrow_types[trial % 2]));
    c.algorithm = SPARGEL_ALGORITHM_TWO_OF_FOUR;
    c.flags = SPARGEL_DENSE_TIMES_SPARSE;
    c.width = PICK(7, 64, 130);
    c.pattern = new_model(70, 90, 70 * 90);
    for (int64_t i = 0; i < 70; i++)
      for (int64_t j = 0; j < 90; j++)
        if ((i + j + i / 4 * (j / 4)) % 4 < 2 && random_below(8))
          add_entry(&c.pattern, i, j, 0);
    vary(&c, trial);
    check_copy(&c, two_of_four_kernel(&c, false));
  }
}

TEST(spmm_of_two_of_four_is_right_over_many_tiles) {
  if (!on_real_gpu())
    SKIP("it is too slow without a GPU");
  for (int trial = 0; trial < 3; trial++) {
    product_case c = two_of_four_case(uniform_types(narrow_types[trial % 2]),
                                      (int64_t[]){1024, 512, 1024}, trial == 0);
    c.B.order = trial == 2 ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    check_kernel(&c, two_of_four_kernel(&c, true));
  }
}

/* ---- The choice itself ---- */

/* A run chooses between the general kernel and the one for sm_90 by the alignment of its B. */
TEST(a_plan_names_the_kernel_of_its_latest_run) {
  for (int two_of_four = 0; two_of_four < 2; two_of_four++) {
    product_case c = two_of_four_case(uniform_types(SPARGEL_F16), (int64_t[]){64, 64, 64}, true);
    if (!two_of_four) {
      c.algorithm = SPARGEL_ALGORITHM_AUTO;
      c.how = (layout){SPARGEL_BSR, .index_type = SPARGEL_I32, .block = 32};
      c.pattern = even_pattern(64, 64, 32, 100);
    }
    const char *general = has_tensor_cores() ? tensor_kernel(&c, true, false) : "rows";
    live_product *p = begin_product(&c);
    OK(plan_product(p));
    assert_string_equal(info_of(p->plan).kernel, general);
    run_with_kernel(p, has_tensor_cores() ? tensor_kernel(&c, true, true) : "rows");
    p->B.form.aligned = false;
    place_operand(&p->B, c.values, false);
    reset_output(p);
    run_with_kernel(p, general);
    end_product();
  }
}

TEST(an_sddmm_plan_names_its_kernel_and_other_plans_name_none) {
  product_case c = typical_case(2);
  check_kernel(&c, "entries");
  c = typical_case(10);
  check_kernel(&c, has_tensor_cores() ? "tensor_blocks" : "entries");
  spargel_matrix **A = new_matrix();
  spargel_plan **plan = new_plan();
  OK(spargel_matrix_read(context, "gallery:poisson1d:3",
                         SIZED(spargel_read_options, .value_type = SPARGEL_F32), A));
  OK(spargel_spmv_plan(context, *A, NULL, plan));
  assert_string_equal(info_of(*plan).kernel, "");
}
