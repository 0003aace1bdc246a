/* Reading Matrix Market as people write it, and generated problems. */
#include <locale.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include "harness.h"

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"
#define ARRAY "%%MatrixMarket matrix array real general\n"

static const char *file_of_bytes(const void *bytes, size_t count, const char *mode) {
  const char *path = temporary_path("input.mtx");
  gzFile file = gzopen(path, mode);
  assert_int_equal(gzwrite(file, bytes, (unsigned)count), count);
  assert_int_equal(gzclose(file), Z_OK);
  return path;
}

static const char *file_of(const char *text) {
  return file_of_bytes(text, strlen(text), "wbT");
}

/* Reads the file both as a sparse and as a dense object. `expected` is row-major. */
static void assert_reads_as(const char *path, int64_t rows, int64_t cols, const number *expected) {
  spargel_matrix **matrix = new_matrix();
  spargel_dense **dense = new_dense();
  OK(spargel_matrix_read(context, path, NULL, matrix));
  OK(spargel_dense_read(context, path, NULL, dense));
  model A = download_matrix(*matrix);
  assert_true(A.rows == rows && A.cols == cols);
  const number *sparse = dense_form(&A), *by_columns = download_dense(*dense);
  for (int64_t k = 0; k < rows * cols; k++)
    if (sparse[k] != expected[k] || by_columns[k % cols * rows + k / cols] != expected[k])
      fail_msg("element %" PRId64 " is %g, not %g", k, creal(sparse[k]), creal(expected[k]));
}

static const number sample[] = {1.5, 0, -2, 0, 300, 0};
static const char clean_sample[] = GENERAL "2 3 3\n1 1 1.5\n1 3 -2\n2 2 300\n";

TEST(untidy_files_read_like_clean_ones) {
  static const char *const texts[] = {
      clean_sample,
      "%%MatrixMarket matrix coordinate real general\r\n2 3 3\r\n1 1 1.5\r\n1 3 -2\r\n2 2 "
      "300\r\n\x1a",
      "%%MatrixMarket matrix coordinate real general\r2 3 3\r1 1 1.5\r1 3 -2\r2 2 300",
      "\xef\xbb\xbf%%MATRIXMARKET Matrix COORDINATE Real General\n2 3 3\n2 2 300\n1 3 -2\n1 1 "
      "1.5\n",
      "\n% Matrix Market file\n  %% MatrixMarket\tmatrix coordinate double  \n%c\n\n 2\t3\t3 % "
      "sizes\n\n"
      "1 1 1.5\n% between\n# too\n\t1   3 -2 % after\n\n2 2 300\n\n%end\n",
      "%MatrixMarket matrix coordinate integer\n2 3 4\n1 1 1\n1 1 .5\n1 3 -2\n2 2 +300.\n",
      "%%MatrixMarket matrix coordinate real general,,\n2,3,3\n1,1,1.5\n1, 3, -2\n,,\n2,2,300,\n",
      "\"%%MatrixMarket matrix coordinate real "
      "general\";;\n2;3;3\n\"1\";\"1\";\"1.5\"\n1;3;-2\n2;2;300\n",
      GENERAL "2.0 3.0 3e0\n1.000000e+00 1.0 1.5\n01\xc2\xa0+3 \xe2\x88\x92"
              "2\n2 2 3E2\n",
      "# " GENERAL "2 3 3%sizes\n1 1 1.5% first\n1 3 -2.# second\n2 2 0.3E 03\n",
      "%%MatrixMarkt matrix coordinate real general\n2 3 3\n1 1 1.5\n1 3 -2\n2 2 300\n",
      "%% A matrix, real symmetric\n%%Matrix_Market matrix array real\n2 "
      "3\n1.5\n0\n0\n300\n-2\n0\n",
      ARRAY "2 3\n1.5\n0\n0\n300\n-2\n0\n",
  };
  for (int i = 0; i < COUNT(texts); i++) {
    assert_reads_as(file_of(texts[i]), 2, 3, sample);
    assert_reads_as(file_of_bytes(texts[i], strlen(texts[i]), "wb"), 2, 3, sample);
  }
  for (int big_endian = 0; big_endian < 2; big_endian++) {
    unsigned char utf16[2 * sizeof clean_sample] = {big_endian ? 0xfe : 0xff,
                                                    big_endian ? 0xff : 0xfe};
    for (size_t i = 0; clean_sample[i]; i++)
      utf16[2 + 2 * i + big_endian] = clean_sample[i];
    assert_reads_as(file_of_bytes(utf16, sizeof utf16, "wbT"), 2, 3, sample);
  }
}

TEST(every_field_and_symmetry_reads) {
  static const struct {
    const char *text;
    number expected[4];
  } cases[] = {
      {"coordinate pattern general\n2 2 2\n1 2\n2 2\n", {0, 1, 0, 1}},
      {"coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", {0, 1, 1, 1}},
      {"coordinate real symmetric\n2 2 2\n1 2 7\n1 1 3\n", {3, 7, 7, 0}},
      {"coordinate integer skew-symmetric\n2 2 1\n2 1 7\n", {0, -7, 7, 0}},
      {"coordinate real Skew Symmetric\n2 2 2\n1 2 7\n2 2 0\n", {0, 7, -7, 0}},
      {"coordinate complex general\n2 2 2\n1 2 1 -2\n2 1 ( 3.0, 4.0 )\n",
       {0, 1 - 2 * I, 3 + 4 * I, 0}},
      {"coordinate complex general\n2 2 2\n1 2 (1,2)\n2 1 (3.5,4)\n",
       {0, 1 + 2 * I, 3.5 + 4 * I, 0}},
      {"coordinate complex symmetric\n2 2 1\n2 1 (1.0,2.0)\n", {0, 1 + 2 * I, 1 + 2 * I, 0}},
      {"coordinate complex hermitian\n2 2 2\n2 1 1 2\n2 2 5 0\n", {0, 1 - 2 * I, 1 + 2 * I, 5}},
      {"coordinate complex skew-symmetric\n2 2 1\n2 1 1 2\n", {0, -1 - 2 * I, 1 + 2 * I, 0}},
      {"coordinate real general\n2 2 0\n", {0, 0, 0, 0}},
      {"array real symmetric\n2 2\n1\n2\n3\n", {1, 2, 2, 3}},
      {"array integer skew-symmetric\n2 2\n4\n", {0, -4, 4, 0}},
      {"array complex hermitian\n2 2\n1 0\n2 3\n4 0\n", {1, 2 - 3 * I, 2 + 3 * I, 4}},
  };
  for (int i = 0; i < COUNT(cases); i++) {
    char text[256];
    snprintf(text, sizeof text, "%%%%MatrixMarket matrix %s", cases[i].text);
    assert_reads_as(file_of(text), 2, 2, cases[i].expected);
  }
  assert_reads_as(file_of("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 2 5\n3 1 6\n"),
                  3, 3, (number[]){0, 5, 6, 5, 0, 0, 6, 0, 0});
  assert_reads_as(file_of("%%MatrixMarket vector coordinate real general\n3 1\n2 5\n"), 3, 1,
                  (number[]){0, 5, 0});
}

static const number *read_list(const char *text, int64_t length) {
  spargel_dense **list = new_dense();
  spargel_dense_desc desc = {.size = sizeof desc};
  OK(spargel_dense_read(context, file_of(text), NULL, list));
  OK(spargel_dense_describe(*list, &desc));
  assert_true(desc.rows == length && desc.cols == 1);
  return download_dense(*list);
}

TEST(numbers_read_in_every_c_and_fortran_spelling) {
  static const struct {
    const char *text;
    double value;
  } spellings[] = {{"1.5D+02", 150},
                   {"-.25d-1", -0.025},
                   {"1.5Q0", 1.5},
                   {"2D3", 2000},
                   {"0.5+100", 0.5e100},
                   {"0.5-100", 5e-101},
                   {"1.25+2", 125},
                   {"0.15E 01", 1.5},
                   {"0.15D 02", 15},
                   {"1.#INF", INFINITY},
                   {"-1.#INF00e+000", -INFINITY},
                   {"0x1.8p1", 3},
                   {"+7.", 7},
                   {"1.5f", 1.5},
                   {"2.5e1L", 25},
                   {"1.5_dp", 1.5},
                   {"1.5e2_8", 150},
                   {"-Infinity", -INFINITY},
                   {"1e-400", 0},
                   {"4.9e-324", 4.9e-324},
                   {"0.1", 0.1}};
  for (int i = 0; i < COUNT(spellings); i++)
    if (read_list(spellings[i].text, 1)[0] != spellings[i].value)
      fail_msg("%s was misread", spellings[i].text);
  const number *nans = read_list("NaN -1.#IND00 1.#QNAN", 3);
  assert_true(isnan(creal(nans[0])) && isnan(creal(nans[1])) && isnan(creal(nans[2])));
}

TEST(a_plain_list_is_a_vector) {
  static const char *const lists[] = {"1\n2.5\n-3\n", "# b\n1 2.5\n-3", "[1, 2.5, -3]",
                                      "1,2.5,-3\r\n", "1;2.5;-3",       (ARRAY "3 1\n1 2.5 -3\n")};
  for (int i = 0; i < COUNT(lists); i++) {
    const number *values = read_list(lists[i], 3);
    assert_true(values[0] == 1 && values[1] == 2.5 && values[2] == -3);
  }
  assert_true(read_list("1.5,2", 2)[1] == 2);
  static const char *const wrong[] = {
      ",5\n,25\n", "1 ,5\n",    "50%\n",   "1.#J\n", "#N/A\n1\n", "1;#DIV/0!\n", "1,5\n2,5\n",
      "1,234.5\n", "1.234,5\n", "1_000\n", "1-2\n",  "(5)\n",     "b\n1\n"};
  for (int i = 0; i < COUNT(wrong); i++)
    FAILS(spargel_dense_read(context, file_of(wrong[i]), NULL, new_dense()), SPARGEL_BAD_FILE,
          "line 1");
}

static spargel_status read_expecting(const char *text, int64_t length, spargel_dense **dense) {
  return spargel_dense_read(context, file_of(text),
                            SIZED(spargel_read_options, .list_length = length), dense);
}

TEST(a_list_of_the_expected_length_may_break_anywhere) {
  static const char *const lists[] = {"1 2 3\n4 5 6\n", "1\n2 3\n4 5 6\n",
                                      "[[1, 2], [3, 4], [5, 6]]"};
  for (int i = 0; i < COUNT(lists); i++) {
    spargel_dense **list = new_dense();
    OK(read_expecting(lists[i], 6, list));
    for (int k = 0; k < 6; k++)
      assert_true(download_dense(*list)[k] == k + 1);
  }
  spargel_dense **table = new_dense();
  OK(read_expecting(lists[0], 2, table));
  assert_true(download_dense(*table)[1] == 4);
  FAILS(read_expecting(lists[1], 5, new_dense()), SPARGEL_BAD_FILE, "line 2: this row has 2");
  FAILS(read_expecting(lists[0], -1, new_dense()), SPARGEL_INVALID_ARGUMENT, "list_length");
}

TEST(integer_types_never_wrap_or_saturate_in_a_file) {
  spargel_read_options *bytes = SIZED(spargel_read_options, .value_type = SPARGEL_I8);
  FAILS(spargel_matrix_read(context, file_of(GENERAL "2 2 3\n2 1 100\n1 1 100\n2 1 28\n"), bytes,
                            new_matrix()),
        SPARGEL_OVERFLOW, "the entries at (2, 1) add up to more than 127");
  FAILS(spargel_matrix_read(context,
                            file_of("%%MatrixMarket matrix array integer skew\n2 2\n-128\n"), bytes,
                            new_matrix()),
        SPARGEL_BAD_FILE, "line 3: the negative of -128");
  if (!offers(SPARGEL_FEATURE_INTEGER_VALUES))
    return;
  spargel_matrix **A = new_matrix();
  OK(spargel_matrix_read(context, file_of(GENERAL "2 2 3\n2 1 100\n1 1 100\n2 1 27\n"), bytes, A));
  assert_true(download_matrix(*A).value[1] == 127);
}

/* Node.js and service managers give a child sockets for its standard streams. */
TEST(open_descriptors_are_used_as_they_are) {
  int ends[2];
  char paths[2][32];
  assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  for (int i = 0; i < 2; i++)
    snprintf(paths[i], sizeof paths[i], "/dev/fd/%d", ends[i]);
  OK(spargel_dense_write(context, wrap_vector(SPARGEL_F64, sample, 6), paths[0]));
  assert_int_equal(close(ends[0]), 0);
  spargel_dense **read = new_dense();
  OK(spargel_dense_read(context, paths[1], NULL, read));
  assert_int_equal(close(ends[1]), 0);
  assert_true(download_dense(*read)[4] == 300);
}

TEST(files_ignore_the_locale) {
  if (!setlocale(LC_ALL, "de_DE.UTF-8"))
    SKIP("the de_DE.UTF-8 locale is not installed");
  assert_reads_as(file_of(clean_sample), 2, 3, sample);
  OK(spargel_dense_write(context, wrap_vector(SPARGEL_F64, sample, 6), temporary_path("x.mtx")));
  assert_string_equal(localeconv()->decimal_point, ",");
  setlocale(LC_ALL, "C");
  assert_reads_as(temporary_path("x.mtx"), 6, 1, sample);
}

TEST(faults_are_reported_with_file_line_and_cause) {
  static const char *const cases[][2] = {
      {"", "input.mtx, line 1: the file is empty"},
      {"2 2 1\n1 1 1\n", "input.mtx, line 1: expected a banner"},
      {"\x89HDF\r\n", "line 1: this is not Matrix Market text; it seems to be an HDF5"},
      {"PK\x03\x04rest", "input.mtx: the archive is truncated or damaged"},
      {"%%MatrixMarket matrix coordinate quaternion general\n",
       "line 1: the banner has the unknown word \"quaternion\""},
      {"%%MatrixMarket matrix array pattern general\n1 1\n", "line 1: the banner says both"},
      {"%%MatrixMarket matrix coordinate real complex\n",
       "line 1: the banner's \"complex\" contradicts"},
      {GENERAL "% only a comment\n", "line 2: the file is truncated"},
      {GENERAL "2 2\n1 1 1\n", "line 2: expected the size line"},
      {GENERAL "2 -2 0\n", "line 2: the number of columns is -2"},
      {GENERAL "2 2 3\n1 1 1\n\n2 2 1\n", "line 5: the file is truncated: it ends after 2 of 3"},
      {GENERAL "2 2 2\n1 1 1\n2 2", "line 4: the value is missing"},
      {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more than the 1 entries"},
      {GENERAL "2 2 1\n%\n3 1 1\n", "line 4: row index 3 is out of the range 1 to 2"},
      {GENERAL "2 2 1\n1 0 1\n",
       "line 3: column index 0 is out of the range 1 to 2; Matrix Market counts from 1"},
      {GENERAL "2 2 1\n1.5 1 1\n", "line 3: the row index is 1.5, which is not a whole number"},
      {GENERAL "2 2 1\n99999999999999999999 1 1\n",
       "line 3: the row index is 99999999999999999999, which is too large"},
      {GENERAL "2 2 1\r\n1 1 1,5\r\n", "line 3: \"1,5\" looks like a number with a decimal comma"},
      {"%%MatrixMarket matrix coordinate complex general\n2 2 1\n1 1 1,5\n",
       "line 3: \"1,5\" looks like"},
      {GENERAL "2 2 1\n1 1 1.5.2\n", "line 3: \"1.5.2\" is not a number"},
      {GENERAL "2 2 1\n1 1 1e999\n", "line 3: 1e999 is too large"},
      {GENERAL "2 2 1\n1 1 1 2\n", "line 3: \"2\" is one field too many"},
      {ARRAY "2 2\n1 2\n3 4\n",
       "line 3: \"2\" is one field too many: an array has one value a line"},
      {"%%MatrixMarket matrix coordinate real symmetric\n2 3 0\n",
       "line 2: a 2 x 3 matrix cannot have the symmetry"},
      {"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n",
       "line 1: the banner promises one triangle"},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n1 1 1\n",
       "line 3: a skew-symmetric matrix"},
      {GENERAL "5 5 1000000000000\n1 1 1\n",
       "line 2: the size line states 1000000000000 entries, more than the file"},
      {ARRAY "4000000000 4000000000\n1\n", "line 2: no file can hold"},
  };
  for (int i = 0; i < COUNT(cases); i++)
    FAILS(spargel_matrix_read(context, file_of(cases[i][0]), NULL, new_matrix()), SPARGEL_BAD_FILE,
          cases[i][1]);
  FAILS(spargel_matrix_read(context, file_of(GENERAL "1000000000000 5 1\n1 1 1\n"), NULL,
                            new_matrix()),
        SPARGEL_OUT_OF_MEMORY, "line 2: a 1000000000000 x 5 matrix");
  FAILS(spargel_matrix_read(context, temporary_path("absent"), NULL, new_matrix()),
        SPARGEL_IO_ERROR, "absent: No such file");
  FAILS(spargel_matrix_read(context, temporary_path(""), NULL, new_matrix()), SPARGEL_IO_ERROR,
        "directory");
  FAILS(spargel_matrix_read(context, "/dev/zero", NULL, new_matrix()), SPARGEL_BAD_FILE,
        "binary data");
  const char *cut = file_of_bytes(clean_sample, strlen(clean_sample), "wb");
  assert_int_equal(truncate(cut, 40), 0);
  FAILS(spargel_matrix_read(context, cut, NULL, new_matrix()), SPARGEL_BAD_FILE,
        "gzip data is truncated");
}

TEST(reading_honours_the_types_asked_for) {
  spargel_read_options *single =
      SIZED(spargel_read_options, .value_type = SPARGEL_F32, .index_type = computable(SPARGEL_I64));
  spargel_matrix **A = new_matrix(), **wide = new_matrix();
  OK(spargel_matrix_read(context, file_of(clean_sample), single, A));
  assert_true(describe(*A).value_type == SPARGEL_F32 &&
              describe(*A).index_type == single->index_type);
  assert_true(download_matrix(*A).value[2] == 300);
  FAILS(spargel_matrix_read(context, file_of(GENERAL "1 1 1\n1 1 1e60\n"), single, new_matrix()),
        SPARGEL_BAD_FILE, "line 3: 1e60 does not fit the type f32");
  FAILS(spargel_matrix_read(context,
                            file_of("%%MatrixMarket matrix array complex general\n1 1\n1 2\n"),
                            single, new_matrix()),
        SPARGEL_TYPE_MISMATCH, "complex");
  spargel_status status =
      spargel_matrix_read(context, file_of(GENERAL "1 5000000000 1\n1 4999999999 2\n"), NULL, wide);
  if (!offers(SPARGEL_FEATURE_WIDE_INDICES)) {
    FAILS(status, SPARGEL_UNSUPPORTED, "64-bit indices");
    return;
  }
  OK(status);
  assert_int_equal(download_matrix(*wide).column[0], 4999999998);
}

TEST(a_file_can_be_read_as_whatever_it_holds) {
  static const char *const texts[] = {
      GENERAL "2 1 1\n2 1 7\n", "%%MatrixMarket matrix array real general\n2 1\n0\n7\n", "0 7\n"};
  for (int i = 0; i < COUNT(texts); i++) {
    spargel_matrix **matrix = new_matrix();
    spargel_dense **dense = new_dense();
    OK(spargel_read(context, file_of(texts[i]), NULL, matrix, dense));
    assert_true(i == 0 ? !*dense && download_matrix(*matrix).value[0] == 7
                       : !*matrix && download_dense(*dense)[1] == 7);
  }
}

TEST(a_file_of_many_blocks_keeps_its_order_and_line_numbers) {
  enum { ENTRIES = 60000 };
  char *text = host_memory(ENTRIES, 40),
       *end = text + sprintf(text, "%s%d 1 %d\n", GENERAL, ENTRIES, ENTRIES);
  for (int k = 1; k <= ENTRIES; k++)
    end += sprintf(end, k % 10 ? "%d 1 %d\r\n" : "%d 1 %d\r\n%% note\r\n", k, k);
  spargel_matrix **A = new_matrix();
  OK(spargel_matrix_read(context, file_of(text), NULL, A));
  model read = download_matrix(*A);
  assert_int_equal(read.count, ENTRIES);
  for (int k = 0; k < ENTRIES; k++)
    assert_true(read.row[k] == k && read.value[k] == k + 1);
  strstr(text, "\n59001 1")[1] = 'y';
  strstr(text, "\n50001 1")[1] = 'x';
  FAILS(spargel_matrix_read(context, file_of(text), NULL, new_matrix()), SPARGEL_BAD_FILE,
        "line 55003: \"x0001\"");
}

TEST(damaged_files_never_crash_the_reader) {
  static const char alphabet[] = "0123456789 \n\r,.-+eD%#()_\xe2\x88\x92";
  int accepted = 0;
  for (int trial = 0; trial < 400; trial++) {
    char text[sizeof clean_sample];
    memcpy(text, clean_sample, sizeof text);
    for (int change = 0; change <= trial % 3; change++) {
      int64_t place = (int64_t)sizeof text - 2 - random_below(trial % 2 ? 30 : 70);
      text[place] = alphabet[random_below(sizeof alphabet)];
    }
    spargel_status status = spargel_matrix_read(
        context, file_of_bytes(text, sizeof text - 1, "wbT"), NULL, new_matrix());
    accepted += status == SPARGEL_OK;
    if (status != SPARGEL_OK)
      FAILS(status, SPARGEL_BAD_FILE, "input.mtx, line ");
  }
  assert_in_range(accepted, 1, 399);
}

TEST(the_gallery_makes_its_stencils) {
  static const struct {
    const char *name;
    int64_t rows;
    int reach; /* the most axes along which a neighbour lies apart */
    double centre, behind;
  } problems[] = {{"gallery:poisson1d:3", 3, 1, 2, -1},
                  {"gallery:poisson2d:3", 9, 1, 4, -1},
                  {"gallery:poisson3d:3", 27, 1, 6, -1},
                  {"gallery:stencil27:3", 27, 3, 26, -1},
                  {"gallery:convection2d:3", 9, 1, 4.5, -1.25},
                  {"gallery:convection3d:3", 27, 1, 6.75, -1.25},
                  {"gallery:identity:3", 3, 0, 1, 0}};
  for (int p = 0; p < COUNT(problems); p++) {
    int64_t n = problems[p].rows;
    number *expected = host_memory(n * n, sizeof *expected);
    for (int k = 0; k < n * n; k++) {
      int i = k / (int)n, j = k % (int)n, apart = 0;
      for (int stride = 1; stride < 27; stride *= 3)
        apart += (int[]){0, 1, 9}[abs(i / stride % 3 - j / stride % 3)];
      expected[k] = i == j                      ? problems[p].centre
                    : apart > problems[p].reach ? 0
                    : j < i                     ? problems[p].behind
                                                : -1;
    }
    assert_reads_as(problems[p].name, n, n, expected);
  }
  assert_reads_as("gallery:ones:2", 2, 1, (number[]){1, 1});
  FAILS(spargel_matrix_read(context, "gallery:poisson:3", NULL, new_matrix()),
        SPARGEL_INVALID_ARGUMENT, "poisson2d");
  FAILS(spargel_matrix_read(context, "gallery:poisson2d:0", NULL, new_matrix()),
        SPARGEL_INVALID_ARGUMENT, "from 1 up");
  FAILS(spargel_matrix_read(context, "gallery:poisson3d:100000", NULL, new_matrix()),
        SPARGEL_OUT_OF_MEMORY, "GB");
}
