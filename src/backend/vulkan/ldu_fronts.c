/* The fronts of Cholesky, LDL^T and LU: this runs the launches that ldu_tasks.c lists. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/traits.h"
#include "backend/vulkan/launch.h"
#include "backend/vulkan/ldu_tasks.h"
#include "core/host.h"

/* The workgroups that keep one processor busy. */
enum { GROUPS_PER_PROCESSOR = 8 };

/* The slots and arguments of shaders/ldu_fronts.glsl and the shaders that include it. */
enum { TASKS, FRONTS, PART_STARTS, PARTS, PANELS, PIVOTS, WORKSPACE, REPORTS, PAIRS };
enum { SUMS = WORKSPACE, X, ROWS };
enum { FIRST_GROUP, FIRST_TASK, BATCH, FACTOR_SIZE, ORDER, WORKSPACE_SIZE, VECTORS, LEAST_PIVOT };

_Static_assert(sizeof(spg_ldu_part) == 48 && sizeof(spg_vk_task) == 16, "as the shaders read them");

struct spg_ldu_schedule {
  spg_arena arena;
  const spg_ldu_layout *layout;
  int64_t batch, plenty;
  spg_pool until_open;
  spg_ldu_tiles tiles;   /* in that pool */
  spg_vk_ldu_tasks list; /* and so are its tasks */
  spg_array tasks, fronts, part_starts, parts, rows, pairs, workspace;
};

static spg_ldu_storage storage(const spargel_context *context, spargel_type type, int32_t largest) {
  (void)context, (void)type, (void)largest;
  return (spg_ldu_storage){SPG_VK_TILE, .inverts = true};
}

static void destroy(spg_ldu_schedule *s) {
  if (!s)
    return;
  spg_arena_free(&s->arena);
  spg_pool_free(&s->until_open);
  free(s->list.launches);
  free(s->list.tasks);
  free(s);
}

static spg_array words_for(int64_t count, size_t size) {
  return (spg_array){.count = count * (int64_t)(size / sizeof(int32_t)), .type = SPARGEL_I32};
}

/* Gives the arrays their types and sizes, and returns their bytes. */
static int64_t size_arrays(spg_ldu_schedule *s) {
  const spg_ldu_layout *layout = s->layout;
  s->tasks = words_for(s->list.task_count, sizeof(spg_vk_task));
  s->fronts = words_for(layout->front_count, sizeof(spg_vk_front));
  s->part_starts = words_for(s->tiles.first_tiles[layout->front_count] + 1, sizeof(int32_t));
  s->parts = words_for(spg_part_total(&s->tiles), sizeof(spg_ldu_part));
  s->rows = words_for(layout->row_count, sizeof(int32_t));
  s->pairs = (spg_array){.count = layout->pairs ? layout->order : 0, .type = SPARGEL_I8};
  s->workspace = (spg_array){.count = s->tiles.workspace * s->batch, .type = layout->type};
  spg_array all[] = {s->tasks, s->fronts, s->part_starts, s->parts,
                     s->rows,  s->pairs,  s->workspace};
  int64_t bytes = 0;
  for (size_t i = 0; i < sizeof all / sizeof *all; i++)
    bytes += (int64_t)spg_array_bytes(all[i]);
  return bytes;
}

/* The tasks are only counted here, since the factors may yet prove too large. */
static spargel_status plan(spargel_context *context, const spg_ldu_layout *layout, int64_t batch,
                           spg_ldu_schedule **schedule, int64_t *bytes) {
  spg_ldu_schedule *s = spg_host_alloc(1, sizeof *s);
  if (!s)
    return SPARGEL_OUT_OF_MEMORY;
  double plenty = ceil(GROUPS_PER_PROCESSOR * spg_planned_power(context) / (double)batch);
  *s = (spg_ldu_schedule){{.context = context}, layout, batch, (int64_t)plenty};
  spargel_status status =
      spg_cut_into_tiles(&s->until_open, layout, 0, context->threads, &s->tiles);
  if (status == SPARGEL_OK)
    status = spg_vk_list_ldu_tasks(&s->tiles, s->plenty, &s->list);
  if (status != SPARGEL_OK) {
    destroy(s);
    return status;
  }
  *bytes = size_arrays(s);
  *schedule = s;
  return SPARGEL_OK;
}

static spargel_status place(spg_ldu_schedule *s, spg_array *array, const void *from) {
  SPG_TRY(spg_arena_alloc(&s->arena, array->type, array->count, array));
  return from ? spg_upload(s->arena.context, *array, from) : SPARGEL_OK;
}

static spargel_status place_fronts(spg_ldu_schedule *s) {
  const spg_ldu_layout *layout = s->layout;
  spg_vk_front *fronts = spg_host_alloc(layout->front_count, sizeof *fronts);
  if (!fronts)
    return SPARGEL_OUT_OF_MEMORY;
  for (int32_t f = 0; f < layout->front_count; f++) {
    const spg_ldu_front *front = &layout->fronts[f];
    int64_t side_size = spg_strips_size(spg_padded_rows(front->size), SPG_VK_TILE, front->pivots);
    fronts[f] = (spg_vk_front){(int32_t)front->panel,
                               (int32_t)side_size,
                               (int32_t)s->tiles.updates[f],
                               (int32_t)front->first_row,
                               front->size,
                               front->pivots,
                               front->first_pivot,
                               (int32_t)s->tiles.first_tiles[f]};
  }
  spargel_status status = place(s, &s->fronts, fronts);
  free(fronts);
  return status;
}

static spargel_status place_tasks(spg_ldu_schedule *s) {
  spg_vk_ldu_tasks *list = &s->list;
  if (!(list->launches = spg_host_alloc(list->launch_count, sizeof *list->launches)) ||
      !(list->tasks = spg_host_alloc(list->task_count, sizeof *list->tasks)))
    return SPARGEL_OUT_OF_MEMORY;
  SPG_TRY(spg_vk_list_ldu_tasks(&s->tiles, s->plenty, list));
  SPG_TRY(place(s, &s->tasks, list->tasks));
  free(list->tasks);
  list->tasks = NULL;
  return SPARGEL_OK;
}

/* The panels must fit in one buffer, which also keeps every place within 32 bits. */
static spargel_status open_schedule(spg_ldu_schedule *s) {
  const spg_ldu_layout *layout = s->layout;
  spg_array panels = {.count = layout->factor_size * s->batch, .type = layout->type};
  SPG_TRY(spg_vk_check_array_size(s->arena.context, spg_array_bytes(panels)));
  SPG_TRY(place(s, &s->workspace, NULL));
  SPG_TRY(place_fronts(s));
  SPG_TRY(place_tasks(s));
  SPG_TRY(place(s, &s->part_starts, s->tiles.part_starts));
  SPG_TRY(place(s, &s->parts, s->tiles.parts));
  SPG_TRY(place(s, &s->rows, layout->rows));
  SPG_TRY(place(s, &s->pairs, layout->pairs));
  spg_pool_free(&s->until_open);
  return SPARGEL_OK;
}

/* ---- Launches ---- */

static spg_vk_launch launch_on(const spg_ldu_schedule *s, const spg_ldu_factors *factors) {
  return (spg_vk_launch){
      .constants = {s->layout->symmetry},
      .arguments = {[BATCH] = (uint32_t)s->batch,
                    [FACTOR_SIZE] = (uint32_t)s->layout->factor_size,
                    [ORDER] = (uint32_t)s->layout->order},
      .arrays = {s->tasks, s->fronts, s->part_starts, s->parts, factors->panels, factors->pivots}};
}

/* The multiplications in a launch, as a share of the most that should run at a stretch. */
static double load_of(const spargel_context *context, double multiplications) {
  return multiplications / (context->traits->paced_qr_multiplications * spg_planned_power(context));
}

/* Runs part `part` of a launch of `groups` workgroups, which is cut so that none runs for long. */
static spargel_status run_part(spargel_context *context, spg_vk_launch launch, int64_t groups,
                               int parts, int part) {
  int64_t first = spg_part_start(groups, parts, part);
  launch.arguments[FIRST_GROUP] = (uint32_t)first;
  launch.groups = spg_part_start(groups, parts, part + 1) - first;
  launch.bytes = launch.bytes / parts + 1;
  return spg_vk_run(context, &launch);
}

static int part_count(double load, int64_t groups) {
  return (int)fmin(ceil(load), (double)groups);
}

/* Sets the shader and the constants that follow the symmetry. */
static void choose_kernel(const spg_ldu_schedule *s, spg_vk_ldu_kernel kernel,
                          spg_vk_launch *launch) {
  enum { FEWEST_THREADS = 64 };
  spargel_type type = s->layout->type;
  bool allows_few = spg_vk_traits_for(s->arena.context)->width <= FEWEST_THREADS;
  bool factorizes = kernel == SPG_VK_SMALL_FRONTS || kernel == SPG_VK_DIAGONALS;
  uint32_t span = kernel == SPG_VK_SMALL_FRONTS && allows_few ? SPG_VK_SMALL_FRONT : SPG_VK_TILE;
  uint32_t constants[] = {span, factorizes, factorizes && s->layout->pairs};
  memcpy(launch->constants + 1, constants, sizeof constants);
  launch->threads = span / 4 * (span / 4);
  launch->shader = (kernel == SPG_VK_PANELS ? spg_shader_ldu_panel : spg_shader_ldu_update) +
                   spg_vk_build_for(type);
}

static spg_vk_launch factorizing_launch(const spg_ldu_schedule *s, const spg_ldu_factors *factors) {
  spg_vk_launch launch = launch_on(s, factors);
  launch.arrays[WORKSPACE] = s->workspace;
  launch.arrays[REPORTS] = factors->reports;
  launch.arrays[PAIRS] = s->pairs;
  launch.arguments[WORKSPACE_SIZE] = (uint32_t)(s->workspace.count / s->batch);
  if (spg_is_double(s->layout->type))
    memcpy(&launch.arguments[LEAST_PIVOT], &factors->least_pivot, sizeof(double));
  else
    memcpy(&launch.arguments[LEAST_PIVOT], &(float){(float)factors->least_pivot}, sizeof(float));
  return launch;
}

static spargel_status factorize(spg_ldu_schedule *s, const spg_ldu_factors *factors) {
  spargel_context *context = s->arena.context;
  const spg_vk_ldu_launch *first = s->list.launches, *end = first + s->list.factorizing_launches;
  double total = 0, done = 0, size = (double)spargel_type_size(s->layout->type);
  for (const spg_vk_ldu_launch *listed = first; listed < end; listed++)
    total += listed->multiplications;
  spg_vk_launch launch = factorizing_launch(s, factors);
  for (const spg_vk_ldu_launch *listed = first; listed < end; listed++) {
    double multiplications = listed->multiplications * (double)s->batch;
    double load = load_of(context, multiplications);
    int64_t groups = listed->task_count * s->batch;
    choose_kernel(s, listed->kernel, &launch);
    launch.arguments[FIRST_TASK] = (uint32_t)listed->first_task;
    launch.bytes = (int64_t)(2 * multiplications / SPG_VK_TILE * size);
    for (int part = 0, parts = part_count(load, groups); part < parts; part++) {
      SPG_TRY(run_part(context, launch, groups, parts, part));
      done += listed->multiplications / parts;
      SPG_TRY(spg_pace(context, load / parts, fmin(done / total, 1)));
    }
  }
  return SPARGEL_OK;
}

static spargel_status solve(spg_ldu_schedule *s, const spg_ldu_factors *factors,
                            const spg_ldu_vectors *vectors) {
  enum { SET_BYTES = 16 }; /* of a row of the vectors that a workgroup takes together */
  spargel_context *context = s->arena.context;
  int64_t size = (int64_t)spargel_type_size(s->layout->type);
  int64_t together = vectors->count > 1 ? SET_BYTES / size : 1;
  int64_t sets = s->batch * spg_divide_up(vectors->count, together);
  spg_vk_launch launch = launch_on(s, factors);
  launch.shader = spg_shader_ldu_solve + spg_vk_build_for(s->layout->type);
  launch.arrays[SUMS] = vectors->sums;
  launch.arrays[X] = vectors->x;
  launch.arrays[ROWS] = s->rows;
  launch.arguments[WORKSPACE_SIZE] = (uint32_t)s->layout->row_count;
  launch.arguments[VECTORS] = (uint32_t)vectors->count;
  for (int64_t i = s->list.factorizing_launches; i < s->list.launch_count; i++) {
    const spg_vk_ldu_launch *listed = &s->list.launches[i];
    bool backward = listed->kernel == SPG_VK_BACKWARD;
    bool side = s->layout->symmetry == SPG_LDU_UNSYMMETRIC && backward != vectors->transposed;
    uint32_t constants[] = {backward, side, (uint32_t)together};
    memcpy(launch.constants + 1, constants, sizeof constants);
    launch.arguments[FIRST_TASK] = (uint32_t)listed->first_task;
    /* An element takes about as long to read as a factorization needs for a tile's row. */
    double elements = listed->multiplications * (double)sets;
    double load = load_of(context, elements * SPG_VK_TILE / 2);
    int64_t groups = listed->task_count * sets;
    launch.bytes = (int64_t)elements * size;
    for (int part = 0, parts = part_count(load, groups); part < parts; part++)
      SPG_TRY(run_part(context, launch, groups, parts, part));
  }
  return SPARGEL_OK;
}

const spg_ldu_ops spg_vk_ldu_ops = {storage, plan, open_schedule, destroy, factorize, solve};
