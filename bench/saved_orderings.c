/* Orderings kept in files, so that tuning a kernel need not wait for METIS at each run. A file
 * holds 32-bit column numbers in the host's byte order. */
#include "saved_orderings.h"

#include <string.h>

static void path_for(const direct_problem *p, char path[2 * PATH_BYTES]) {
  snprintf(path, 2 * (size_t)PATH_BYTES, "%s/%s.order", p->run->ordering_folder, p->name);
  for (char *c = path + strlen(p->run->ordering_folder); *c; c++)
    *c = *c == ':' ? '-' : *c;
}

int64_t *read_ordering(const direct_problem *p) {
  char path[2 * PATH_BYTES];
  if (!p->run->ordering_folder)
    return NULL;
  path_for(p, path);
  FILE *file = fopen(path, "rb");
  if (!file)
    return NULL;
  int64_t *ordering = allocate(p->size, sizeof *ordering);
  for (int64_t k = 0; k < p->size; k++) {
    int32_t column;
    if (fread(&column, sizeof column, 1, file) != 1)
      die("%s is too short for %s", path, p->name);
    ordering[k] = column;
  }
  fclose(file);
  return ordering;
}

void save_ordering(const direct_problem *p, spargel_factor *factor) {
  char path[2 * PATH_BYTES];
  int64_t *ordering = allocate(p->size, sizeof *ordering);
  int32_t *narrow = allocate(p->size, sizeof *narrow);
  spargel_file *file;
  path_for(p, path);
  MUST(spargel_factor_export(factor, 0, NULL, ordering, NULL, NULL, NULL));
  for (int64_t k = 0; k < p->size; k++)
    narrow[k] = (int32_t)ordering[k];
  MUST(spargel_file_create(p->run->context, path, &file));
  MUST(spargel_file_append(file, narrow, (size_t)p->size * sizeof *narrow));
  MUST(spargel_file_commit(file));
  spargel_file_destroy(file);
  free(narrow);
  free(ordering);
}
