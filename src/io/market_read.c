/* Reads a Matrix Market file from start to end, and says where a fault lies. */
#include "io/c_locale.h"
#include "io/market.h"
#include "io/members.h"
#include "io/npy.h"
#include "io/other_formats.h"

typedef struct {
  const spg_read_request *request;
  spg_triplets *triplets;
  spg_lines lines;
  spg_text text; /* what is left of the current block */
  int64_t line;  /* the number of the line last taken */
  int64_t banner_line;
  spg_market_header header;
  spg_table_rows rows;
  spg_table_brackets brackets;
} reader;

static spargel_status at_line(const reader *file, int64_t line, spargel_status status) {
  if (status == SPARGEL_OK)
    return status;
  return SPG_FAIL(status, "%s, line %" PRId64 ": %s", file->lines.name, spg_max(line, 1),
                  spargel_last_error());
}

static spargel_status here(const reader *file, spargel_status status) {
  return at_line(file, file->line, status);
}

static spargel_status refill(reader *file) {
  return file->text.first < file->text.end ? SPARGEL_OK : spg_lines_next(&file->lines, &file->text);
}

/* Skips to the next line that has a field, or to the banner if none has been seen, and stores it
 * without consuming it. `line` is empty at the end of the file. */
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

static spargel_status accept_without_banner(const reader *file, spg_text line) {
  SPG_TRY(spg_refuse_other_format(file->text));
  if (line.first == line.end)
    return SPG_FAIL(SPARGEL_BAD_FILE, "the file is empty, or has only comments");
  return file->request->may_be_dense ? SPARGEL_OK : spg_refuse_as_sparse(file->text);
}

static spargel_status start_table(reader *file, spg_text line) {
  spg_market_header *header = &file->header;
  SPG_TRY(at_line(file, file->line + 1, accept_without_banner(file, line)));
  *header =
      (spg_market_header){.layout = SPG_NO_BANNER, .parts = 1, .cols = 1, .count = SPG_MAX_SIZE};
  file->brackets = spg_find_brackets(file->text);
  if (!spg_parse_headings(line, &header->labels))
    return at_line(file, file->line + 1, spg_check_first_lines(file->text));
  take_line(file);
  SPG_TRY(peek_line(file, &line));
  if (line.first == line.end)
    return here(file, SPG_FAIL(SPARGEL_BAD_FILE, "the file has headings, but no rows"));
  spg_find_first_label(line, &header->labels);
  return SPARGEL_OK;
}

static spargel_status read_header(reader *file) {
  spg_text line;
  SPG_TRY(peek_line(file, &line));
  if (!spg_is_banner(line))
    return start_table(file, line);
  take_line(file);
  file->banner_line = file->line;
  SPG_TRY(here(file, spg_parse_banner(line, &file->header)));
  SPG_TRY(peek_line(file, &line));
  if (line.first == line.end)
    return here(file, SPG_FAIL(SPARGEL_BAD_FILE, "the file is truncated: it has no size line"));
  take_line(file);
  return here(file, spg_parse_sizes(line, &file->header));
}

/* Memory is allocated only as values arrive, but a size line that the file or the memory cannot
 * satisfy is refused at once. */
static spargel_status check_stated_sizes(const reader *file, spg_triplets *triplets) {
  const spg_market_header *header = &file->header;
  triplets->is_dense = header->layout != SPG_COORDINATE;
  SPG_TRY(spg_triplets_start(triplets, header->rows, header->cols, header->parts == 2,
                             file->request->value_type));
  if (header->layout == SPG_NO_BANNER)
    return SPARGEL_OK;
  triplets->is_hypersparse = file->request->may_be_dense && !triplets->is_dense &&
                             header->rows > 1 << 26 && header->rows > 16 * header->count;
  if (2 * (double)header->count > file->lines.source->most_bytes) /* a digit and a separator each */
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "the size line states %" PRId64 " entries, more than the file can hold; it is "
                    "truncated, or that line is wrong",
                    header->count);
  return spg_triplets_check_memory(triplets, (double)header->count);
}

static spargel_status read_values(reader *file, spg_triplets *triplets) {
  int threads = file->lines.source->context->threads;
  const spg_market_header *header = &file->header;
  for (;; file->text.first = file->text.end) {
    SPG_TRY(refill(file));
    if (file->text.first == file->text.end)
      break;
    spargel_status status =
        spg_parse_values(header, file->text, threads, &file->line, &file->rows, triplets);
    SPG_TRY(here(file, status));
  }
  if (header->layout != SPG_NO_BANNER && triplets->count < header->count)
    return here(file,
                SPG_FAIL(SPARGEL_BAD_FILE,
                         "the file is truncated: it ends after %" PRId64 " of %" PRId64 " entries",
                         triplets->count, header->count));
  return SPARGEL_OK;
}

static spargel_status shape_table(reader *file, spg_triplets *triplets) {
  const spg_table_labels *labels = &file->header.labels;
  spargel_status status =
      labels->delimiter
          ? spg_store_by_columns(file->rows.rows, labels->columns, triplets)
          : spg_shape_table(&file->rows, file->request, file->brackets, &file->line, triplets);
  *file->request->info = spg_info_of(triplets);
  return here(file, status);
}

static spargel_file_info info_of(const spg_market_header *header) {
  bool is_array = header->layout == SPG_ARRAY;
  return (spargel_file_info){.rows = header->rows,
                             .cols = header->cols,
                             .entries = is_array ? header->rows * header->cols : header->count,
                             .is_array = is_array,
                             .field = header->field,
                             .symmetry = header->symmetry};
}

static spargel_status read_text(reader *file, spg_triplets *triplets) {
  SPG_TRY(read_header(file));
  if (file->header.layout != SPG_NO_BANNER) {
    *file->request->info = info_of(&file->header);
    if (file->request->header_only)
      return SPARGEL_OK;
  }
  SPG_TRY(here(file, check_stated_sizes(file, triplets)));
  SPG_TRY(read_values(file, triplets));
  if (file->header.layout == SPG_NO_BANNER)
    return shape_table(file, triplets);
  SPG_TRY(at_line(file, file->banner_line, spg_check_integer_sums(&file->header, triplets)));
  return at_line(file, file->banner_line, spg_expand_symmetry(&file->header, triplets));
}

static spargel_status read_member(spg_source *source, const char *name, void *blank_reader) {
  reader file = *(const reader *)blank_reader;
  spg_triplets_free(file.triplets);
  spargel_status status = spg_lines_open(source, name, &file.lines);
  if (status == SPARGEL_OK)
    status = spg_lines_start_with(&file.lines, SPG_NPY_MARK)
                 ? spg_read_npy(&file.lines, file.request, file.triplets)
                 : read_text(&file, file.triplets);
  spg_lines_close(&file.lines);
  return status;
}

spargel_status spg_read_market(spargel_context *context, const char *path,
                               const spg_read_request *request, spg_triplets *triplets) {
  spg_c_locale locale;
  SPG_TRY(spg_enter_c_locale(&locale));
  reader blank = {.request = request, .triplets = triplets};
  spargel_status status = spg_read_main_member(context, path, read_member, &blank);
  spg_leave_c_locale(&locale);
  return status;
}
