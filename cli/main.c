#include <stdlib.h>
#include <string.h>

#include "command.h"

static int run(const arguments *given, job *work) {
  if (given->help) {
    print_usage(stdout);
    return EXIT_SUCCESS;
  }
  if (given->version) {
    printf("spargel %s\n", spargel_version());
    return EXIT_SUCCESS;
  }
  if (strcmp(given->command, "devices") == 0)
    return run_devices(given, work);
  if (strcmp(given->command, "convert") == 0)
    return run_convert(given, work);
  if (strcmp(given->command, "info") == 0)
    return run_info(given, work);
  if (strcmp(given->command, "multiply") == 0)
    return run_multiply(given, work);
  return run_solve(given, work);
}

int main(int count, char **words) {
  arguments given;
  if (!parse_arguments(count, words, &given))
    return EXIT_BAD_INPUT;
  job work = {0};
  int status = run(&given, &work);
  for (size_t i = 0; i < sizeof work.host / sizeof *work.host; i++)
    free(work.host[i]);
  spargel_plan_destroy(work.plan);
  spargel_dense_destroy(work.x);
  spargel_dense_destroy(work.b);
  spargel_matrix_destroy(work.A);
  spargel_context_destroy(work.context);
  if (fflush(stdout) != 0 || ferror(stdout)) {
    perror("spargel: cannot write to standard output");
    return EXIT_BAD_INPUT;
  }
  return status;
}
