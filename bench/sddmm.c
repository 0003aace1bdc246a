/* Dense times dense at the entries of CSR or BSR, against cuSPARSE. */
#include "peers/peers.h"

const char *const sddmm_suite[] = {"mesh",
                                   "rmat",
                                   "uniform",
                                   "pruned-0.1",
                                   "tiles-8192-0.1-16",
                                   "tiles-8192-0.1-32",
                                   "tiles-8192-0.1-64",
                                   NULL};

static void add_row(matrix_product p) {
  p = start_sddmm(p);
  peer_time peer = NO_PEER;
  if (wants_cuda_peers(p.run))
    try_cusparse_sddmm(&p, &peer);
  measure_product(&p, "sddmm", p.pattern->tile ? "BSR" : "CSR", SPARGEL_ALGORITHM_AUTO, peer);
  end_matrix_product(&p);
}

void bench_sddmm(const bench *run, const host_matrix *host) {
  choices types = given_or(run->named_types, host->tile ? (choices){1, {SPARGEL_F16}}
                                                        : (choices){2, {SPARGEL_F32, SPARGEL_F16}});
  choices inner = given_or(run->columns, (choices){host->tile ? 3 : 2, {32, 128, 1024}});
  for (int t = 0; t < types.count; t++) {
    if (types.items[t] == SPARGEL_I8 || !host->entries) {
      fprintf(stderr, "sddmm skips i8, and empty matrices\n");
      continue;
    }
    spargel_matrix *C =
        sparse_operand(run, host, host->tile ? SPARGEL_BSR : SPARGEL_CSR, types.items[t]);
    for (int i = 0; i < inner.count; i++)
      add_row((matrix_product){run, host->name, host, C, inner.items[i]});
    spargel_matrix_destroy(C);
  }
}
