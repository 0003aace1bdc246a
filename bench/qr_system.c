#include <math.h>

#include "qr_system.h"

enum { NAME_BYTES = 256 };
static const int64_t FILE_TAG = 0x317271; /* "qr1" */

void write_qr_system(const qr_system *s, const char *path) {
  const host_matrix *A = &s->A;
  char name[NAME_BYTES] = {0};
  snprintf(name, sizeof name, "%s", A->name);
  FILE *file = fopen(path, "wb");
  if (!file)
    die("cannot write %s", path);
  fwrite((int64_t[]){FILE_TAG, A->rows, A->cols, A->entries}, sizeof(int64_t), 4, file);
  fwrite(name, 1, sizeof name, file);
  fwrite(A->offsets, sizeof *A->offsets, (size_t)A->rows + 1, file);
  fwrite(A->columns, sizeof *A->columns, (size_t)A->entries, file);
  fwrite(A->values, sizeof *A->values, (size_t)A->entries, file);
  fwrite(s->b, sizeof *s->b, (size_t)A->rows, file);
  if (ferror(file) || fclose(file) != 0)
    die("cannot write %s", path);
}

static void *read_array(FILE *file, const char *path, int64_t count, size_t size) {
  void *array = count >= 0 ? allocate(count, size) : NULL;
  if (!array || fread(array, size, (size_t)count, file) != (size_t)count)
    die("%s is not a whole file from spargel-bench qr-dump", path);
  return array;
}

qr_system read_qr_system(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    die("cannot read %s", path);
  int64_t *head = read_array(file, path, 4, sizeof *head);
  if (head[0] != FILE_TAG)
    die("%s is not from spargel-bench qr-dump", path);
  qr_system s = {{read_array(file, path, NAME_BYTES, 1), head[1], head[2], head[3]}};
  s.A.offsets = read_array(file, path, s.A.rows + 1, sizeof *s.A.offsets);
  s.A.columns = read_array(file, path, s.A.entries, sizeof *s.A.columns);
  s.A.values = read_array(file, path, s.A.entries, sizeof *s.A.values);
  s.b = read_array(file, path, s.A.rows, sizeof *s.b);
  free(head);
  fclose(file);
  return s;
}

static double norm(const double *values, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++)
    sum += values[i] * values[i];
  return sqrt(sum);
}

static double longest_row_or_column(const host_matrix *A) {
  double *squares = allocate(A->cols, sizeof *squares), longest = 0;
  for (int64_t k = 0; k < A->entries; k++)
    squares[A->columns[k]] += A->values[k] * A->values[k];
  for (int64_t column = 0; column < A->cols; column++)
    longest = fmax(longest, sqrt(squares[column]));
  for (int64_t row = 0; row < A->rows; row++)
    longest =
        fmax(longest, norm(A->values + A->offsets[row], A->offsets[row + 1] - A->offsets[row]));
  free(squares);
  return longest;
}

double qr_error(const qr_system *s, const double *x, int64_t rank) {
  const host_matrix *A = &s->A;
  double *r = allocate(A->rows, sizeof *r), *normal = allocate(A->cols, sizeof *normal);
  for (int64_t row = 0; row < A->rows; row++) {
    long double rest = s->b[row]; /* so that the check adds little rounding of its own */
    for (int32_t k = A->offsets[row]; k < A->offsets[row + 1]; k++)
      rest -= (long double)A->values[k] * x[A->columns[k]];
    r[row] = (double)rest;
    for (int32_t k = A->offsets[row]; k < A->offsets[row + 1]; k++)
      normal[A->columns[k]] += A->values[k] * r[row];
  }
  double a_norm = longest_row_or_column(A), b_norm = norm(s->b, A->rows);
  double error = rank == A->rows ? norm(r, A->rows) / (a_norm * norm(x, A->cols) + b_norm)
                                 : norm(normal, A->cols) / (a_norm * b_norm);
  free(r);
  free(normal);
  return error;
}

int parse_qr_repeats(const char *word) {
  char *end;
  long count = strtol(word, &end, 10);
  if (*end || count < 1 || count > MOST_QR_REPEATS)
    die("keep --repeats from 1 to %d", MOST_QR_REPEATS);
  return (int)count;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *samples, int count) {
  qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
  return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}
