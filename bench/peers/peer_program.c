#include "peer_program.h"

#include <dlfcn.h>
#include <math.h>
#include <stdarg.h>

void die(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fprintf(stderr, "%s: ", program_name);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  exit(2);
}

void *allocate(int64_t count, size_t size) {
  void *block = calloc((size_t)count + 1, size);
  if (!block)
    die("out of memory");
  return block;
}

/* OpenBLAS takes slow kernels for a processor that is newer than itself, so the results name the
 * ones that ran. */
void begin_results(const char *library, const char *version) {
  const char *(*describe)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "openblas_get_config");
  int (*count_threads)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
  const char *blas = describe ? describe() : "not OpenBLAS";
  int threads = count_threads ? count_threads() : 0;
  fprintf(stderr, "BLAS: %s, %d threads\n", blas, threads);
  printf("{\"%s\": \"%s\", \"blas\": \"%s\", \"threads\": %d, \"results\": [", library, version,
         blas, threads);
}

void begin_result(const char *benchmark, const char *matrix) {
  static const char *separator = "\n";
  printf("%s{\"benchmark\": \"%s\", \"matrix\": \"", separator, benchmark);
  for (const unsigned char *c = (const unsigned char *)matrix; *c; c++)
    printf(*c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  putchar('"');
  separator = ",\n";
}

void end_result(double error) {
  printf(isfinite(error) ? ", \"error\": %.5g}" : ", \"error\": null}", error);
  fflush(stdout);
}

int end_results(void) {
  puts("\n]}");
  return ferror(stdout) || fflush(stdout) != 0 ? 2 : 0;
}

void free_qr_system(qr_system *s) {
  free((char *)s->A.name);
  free(s->A.offsets);
  free(s->A.columns);
  free(s->A.values);
  free(s->b);
}
