/* Writes a dense object as version 1.0 of NumPy's format. One column becomes a vector. */
#include <stdio.h>

#include "io/file.h"
#include "io/npy.h"
#include "io/write.h"

enum { HEADER_BYTES = 128, PREFIX_BYTES = 10, BLOCK_ELEMENTS = 1 << 10 };

/* NumPy has no bf16, and no complex type of 16-bit parts, so those become single precision. */
static spargel_type type_in_file(const spg_contents *what) {
  spargel_type type = what->triplets.value_type;
  if (spg_is_whole_field(what->options.field))
    return spg_is_integer(type) ? type : SPARGEL_I64;
  bool wide = spg_is_double(type) || spg_is_integer(type);
  if (what->options.field == SPARGEL_FIELD_COMPLEX)
    return wide ? SPARGEL_CF64 : SPARGEL_CF32;
  return wide ? SPARGEL_F64 : type == SPARGEL_F16 ? type : SPARGEL_F32;
}

/* The header is padded with blanks, so that the elements are aligned. */
static spargel_status write_header(spargel_file *file, const spg_contents *what,
                                   spargel_type type) {
  const spg_triplets *all = &what->triplets;
  char header[HEADER_BYTES] = SPG_NPY_MARK "\1", cols[24] = "";
  header[PREFIX_BYTES - 2] = HEADER_BYTES - PREFIX_BYTES;
  if (all->cols != 1)
    snprintf(cols, sizeof cols, " %" PRId64, all->cols);
  bool by_columns = all->cols != 1 && what->order != SPARGEL_ROW_MAJOR;
  const char *kind = spg_is_complex(type) ? "c" : spg_is_integer(type) ? "i" : "f";
  int length =
      snprintf(header + PREFIX_BYTES, HEADER_BYTES - PREFIX_BYTES,
               "{'descr': '<%s%d', 'fortran_order': %s, 'shape': (%" PRId64 ",%s)}", kind,
               (int)spargel_type_size(type), by_columns ? "True" : "False", all->rows, cols);
  memset(header + PREFIX_BYTES + length, ' ', (size_t)(HEADER_BYTES - PREFIX_BYTES - length));
  header[HEADER_BYTES - 1] = '\n';
  return spg_file_append(file, header, sizeof header, 0);
}

static spargel_status store(spg_complex value, spargel_type type, int64_t k, void *block) {
  if (type != SPARGEL_I64)
    spg_set_value(block, type, k, value);
  else if (fabs(value.re) < 0x1p63)
    spg_set_index(block, type, k, (int64_t)value.re);
  else
    return SPG_FAIL(SPARGEL_OVERFLOW, "%g does not fit in NumPy's int64", value.re);
  return SPARGEL_OK;
}

spargel_status spg_write_npy(spargel_file *file, const spg_contents *what) {
  const spg_triplets *all = &what->triplets;
  spargel_type type = type_in_file(what);
  spg_complex block[BLOCK_ELEMENTS];
  SPG_TRY(write_header(file, what, type));
  for (int64_t first = 0; first < all->count; first += BLOCK_ELEMENTS) {
    int64_t count = spg_min(all->count - first, BLOCK_ELEMENTS);
    for (int64_t k = 0; k < count; k++)
      SPG_TRY(store(spg_triplet_value(all, first + k), type, k, block));
    SPG_TRY(spg_file_append(file, block, (size_t)count * spargel_type_size(type),
                            (double)first / (double)all->count));
  }
  return SPARGEL_OK;
}
