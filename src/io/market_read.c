/* Reads a Matrix Market file from start to end, and says where a fault lies. */
#include "io/c_locale.h"
#include "io/market.h"

typedef struct {
  spg_lines lines;
  spg_text text; /* what is left of the current block */
  int64_t line;  /* the number of the line last taken */
  int64_t banner_line;
  spg_market_header header;
} reader;

static spargel_status at_line(const reader *file, int64_t line, spargel_status status) {
  if (status == SPARGEL_OK)
    return status;
  return SPG_FAIL(status, "%s, line %" PRId64 ": %s", file->lines.path, spg_max(line, 1),
                  spargel_last_error());
}

static spargel_status here(const reader *file, spargel_status status) {
  return at_line(file, file->line, status);
}

static spargel_status refill(reader *file) {
  return file->text.first < file->text.end ? SPARGEL_OK : spg_lines_next(&file->lines, &file->text);
}

/* Skips to the next line with a field, or to the banner if none was seen yet, and leaves it
 * untaken. `line` is empty at the end of the file. */
static spargel_status peek_line(reader *file, spg_text *line) {
  for (;; file->line++) {
    SPG_TRY(refill(file));
    spg_text rest = file->text, field;
    spg_text fields = *line = spg_take_line(&rest);
    if (rest.first == file->text.first || spg_take_field(&fields, &field) ||
        (!file->banner_line && spg_is_banner(*line)))
      return SPARGEL_OK;
    file->text = rest;
  }
}

static void take_line(reader *file) {
  spg_take_line(&file->text);
  file->line++;
}

/* The format that a file's first bytes suggest, among those that are taken for Matrix Market. */
static const char *other_format(spg_text text) {
  static const char *const formats[][2] = {{"PK\x03\x04", "a zip archive (.npz, .xlsx)"},
                                           {"MATLAB ", "a MATLAB .mat file"},
                                           {"\x89HDF", "an HDF5 file"},
                                           {"\x93NUMPY", "a NumPy .npy file"},
                                           {"BZh", "compressed with bzip2"},
                                           {"\xfd"
                                            "7zXZ",
                                            "compressed with xz"},
                                           {"\x28\xb5\x2f\xfd", "compressed with zstd"}};
  enum { TAR_MARK = 257 };
  size_t length = (size_t)(text.end - text.first);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (length >= strlen(formats[i][0]) &&
        !memcmp(text.first, formats[i][0], strlen(formats[i][0])))
      return formats[i][1];
  if (length >= TAR_MARK + strlen("ustar") &&
      !memcmp(text.first + TAR_MARK, "ustar", strlen("ustar")))
    return "a tar archive; unpack it first";
  return memchr(text.first, 0, length) ? "binary data" : NULL;
}

static spargel_status accept_without_banner(reader *file, spg_text line, bool allow_list) {
  const char *format = other_format(file->text);
  if (format)
    return SPG_FAIL(SPARGEL_BAD_FILE, "this is not Matrix Market text; it seems to be %s", format);
  if (line.first == line.end)
    return SPG_FAIL(SPARGEL_BAD_FILE, "the file is empty, or has only comments");
  if (!allow_list)
    return SPG_FAIL(
        SPARGEL_BAD_FILE,
        "expected a banner such as \"%%%%MatrixMarket matrix coordinate real general\", "
        "but found \"%s\"",
        spg_excerpt_of(line).text);
  file->header =
      (spg_market_header){.layout = SPG_PLAIN_LIST, .parts = 1, .cols = 1, .count = SPG_MAX_SIZE};
  return SPARGEL_OK;
}

static spargel_status read_header(reader *file, bool allow_list) {
  spg_text line;
  SPG_TRY(peek_line(file, &line));
  if (!spg_is_banner(line))
    return at_line(file, file->line + 1, accept_without_banner(file, line, allow_list));
  take_line(file);
  file->banner_line = file->line;
  SPG_TRY(here(file, spg_parse_banner(line, &file->header)));
  SPG_TRY(peek_line(file, &line));
  if (line.first == line.end)
    return here(file, SPG_FAIL(SPARGEL_BAD_FILE, "the file is truncated: it has no size line"));
  take_line(file);
  return here(file, spg_parse_sizes(line, &file->header));
}

/* Memory is taken only as values arrive, but a claim that cannot be true ends the read now. */
static spargel_status check_claims(const reader *file, spargel_type value_type,
                                   spg_triplets *triplets) {
  const spg_market_header *header = &file->header;
  triplets->listed = header->layout != SPG_COORDINATE;
  SPG_TRY(spg_triplets_start(triplets, header->rows, header->cols, header->parts == 2, value_type));
  if (header->layout == SPG_PLAIN_LIST)
    return SPARGEL_OK;
  if (2 * (double)header->count > file->lines.most_bytes) /* a digit and a separator each */
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "the size line states %" PRId64 " entries, more than the file can hold; it is "
                    "truncated, or that line is wrong",
                    header->count);
  return spg_triplets_check_memory(triplets, (double)header->count);
}

static spargel_status read_values(reader *file, int threads, spg_triplets *triplets) {
  const spg_market_header *header = &file->header;
  for (;; file->text.first = file->text.end) {
    SPG_TRY(refill(file));
    if (file->text.first == file->text.end)
      break;
    spargel_status status = spg_parse_values(header, file->text, threads, &file->line, triplets);
    SPG_TRY(here(file, status));
  }
  if (header->layout == SPG_PLAIN_LIST)
    triplets->rows = triplets->count;
  else if (triplets->count < header->count)
    return here(file,
                SPG_FAIL(SPARGEL_BAD_FILE,
                         "the file is truncated: it ends after %" PRId64 " of %" PRId64 " entries",
                         triplets->count, header->count));
  return SPARGEL_OK;
}

static spargel_status read_file(reader *file, const char *path, spargel_type value_type,
                                bool allow_list, int threads, spg_triplets *triplets) {
  SPG_TRY(spg_lines_open(path, &file->lines));
  SPG_TRY(read_header(file, allow_list));
  SPG_TRY(here(file, check_claims(file, value_type, triplets)));
  SPG_TRY(read_values(file, threads, triplets));
  return at_line(file, file->banner_line, spg_expand_symmetry(&file->header, triplets));
}

spargel_status spg_read_market(const char *path, spargel_type value_type, bool allow_list,
                               int threads, spg_triplets *triplets) {
  spg_c_locale locale;
  SPG_TRY(spg_enter_c_locale(&locale));
  reader file = {0};
  spargel_status status = read_file(&file, path, value_type, allow_list, threads, triplets);
  spg_lines_close(&file.lines);
  spg_leave_c_locale(&locale);
  return status;
}
