/* In-place SpMV: the automatic choice, each named algorithm, and the transpose. */
#include "peers/peers.h"

static void add_peer_cells(const product *plain, double seconds, const product *transposed) {
  if (plain->run->device.backend != SPARGEL_BACKEND_CUDA)
    return;
  double first = cusparse_spmv_seconds(plain, plain->A, PEER_FIRST),
         second = cusparse_spmv_seconds(plain, plain->A, PEER_SECOND);
  number_cell("alg1_us", 1e6 * first);
  number_cell("alg2_us", 1e6 * second);
  double planned = cusparse_spmv_op_seconds(plain);
  number_cell("op_us", 1e6 * planned);
  number_cell("alg1_transposed_us", 1e6 * cusparse_spmv_seconds(transposed, plain->A, PEER_FIRST));
  number_cell("vs_alg2", second / seconds);
  number_cell("vs_csr", fmin(first, second) / seconds);
  number_cell("vs_fastest", fmin(fmin(first, second), planned) / seconds);
}

static void add_row(const bench *run, const host_matrix *host, const spargel_matrix *A,
                    spargel_type type) {
  static const char *const algorithms[] = {"auto", "thread", "group", "balanced"};
  product p = start_product(run, A, SPARGEL_OP_NONE, SPARGEL_ALGORITHM_AUTO);
  product transposed = start_product(run, A, SPARGEL_OP_TRANSPOSE, SPARGEL_ALGORITHM_AUTO);
  spargel_plan_info info = describe_plan(&p);
  double seconds = product_seconds(&p), size = (double)spargel_type_size(type);
  double bytes = (double)(host->entries + host->rows) * (size + 4) + (double)host->cols * size;
  begin_row("spmv");
  text_cell("matrix", host->name);
  text_cell("type", spargel_type_name(type));
  number_cell("rows", (double)host->rows);
  number_cell("entries", (double)host->entries);
  text_cell("chosen", algorithms[info.algorithm]);
  number_cell("us", 1e6 * seconds);
  number_cell("copy_share", bytes / seconds / run->copy_bandwidth);
  number_cell("plan_us", 1e6 * planning_seconds(&p));
  number_cell("plan_mb", (double)info.bytes / 1e6);
  number_cell("thread_us", 1e6 * other_seconds(&p, A, SPARGEL_ALGORITHM_THREAD_PER_ROW));
  number_cell("group_us", 1e6 * other_seconds(&p, A, SPARGEL_ALGORITHM_LANE_GROUP));
  number_cell("balanced_us", 1e6 * other_seconds(&p, A, SPARGEL_ALGORITHM_BALANCED));
  number_cell("transposed_us", 1e6 * product_seconds(&transposed));
  add_peer_cells(&p, seconds, &transposed);
  end_product(&p);
  end_product(&transposed);
}

void bench_spmv(const bench *run, const host_matrix *host) {
  for_each_type(run, host, add_row);
}
