/* Conversion from CSR to the other formats, and SpMV on each. BSR and Blocked-ELL are tried for a
 * matrix that is made of whole blocks, and sliced ELL where it needs little padding. */
#include "peers/peers.h"

typedef struct {
  const product *csr;
  spargel_convert_options options;
  spargel_matrix *result;
} conversion;

static void drop_result(void *data) {
  conversion *c = data;
  spargel_matrix_destroy(c->result);
}

static void convert(void *data) {
  conversion *c = data;
  c->result = converted(c->csr->run, c->csr->A, c->options);
}

static void add_format(const product *csr, const host_matrix *host, const char *name,
                       spargel_convert_options options) {
  conversion c = {csr, options};
  double converting = median_seconds(csr->run, (task){convert, &c, drop_result});
  double seconds = other_seconds(csr, c.result, SPARGEL_ALGORITHM_AUTO), peer = NAN;
  if (options.format == SPARGEL_BSR || options.format == SPARGEL_SLICED_ELL)
    peer = fmin(cusparse_spmv_seconds(csr, c.result, PEER_FIRST),
                cusparse_spmv_seconds(csr, c.result, PEER_SECOND));
  begin_row("formats");
  text_cell("matrix", host->name);
  text_cell("type", spargel_type_name(describe_matrix(csr->A).value_type));
  text_cell("format", name);
  number_cell("convert_ms", 1e3 * converting);
  number_cell("us", 1e6 * seconds);
  number_cell("cusparse_us", 1e6 * peer);
  number_cell("vs_cusparse", peer / seconds);
  drop_result(&c);
}

static void add_rows(const bench *run, const host_matrix *host, const spargel_matrix *A,
                     spargel_type type) {
  product csr = start_product(run, A, SPARGEL_OP_NONE, SPARGEL_ALGORITHM_AUTO);
  if (host->block > 1) {
    spargel_convert_options blocks = {.format = SPARGEL_BSR, .block_size = host->block};
    add_format(&csr, host, "bsr", blocks);
    blocks.flags = SPARGEL_COLUMN_MAJOR_BLOCKS;
    add_format(&csr, host, "bsr, column-major", blocks);
    add_format(&csr, host, "blocked-ell",
               (spargel_convert_options){.format = SPARGEL_BLOCKED_ELL, .block_size = host->block});
  } else {
    add_format(&csr, host, "coo", (spargel_convert_options){.format = SPARGEL_COO});
    add_format(&csr, host, "csc", (spargel_convert_options){.format = SPARGEL_CSC});
    if (sliced_slots(host, 32) <= 2 * host->entries)
      add_format(&csr, host, "sliced-ell", (spargel_convert_options){.format = SPARGEL_SLICED_ELL});
  }
  end_product(&csr);
}

void bench_formats(const bench *run, const host_matrix *host) {
  for_each_type(run, host, add_rows);
}
