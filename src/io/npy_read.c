/* Reads a vector or a matrix of numbers from NumPy's format, in versions 1.0 to 3.0. */
#include <stdlib.h>

#include "io/fields.h"
#include "io/npy.h"
#include "io/table.h"

enum { PREFIX_BYTES = 8, LONGEST_HEADER = 10000 /* NumPy's own limit */, BLOCK_BYTES = 1 << 14 };

typedef struct {
  char kind;      /* NumPy's: b, i, u, f or c */
  int part_bytes; /* of a number, or of half of a complex one */
  bool big_endian, by_columns;
  int64_t rows, cols;
} npy_header;

static spargel_status read_exactly(spg_lines *lines, void *bytes, size_t wanted) {
  size_t count;
  SPG_TRY(spg_lines_read_bytes(lines, bytes, wanted, &count));
  return count == wanted ? SPARGEL_OK : SPG_FAIL(SPARGEL_BAD_FILE, "the .npy file is truncated");
}

static spargel_status damaged_header(void) {
  return SPG_FAIL(SPARGEL_BAD_FILE, "the header of the .npy file is damaged");
}

/* Returns the text after "key: ", or "" if the dictionary has no such key. */
static const char *value_of(const char *dictionary, const char *key) {
  const char *at = strstr(dictionary, key);
  return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static spargel_status parse_type(const char *text, npy_header *header) {
  static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                      "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  size_t length = strcspn(text, "'\"");
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (length == 1 + strlen(known[i]) && strchr("<>|=", *text) &&
        strncmp(text + 1, known[i], length - 1) == 0) {
      header->big_endian = *text == '>';
      header->kind = known[i][0];
      header->part_bytes = (int)strtol(known[i] + 1, NULL, 10) / (header->kind == 'c' ? 2 : 1);
      return SPARGEL_OK;
    }
  if (*text == '[' || (length > 1 && text[1] == 'O'))
    return SPG_FAIL(SPARGEL_BAD_FILE, "the array holds %s, not numbers%s",
                    *text == '[' ? "records" : "Python objects",
                    *text == '[' ? "" : "; save a sparse matrix with mmwrite");
  if (length == 0)
    return damaged_header();
  return SPG_FAIL(SPARGEL_BAD_FILE, "the array has the type %s; save it as float64 or complex128",
                  spg_excerpt_of((spg_text){text, text + length}).text);
}

/* Python 2 wrote an L after a long integer. */
static spargel_status parse_shape(const char *text, npy_header *header) {
  int64_t sizes[2] = {1, 1};
  if (*text++ != '(')
    return damaged_header();
  for (int count = 0; *text != ')'; count++) {
    char *end;
    int64_t size = strtoll(text, &end, 10);
    if (end == text || size < 0 || size > SPG_MAX_SIZE)
      return damaged_header();
    if (count == 2)
      return SPG_FAIL(SPARGEL_BAD_FILE, "the array has more than two dimensions");
    sizes[count] = size;
    text = end + strspn(end, "L, ");
  }
  header->rows = sizes[0];
  header->cols = sizes[1];
  return sizes[0] == 0 || sizes[1] <= SPG_MAX_SIZE / sizes[0] ? SPARGEL_OK : damaged_header();
}

static spargel_status read_header(spg_lines *lines, npy_header *header) {
  unsigned char prefix[PREFIX_BYTES];
  char text[LONGEST_HEADER + 1];
  uint32_t length = 0;
  SPG_TRY(read_exactly(lines, prefix, sizeof prefix));
  int version = prefix[strlen(SPG_NPY_MARK)];
  if (version < 1 || version > 3)
    return SPG_FAIL(SPARGEL_BAD_FILE, "the .npy format's version %d is unknown", version);
  SPG_TRY(read_exactly(lines, &length, version == 1 ? 2 : 4));
  if (length > LONGEST_HEADER)
    return damaged_header();
  SPG_TRY(read_exactly(lines, text, length));
  text[length] = 0;
  SPG_TRY(parse_type(value_of(text, "descr"), header));
  char order = *value_of(text, "fortran_order");
  header->by_columns = order == 'T';
  return order == 'T' || order == 'F' ? parse_shape(value_of(text, "shape"), header)
                                      : damaged_header();
}

static spargel_status decode(const npy_header *header, const unsigned char *bytes,
                             spargel_type type, double *value) {
  int size = header->part_bytes;
  uint64_t bits = 0;
  for (int i = 0; i < size; i++)
    bits = bits << 8 | bytes[header->big_endian ? i : size - 1 - i];
  if (header->kind == 'f' || header->kind == 'c') {
    memcpy(value, &bits, sizeof *value);
    if (size < 8)
      *value = size == 4 ? spg_float_of_bits((uint32_t)bits) : spg_from_f16((uint16_t)bits);
    return SPARGEL_OK;
  }
  bool negative = header->kind == 'i' && bytes[header->big_endian ? 0 : size - 1] >= 0x80;
  uint64_t magnitude = negative ? -bits & UINT64_MAX >> (64 - 8 * size) : bits;
  double rounded = (double)magnitude;
  *value = negative ? -rounded : rounded;
  /* A caller who asks for a narrower floating type expects rounding. */
  if (!spg_is_double(type) || (rounded < 0x1p64 && (uint64_t)rounded == magnitude))
    return SPARGEL_OK;
  return SPG_FAIL(SPARGEL_OVERFLOW,
                  "the integer %s%" PRIu64 " is beyond 2**53, and double precision cannot hold it "
                  "exactly; to have it rounded, save the array as float64",
                  negative ? "-" : "", magnitude);
}

static spargel_status append(const npy_header *header, const unsigned char *bytes,
                             spg_triplets *triplets) {
  spargel_type type = triplets->value_type;
  double parts[2] = {0, 0};
  for (int64_t i = 0; i <= (header->kind == 'c'); i++) {
    SPG_TRY(decode(header, bytes + i * header->part_bytes, type, &parts[i]));
    if (!spg_type_holds(type, parts[i]))
      return SPG_FAIL(SPARGEL_BAD_FILE, "%.17g does not fit the type %s", parts[i],
                      spargel_type_name(type));
  }
  spg_set_value(triplets->values, type, triplets->count++, (spg_complex){parts[0], parts[1]});
  return SPARGEL_OK;
}

/* Memory is allocated only as values arrive. */
static spargel_status read_elements(spg_lines *lines, const npy_header *header,
                                    spg_triplets *triplets) {
  unsigned char block[BLOCK_BYTES];
  int64_t size = (int64_t)header->part_bytes * (header->kind == 'c' ? 2 : 1);
  for (int64_t left = header->rows * header->cols; left > 0;) {
    int64_t count = spg_min(left, BLOCK_BYTES / size);
    SPG_TRY(read_exactly(lines, block, (size_t)(count * size)));
    SPG_TRY(spg_triplets_reserve(triplets, triplets->count + count));
    for (int64_t k = 0; k < count; k++)
      SPG_TRY(append(header, block + k * size, triplets));
    left -= count;
  }
  size_t more;
  SPG_TRY(spg_lines_read_bytes(lines, (char *)block, 1, &more));
  return more ? SPG_FAIL(SPARGEL_BAD_FILE, "more follows the array; save one array in a file")
              : SPARGEL_OK;
}

static spargel_field field_of(char kind) {
  if (kind == 'f' || kind == 'c')
    return kind == 'f' ? SPARGEL_FIELD_REAL : SPARGEL_FIELD_COMPLEX;
  return kind == 'u' ? SPARGEL_FIELD_UNSIGNED_INTEGER : SPARGEL_FIELD_INTEGER;
}

static spargel_status read_array(spg_lines *lines, const spg_read_request *request,
                                 spg_triplets *triplets) {
  npy_header header = {0};
  SPG_TRY(read_header(lines, &header));
  int64_t rows = header.rows, cols = header.cols;
  *request->info = (spargel_file_info){.rows = rows,
                                       .cols = cols,
                                       .entries = rows * cols,
                                       .is_array = 1,
                                       .field = field_of(header.kind)};
  if (request->header_only)
    return SPARGEL_OK;
  triplets->is_dense = true;
  bool is_expected_vector = rows == 1 && cols > 0 && cols == request->list_length;
  SPG_TRY(spg_triplets_start(triplets, is_expected_vector ? cols : rows,
                             is_expected_vector ? 1 : cols, header.kind == 'c',
                             request->value_type));
  SPG_TRY(spg_triplets_check_memory(triplets, (double)(rows * cols)));
  SPG_TRY(read_elements(lines, &header, triplets));
  return header.by_columns || rows <= 1 || cols <= 1 ? SPARGEL_OK
                                                     : spg_store_by_columns(rows, cols, triplets);
}

spargel_status spg_read_npy(spg_lines *lines, const spg_read_request *request,
                            spg_triplets *triplets) {
  spargel_status status = read_array(lines, request, triplets);
  if (status == SPARGEL_OK || lines->source->status != SPARGEL_OK)
    return status;
  return SPG_FAIL(status, "%s: %s", lines->name, spargel_last_error());
}
