/* Writing Matrix Market. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

static const char *contents(const char *path) {
  char *text = host_memory(4096, 1);
  FILE *file = fopen(path, "rb");
  if (!file)
    return "";
  assert_true(fread(text, 1, 4096, file) > 0);
  fclose(file);
  return text;
}

/* Random bit patterns, with every NaN made quiet, after zeros, infinities and a payload. */
static void *awkward_values(spargel_type type, int64_t count) {
  static const double special[] = {
      -0.0, 0.0, INFINITY, -INFINITY, NAN, -NAN, __builtin_nan("0x40000000")};
  bool single = epsilon_of(type) > 1e-10;
  size_t width = single ? 4 : 8, bytes = (size_t)count * spargel_type_size(type);
  unsigned char *data = host_memory((int64_t)bytes, 1);
  for (size_t i = 0; i < bytes; i++)
    data[i] = (unsigned char)random_below(256);
  for (size_t i = 0; i < bytes / width; i++)
    if (single && (i < COUNT(special) || isnan(((float *)data)[i])))
      ((float *)data)[i] = (float)special[i % COUNT(special)];
    else if (!single && (i < COUNT(special) || isnan(((double *)data)[i])))
      ((double *)data)[i] = special[i % COUNT(special)];
  return data;
}

TEST(written_files_read_back_bit_for_bit) {
  enum { N = 3000 };
  for (int trial = 0; trial < 8; trial++) {
    spargel_type type = value_types[trial % 4];
    const char *path = temporary_path(trial < 4 ? "out.mtx" : "out.mtx.gz");
    spargel_read_options *as_type = SIZED(spargel_read_options, .value_type = type);
    size_t bytes = N * spargel_type_size(type);
    void *values = awkward_values(type, N), *again = host_memory((int64_t)bytes, 1);

    spargel_dense **dense = new_dense(), **dense_again = new_dense();
    OK(spargel_vector_create(context, type, N, values, dense));
    OK(spargel_dense_write(context, *dense, path));
    OK(spargel_dense_read(context, path, as_type, dense_again));
    OK(spargel_dense_download(context, *dense_again, again));
    assert_memory_equal(again, values, bytes);
    assert_int_equal(contents(path)[0], trial < 4 ? '%' : 0x1f);

    model A = new_model(N / 3 + 2, 50, N);
    for (int k = 0; k < N; k++)
      add_entry(&A, k / 3, k % 3 * 16 + k / 3 % 16, 0);
    spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_CSR, type, SPARGEL_I32, trial % 2}),
                   **read = new_matrix();
    OK(spargel_matrix_upload_values(context, matrix, values));
    OK(spargel_matrix_write(context, matrix, path));
    OK(spargel_matrix_read(context, path, as_type, read));
    OK(spargel_matrix_download(context, *read, NULL, NULL, NULL, memset(again, 0, bytes)));
    assert_memory_equal(again, values, bytes);
    model B = download_matrix(*read);
    assert_true(B.rows == A.rows && B.cols == A.cols);
    assert_memory_equal(B.row, A.row, N * sizeof *A.row);
    assert_memory_equal(B.column, A.column, N * sizeof *A.column);
    release_all();
  }
}

TEST(written_files_are_standard) {
  model A = new_model(2, 3, 3);
  add_entry(&A, 1, 2, 1);
  add_entry(&A, 0, 1, -0.25);
  add_entry(&A, 1, 2, 2);
  const char *path = temporary_path("out.mtx");
  OK(spargel_matrix_write(
      context, wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_F32, computable(SPARGEL_I64), 1}),
      path));
  assert_string_equal(contents(path),
                      "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 2 -0.25\n2 3 3\n");
  spargel_dense **dense = new_dense();
  OK(spargel_dense_create(context,
                          SIZED(spargel_dense_desc, .order = SPARGEL_ROW_MAJOR, .rows = 2,
                                .cols = 3, .values = (double[]){1, 2, 3, 4, 5, 6}),
                          dense));
  OK(spargel_dense_write(context, *dense, path));
  assert_string_equal(contents(path),
                      "%%MatrixMarket matrix array real general\n2 3\n1\n4\n2\n5\n3\n6\n");
}

static int files_in_directory(void) {
  DIR *directory = opendir(temporary_path(""));
  int count = 0;
  while (directory && readdir(directory))
    count++;
  if (directory)
    closedir(directory);
  return count - 2;
}

TEST(a_failed_write_leaves_the_old_file_and_nothing_else) {
  const char *path = temporary_path("out.mtx");
  spargel_dense *large = wrap_vector(SPARGEL_F64, random_values(SPARGEL_F64, 5000), 5000);
  OK(spargel_dense_write(context, wrap_vector(SPARGEL_F64, (number[]){1}, 1), path));
  const char *before = contents(path);
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max});
  spargel_status status = spargel_dense_write(context, large, path);
  setrlimit(RLIMIT_FSIZE, &limit);
  FAILS(status, SPARGEL_IO_ERROR, "out.mtx: File too large");
  assert_string_equal(contents(path), before);
  assert_int_equal(files_in_directory(), 1);
  FAILS(spargel_dense_write(context, large, temporary_path("absent/out.mtx")), SPARGEL_IO_ERROR,
        "No such file");
}

TEST(writing_follows_links_and_keeps_permissions) {
  const char *target = temporary_path("target.mtx"), *link = temporary_path("link.mtx");
  OK(spargel_dense_write(context, wrap_vector(SPARGEL_F64, (number[]){1}, 1), target));
  assert_true(chmod(target, 0600) == 0 && symlink(target, link) == 0);
  OK(spargel_dense_write(context, wrap_vector(SPARGEL_F64, (number[]){42}, 1), link));
  struct stat facts;
  assert_true(lstat(link, &facts) == 0 && S_ISLNK(facts.st_mode));
  assert_true(stat(target, &facts) == 0 && (facts.st_mode & 0777) == 0600);
  assert_non_null(strstr(contents(target), "42"));
}

TEST(floating_values_can_be_written_as_integers) {
  const char *path = temporary_path("out.mtx");
  spargel_write_options *whole = SIZED(spargel_write_options, .field = SPARGEL_FIELD_INTEGER);
  spargel_dense *x = wrap_vector(SPARGEL_F64, (number[]){-3, -0.0, 0x1p70}, 3);
  OK(spargel_write(context, NULL, x, path, whole));
  FAILS(spargel_write(context, NULL, wrap_vector(SPARGEL_F64, (number[]){1, 0.5}, 2), path, whole),
        SPARGEL_TYPE_MISMATCH, "cannot be integer, because of the value in row 1");
  FAILS(spargel_write(context, NULL, NULL, path, NULL), SPARGEL_INVALID_ARGUMENT, "exactly one");
  assert_string_equal(contents(path), "%%MatrixMarket matrix array integer general\n3 1\n-3\n0\n"
                                      "1180591620717411303424\n");
  spargel_dense **again = new_dense();
  OK(spargel_dense_read(context, path, NULL, again));
  assert_true(download_dense(*again)[2] == 0x1p70);
}

TEST(a_file_has_no_name_until_it_is_committed) {
  const char *path = temporary_path("own.txt");
  for (int commits = 0; commits < 2; commits++) {
    spargel_file *file;
    OK(spargel_file_create(context, path, &file));
    OK(spargel_file_append(file, "text", 4));
    assert_int_equal(files_in_directory(), 0);
    if (commits) {
      OK(spargel_file_commit(file));
      FAILS(spargel_file_append(file, "more", 4), SPARGEL_INVALID_ARGUMENT, "already committed");
    }
    spargel_file_destroy(file);
    assert_int_equal(files_in_directory(), commits);
  }
  assert_string_equal(contents(path), "text");
}

typedef struct {
  int calls_left;
  double done;
} countdown;

static int cancel_at_zero(void *data, const char *task, double done) {
  countdown *count = data;
  count->done = done;
  return (strcmp(task, "reading") == 0 || strcmp(task, "writing") == 0) && count->calls_left-- == 0;
}

/* Cancels at each checkpoint in turn, until the call gets through. */
static int count_cancellations(spargel_dense *large, const char *path, bool writes) {
  const char *before = contents(path);
  for (int calls = 0;; calls++) {
    countdown count = {calls};
    spargel_dense **read = new_dense();
    OK(spargel_context_set_monitor(context, cancel_at_zero, &count, 0));
    spargel_status status = writes ? spargel_dense_write(context, large, path)
                                   : spargel_dense_read(context, path, NULL, read);
    OK(spargel_context_set_monitor(context, NULL, NULL, 0));
    if (status == SPARGEL_OK) {
      assert_true(count.done == 1);
      return calls;
    }
    FAILS(status, SPARGEL_CANCELLED,
          writes ? "cancelled while writing" : "cancelled while reading");
    assert_null(*read);
    assert_memory_equal(contents(path), before, 40);
    assert_int_equal(files_in_directory(), 1);
  }
}

TEST(a_cancelled_write_or_read_loses_nothing) {
  static const char *const names[] = {"out.mtx", "out.mtx.gz", "out.mtx.zst"};
  spargel_dense *large = wrap_vector(SPARGEL_F64, random_values(SPARGEL_F64, 9000), 9000);
  for (int i = 0; i < COUNT(names); i++) {
    const char *path = temporary_path(names[i]);
    OK(spargel_dense_write(context, wrap_vector(SPARGEL_F64, (number[]){1}, 1), path));
    assert_true(count_cancellations(large, path, true) >= 2);
    assert_true(count_cancellations(large, path, false) >= 2);
    assert_int_equal(unlink(path), 0);
  }
}
