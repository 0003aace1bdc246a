#include "io/lines.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "core/host.h"

enum { FIRST_BLOCK = 1 << 16, FULL_BLOCK = 1 << 22 };

static spargel_status grow(spg_lines *lines) {
  size_t capacity = lines->capacity ? 2 * lines->capacity : FIRST_BLOCK;
  char *buffer = spg_host_resize(lines->buffer, (int64_t)capacity, 1);
  if (!buffer)
    return SPARGEL_OUT_OF_MEMORY;
  lines->buffer = buffer;
  lines->capacity = capacity;
  return SPARGEL_OK;
}

static spargel_status read_more(spg_lines *lines) {
  if (lines->filled == lines->capacity || lines->capacity < FULL_BLOCK)
    SPG_TRY(grow(lines));
  size_t room = lines->capacity - lines->filled, count;
  SPG_TRY(spg_source_read(lines->source, lines->buffer + lines->filled, room, &count));
  lines->filled += count;
  lines->at_end = count < room;
  return SPARGEL_OK;
}

bool spg_lines_start_with(const spg_lines *lines, const char *mark) {
  return lines->filled >= strlen(mark) && memcmp(lines->buffer, mark, strlen(mark)) == 0;
}

/* Windows PowerShell redirects output as UTF-16. Such a file is converted whole. */
static spargel_status convert_from_utf16(spg_lines *lines) {
  while (!lines->at_end)
    SPG_TRY(read_more(lines));
  size_t in_left = lines->filled, capacity = 2 * in_left, out_left = capacity;
  char *in = lines->buffer, *converted = spg_host_resize(NULL, (int64_t)capacity, 1),
       *out = converted;
  if (!converted)
    return SPARGEL_OUT_OF_MEMORY;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  bool opened = (intptr_t)converter != -1;
  bool done = opened && iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
  if (opened)
    iconv_close(converter);
  free(lines->buffer);
  lines->buffer = converted;
  lines->capacity = capacity;
  lines->filled = capacity - out_left;
  return done ? SPARGEL_OK
              : SPG_FAIL(SPARGEL_BAD_FILE, "%s: cannot decode its UTF-16 text", lines->name);
}

spargel_status spg_lines_open(spg_source *source, const char *name, spg_lines *lines) {
  *lines = (spg_lines){.source = source, .name = name};
  SPG_TRY(read_more(lines));
  if (spg_lines_start_with(lines, "\xff\xfe") || spg_lines_start_with(lines, "\xfe\xff"))
    return convert_from_utf16(lines);
  if (spg_lines_start_with(lines, "\xef\xbb\xbf"))
    lines->given = 3;
  return SPARGEL_OK;
}

/* Returns the number of bytes up to the last line end. A final CR is held back, because its LF may
 * follow. */
static size_t whole_lines(const spg_lines *lines) {
  size_t count = lines->filled;
  if (lines->at_end)
    return count;
  if (count > 0 && lines->buffer[count - 1] == '\r')
    count--;
  while (count > 0 && lines->buffer[count - 1] != '\n' && lines->buffer[count - 1] != '\r')
    count--;
  return count;
}

spargel_status spg_lines_next(spg_lines *lines, spg_text *block) {
  lines->filled -= lines->given;
  memmove(lines->buffer, lines->buffer + lines->given, lines->filled);
  while ((lines->given = whole_lines(lines)) == 0 && !lines->at_end) {
    /* Binary data may never end a line. It is handed on, for the parser to refuse. */
    if (memchr(lines->buffer, 0, lines->filled)) {
      lines->given = lines->filled;
      break;
    }
    SPG_TRY(read_more(lines));
  }
  *block = (spg_text){lines->buffer, lines->buffer + lines->given};
  return SPARGEL_OK;
}

spargel_status spg_lines_read_bytes(spg_lines *lines, char *bytes, size_t wanted, size_t *count) {
  size_t held = lines->filled - lines->given, more = 0;
  held = held < wanted ? held : wanted;
  memcpy(bytes, lines->buffer + lines->given, held);
  lines->given += held;
  if (held < wanted && !lines->at_end)
    SPG_TRY(spg_source_read(lines->source, bytes + held, wanted - held, &more));
  *count = held + more;
  return SPARGEL_OK;
}

void spg_lines_close(spg_lines *lines) {
  free(lines->buffer);
}
