/* Counts the strong links among each vertex's neighbours: the weights A(i, j) above a threshold,
 * for i != j, so an undirected edge counts twice. The dense neighbourhoods arrive as bits, a batch
 * at a time, and together may be far larger than memory. */
#include <inttypes.h>
#include <spargel.h>
#include <stdio.h>
#include <stdlib.h>

static void check(spargel_status status) {
  if (status != SPARGEL_OK) {
    fprintf(stderr, "%s\n", spargel_last_error());
    exit(1);
  }
}

static int64_t count_links(const uint64_t *row, int64_t neighbours) {
  int64_t words = (neighbours + 63) / 64, links = 0;
  for (int64_t i = 0; i < neighbours; i++, row += words) {
    for (int64_t w = 0; w < words; w++)
      for (uint64_t bits = row[w]; bits; bits &= bits - 1)
        links++;
    links -= (int64_t)(row[i / 64] >> i % 64 & 1); /* a loop links no two neighbours */
  }
  return links;
}

int main(int count, char **words) {
  char *end = NULL;
  double threshold = count == 3 ? strtod(words[2], &end) : 0;
  if (!end || end == words[2] || *end) {
    fputs("usage: neighbourhoods GRAPH.mtx THRESHOLD\n", stderr);
    return 2;
  }
  spargel_context *context;
  spargel_matrix *A;
  check(spargel_context_create(NULL, &context));
  check(spargel_matrix_read(context, words[1], NULL, &A));

  spargel_sets neighbours = {.size = sizeof neighbours, .pattern = A};
  spargel_extract_options options = {.size = sizeof options,
                                     .output = SPARGEL_OUTPUT_BITS,
                                     .comparison = SPARGEL_GREATER,
                                     .threshold = threshold};
  spargel_block_batch all = {.size = sizeof all}, batch = {.size = sizeof batch};
  spargel_plan *plan;
  check(spargel_extract_plan(context, A, &neighbours, NULL, &options, &plan));
  check(spargel_extract_layout(plan, &all));

  int64_t total = 0, most = 0, best = 0;
  for (int64_t first = 0; first < all.count; first += batch.count) {
    check(spargel_extract_batch(plan, first, &batch));
    for (int64_t k = 0; k < batch.count; k++) {
      const uint64_t *block =
          (const uint64_t *)batch.data + (batch.offsets[k] - batch.offsets[0]) / 8;
      int64_t links = count_links(block, batch.rows[k]);
      total += links;
      if (links > most) {
        most = links;
        best = first + k;
      }
    }
  }
  printf("%" PRId64 " neighbourhoods hold %" PRId64 " strong links; vertex %" PRId64
         " has the most, %" PRId64 "\n",
         all.count, total, best, most);

  spargel_plan_destroy(plan);
  spargel_matrix_destroy(A);
  spargel_context_destroy(context);
  return 0;
}
