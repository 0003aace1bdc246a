/* The launches of Cholesky, LDL^T and LU, and the task of each workgroup in them. No workgroup may
 * wait for another, so a launch holds only tasks that are independent. It holds those of all the
 * fronts in a stage. shaders/ldu_fronts.glsl reads the structs. */
#ifndef SPG_VULKAN_LDU_TASKS_H
#define SPG_VULKAN_LDU_TASKS_H

#include "backend/ldu_tiles.h"

enum { SPG_VK_TILE = 64, SPG_VK_SMALL_FRONT = 32 };

typedef struct {
  int32_t panel, side_size, update, first_row, size, pivots, first_pivot, first_tile;
} spg_vk_front;

/* In a factorization, a task applies the strips from `from` up to `to` to the tile in a row and a
 * column. In a substitution, it applies those tiles of a vector to the ones from `row` up to
 * `column`. */
typedef struct {
  int32_t front;
  uint32_t tile_and_side; /* twice the tile's number, plus its side */
  uint16_t row, column, from, to;
} spg_vk_task;

typedef enum {
  SPG_VK_SMALL_FRONTS, /* factorizes fronts of at most SPG_VK_SMALL_FRONT rows, with few threads */
  SPG_VK_DIAGONALS,    /* updates tiles, and factorizes the diagonal ones that are then complete */
  SPG_VK_PANELS,       /* turns tiles into multipliers */
  SPG_VK_UPDATES,
  SPG_VK_FORWARD,
  SPG_VK_BACKWARD
} spg_vk_ldu_kernel;

typedef struct {
  spg_vk_ldu_kernel kernel;
  int64_t first_task, task_count;
  double multiplications; /* about, for one matrix and one vector */
} spg_vk_ldu_launch;

typedef struct {
  /* The launches of the factorization come first, and those of the substitutions follow. */
  spg_vk_ldu_launch *launches;
  spg_vk_task *tasks;
  int64_t launch_count, factorizing_launches, task_count;
} spg_vk_ldu_tasks;

/* Counts the launches and tasks, and also stores them if `list` has arrays. A kernel for special
 * tasks is used where one matrix has at least `plenty` of them. */
spargel_status spg_vk_list_ldu_tasks(const spg_ldu_tiles *tiles, int64_t plenty,
                                     spg_vk_ldu_tasks *list);

#endif
