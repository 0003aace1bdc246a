/* Checks statuses, and owns what a test makes. */
#include "harness.h"

#include <dirent.h>
#include <unistd.h>

void check_status(spargel_status status, spargel_status expected, const char *words,
                  const char *file, int line) {
  if (status == expected && (!words || strstr(spargel_last_error(), words)))
    return;
  print_error("expected %s (%s), but got %s (%s)\n", spargel_status_name(expected),
              words ? words : "", spargel_status_name(status), status ? spargel_last_error() : "");
  _fail(file, line);
}

enum { GUARD_BYTES = 256, GUARD = 0xff };

typedef struct owned {
  struct owned *next;
  void *memory;
  spargel_matrix *matrix;
  spargel_dense *dense;
  spargel_plan *plan;
  spargel_solver *solver;
  spargel_qr *qr;
  spargel_factor *factor;
  spargel_context *context;
  size_t guarded_first, guarded_end, guarded_total; /* bytes of `dense`, if it has guards */
} owned;

static owned *all_owned;

static owned *own(void) {
  owned *item = calloc(1, sizeof *item);
  if (!item)
    abort();
  item->next = all_owned;
  return all_owned = item;
}

void *host_memory(int64_t count, size_t size) {
  void *memory = own()->memory = calloc((size_t)count + 1, size);
  if (!memory)
    abort();
  return memory;
}

spargel_matrix **new_matrix(void) {
  return &own()->matrix;
}

spargel_dense **new_dense(void) {
  return &own()->dense;
}

spargel_plan **new_plan(void) {
  return &own()->plan;
}

spargel_solver **new_solver(void) {
  return &own()->solver;
}

spargel_qr **new_qr(void) {
  return &own()->qr;
}

spargel_factor **new_factor(void) {
  return &own()->factor;
}

spargel_context **new_context(void) {
  return &own()->context;
}

void *guarded_copy(const void *data, size_t bytes, size_t alignment) {
  if (bytes == 0)
    return NULL;
  size_t first = GUARD_BYTES + alignment, total = (first + bytes + GUARD_BYTES) / 4 * 4;
  char *image = host_memory((int64_t)total, 1);
  memset(image, GUARD, total);
  memcpy(image + first, data, bytes);
  owned *item = own();
  *item = (owned){item->next, image, .guarded_first = first, .guarded_end = first + bytes,
                  .guarded_total = total};
  item->next->memory = NULL; /* the image is this item's now, and is reused to check the guards */
  spargel_dense_desc desc = {.size = sizeof desc};
  OK(spargel_vector_create(context, SPARGEL_F32, (int64_t)total / 4, image, &item->dense));
  OK(spargel_dense_describe(item->dense, &desc));
  return (char *)desc.values + first;
}

static bool guards_are_intact(const owned *item) {
  unsigned char *image = item->memory;
  bool intact = spargel_dense_download(context, item->dense, image) == SPARGEL_OK;
  for (size_t i = 0; i < item->guarded_first; i++)
    intact = intact && image[i] == GUARD;
  for (size_t i = item->guarded_end; i < item->guarded_total; i++)
    intact = intact && image[i] == GUARD;
  return intact;
}

void release_all(void) {
  bool intact = true;
  while (all_owned) {
    owned *item = all_owned;
    all_owned = item->next;
    intact = (item->guarded_total == 0 || guards_are_intact(item)) && intact;
    spargel_qr_destroy(item->qr);
    spargel_factor_destroy(item->factor);
    spargel_solver_destroy(item->solver);
    spargel_plan_destroy(item->plan);
    spargel_matrix_destroy(item->matrix);
    spargel_dense_destroy(item->dense);
    spargel_context_destroy(item->context);
    free(item->memory);
    free(item);
  }
  if (!intact)
    fail_msg("%s", "bytes next to an array were overwritten");
}

static const char *joined(const char *directory, const char *name, const char *suffix) {
  size_t size = strlen(directory) + strlen(name) + strlen(suffix) + 2;
  char *path = host_memory((int64_t)size, 1);
  snprintf(path, size, "%s/%s%s", directory, name, suffix);
  return path;
}

static char temporary_directory[4096];

const char *temporary_path(const char *name) {
  if (!temporary_directory[0]) {
    const char *parent = getenv("TMPDIR");
    snprintf(temporary_directory, sizeof temporary_directory, "%s/spargel-XXXXXX",
             parent ? parent : "/tmp");
    assert_non_null(mkdtemp(temporary_directory));
  }
  return joined(temporary_directory, name, "");
}

void remove_temporary_files(void) {
  DIR *directory = temporary_directory[0] ? opendir(temporary_directory) : NULL;
  if (!directory)
    return;
  for (struct dirent *entry; (entry = readdir(directory));)
    unlink(temporary_path(entry->d_name));
  closedir(directory);
  rmdir(temporary_directory);
  temporary_directory[0] = 0;
}

const char *real_matrix_path(const char *name) {
  const char *directory = getenv("SPARGEL_MATRICES");
  return directory && *directory ? joined(directory, name, ".mtx.gz") : NULL;
}
