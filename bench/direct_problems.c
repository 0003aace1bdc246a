#include "direct_problems.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#include "qr_system.h"

const char *const direct_suite[] = {
    "poisson2d:1000", "poisson3d:40",   "poisson3d:60",  "poisson3d:100",   "elasticity3d:40",
    "cloud3d:60",     "helmholtz3d:60", "control2d:500", "convection3d:60", NULL};

static const double SECONDS_FOR_TRIALS = 1;

const char *locate_system(const bench *run, const char *name, char path[PATH_BYTES]) {
  const char *colon = strchr(name, ':');
  if (!colon || colon - name < 2 || colon[-1] != 'd' || strpbrk(name, "./"))
    return locate_matrix(name, path);
  double side = strtod(colon + 1, NULL) * pow(run->scale, 1.0 / (colon[-2] - '0'));
  snprintf(path, PATH_BYTES, "gallery:%.*s:%.0f", (int)(colon - name), name, fmax(side, 2));
  return path;
}

static spargel_type type_for(const spargel_matrix *A, spargel_type asked) {
  if (describe_matrix(A).value_type == SPARGEL_F64)
    return asked;
  return is_single(asked) ? SPARGEL_CF32 : SPARGEL_CF64;
}

static spargel_matrix_desc widened_copy(spargel_context *host, const spargel_matrix *A) {
  spargel_matrix *wide =
      converted(&(bench){host}, A, (spargel_convert_options){.value_type = SPARGEL_CF64});
  spargel_matrix_desc desc = describe_matrix(wide);
  int32_t *offsets = allocate(desc.rows + 1, sizeof *offsets);
  int32_t *columns = allocate(desc.entries, sizeof *columns);
  desc.values = allocate(desc.entries, sizeof(double complex));
  MUST(spargel_matrix_download(host, wide, offsets, NULL, columns, desc.values));
  desc.offsets = offsets;
  desc.column_indices = columns;
  spargel_matrix_destroy(wide);
  return desc;
}

/* The matrix is made on the CPU, so other processes may use the device meanwhile. */
bool load_direct_problem(const bench *run, const char *name, spargel_type type, direct_problem *p) {
  spargel_context_options cpu = {.size = sizeof cpu, .backend = SPARGEL_BACKEND_CPU};
  spargel_read_options options = {.size = sizeof options, .index_type = SPARGEL_I32};
  spargel_context *host;
  spargel_matrix *given;
  char buffer[PATH_BYTES];
  const char *path = locate_system(run, name, buffer);
  release_device(run);
  MUST(spargel_context_create(&cpu, &host));
  MUST(spargel_matrix_read(host, path, &options, &given));
  *p = (direct_problem){.run = run, .type = type_for(given, type)};
  snprintf(p->name, sizeof p->name, "%s",
           name_in(path) + (starts_with(path, "gallery:") ? strlen("gallery:") : 0));
  spargel_matrix *typed =
      converted(&(bench){host}, given, (spargel_convert_options){.value_type = p->type});
  spargel_matrix_desc desc = describe_matrix(typed);
  bool square = desc.rows == desc.cols;
  if (square)
    p->host = widened_copy(host, typed);
  claim_device(run);
  if (square) {
    p->size = desc.rows;
    p->b = uniform_vector(run, p->type, p->size, 2, -1, 1);
    MUST(spargel_matrix_create(run->context, &desc, &p->A));
    MUST(spargel_vector_create(run->context, p->type, p->size, NULL, &p->x));
  } else {
    fprintf(stderr, "  skipped, since it is not square\n");
  }
  spargel_matrix_destroy(typed);
  spargel_matrix_destroy(given);
  spargel_context_destroy(host);
  return square;
}

void free_direct_problem(direct_problem *p) {
  free((void *)p->host.offsets);
  free((void *)p->host.column_indices);
  free(p->host.values);
  spargel_matrix_destroy(p->A);
  spargel_dense_destroy(p->b);
  spargel_dense_destroy(p->x);
}

choices direct_types(const bench *run) {
  return given_or(run->named_types, (choices){1, {SPARGEL_F64}});
}

static double complex *download_widened(const direct_problem *p, const spargel_dense *vector) {
  void *stored = allocate(p->size, spargel_type_size(p->type));
  double complex *wide = allocate(p->size, sizeof *wide);
  MUST(spargel_dense_download(p->run->context, vector, stored));
  for (int64_t i = 0; i < p->size; i++)
    wide[i] = p->type == SPARGEL_F32    ? ((float *)stored)[i]
              : p->type == SPARGEL_F64  ? ((double *)stored)[i]
              : p->type == SPARGEL_CF32 ? ((float complex *)stored)[i]
                                        : ((double complex *)stored)[i];
  free(stored);
  return wide;
}

static double squared(double complex value) {
  return creal(value) * creal(value) + cimag(value) * cimag(value);
}

accuracy accuracy_of(const direct_problem *p, const spargel_dense *solution) {
  const int32_t *offsets = p->host.offsets, *columns = p->host.column_indices;
  const double complex *values = p->host.values;
  double complex *b = download_widened(p, p->b), *x = download_widened(p, solution);
  double residual = 0, b_norm = 0, x_norm = 0, longest_row = 0; /* all squared */
  for (int64_t row = 0; row < p->size; row++) {
    double complex rest = b[row];
    double length = 0;
    for (int32_t k = offsets[row]; k < offsets[row + 1]; k++) {
      rest -= values[k] * x[columns[k]];
      length += squared(values[k]);
    }
    residual += squared(rest);
    b_norm += squared(b[row]);
    x_norm += squared(x[row]);
    longest_row = fmax(longest_row, length);
  }
  free(b);
  free(x);
  double backward_error = sqrt(residual) / (sqrt(longest_row) * sqrt(x_norm) + sqrt(b_norm));
  return (accuracy){sqrt(residual / b_norm), backward_error <= (is_single(p->type) ? 1e-4 : 1e-10)};
}

bool time_trials(const bench *run, bool (*trial)(void *, direct_seconds *), void *data,
                 direct_seconds *seconds) {
  double analyses[MOST_QR_REPEATS], firsts[MOST_QR_REPEATS], wholes[MOST_QR_REPEATS], spent = 0;
  int count = 0;
  do {
    if (!trial(data, seconds))
      return false;
    analyses[count] = seconds->analysis;
    firsts[count] = seconds->first;
    wholes[count++] = seconds->whole;
    spent += seconds->whole;
  } while (count < run->repeats && spent + seconds->whole <= SECONDS_FOR_TRIALS);
  seconds->analysis = median_of(analyses, count);
  seconds->first = median_of(firsts, count);
  seconds->whole = median_of(wholes, count);
  return true;
}
