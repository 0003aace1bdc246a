/* The text of a source's member, as blocks of whole lines. Memory stays at one block whatever the
 * size of the file. */
#ifndef SPG_LINES_H
#define SPG_LINES_H

#include <string.h>

#include "io/source.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte must be its lowest");

/* A range of text, which need not end in a NUL. */
typedef struct {
  const char *first, *end;
  bool after_field; /* within a line: a field ends at `first` */
} spg_text;

typedef struct {
  spg_source *source;
  const char *name; /* for messages */
  char *buffer;
  size_t capacity, filled;
  size_t given; /* the bytes of `buffer` that were handed out */
  bool at_end;
} spg_lines;

/* Starts to read the source's current member, and handles any byte-order mark. Call spg_lines_close
 * even after a failure. */
spargel_status spg_lines_open(spg_source *source, const char *name, spg_lines *lines);

/* Stores the next block of whole lines in `block`, which is valid until the next call. It is empty
 * at the end of the file. */
spargel_status spg_lines_next(spg_lines *lines, spg_text *block);

/* Returns whether the member, of which nothing has been taken yet, begins with `mark`. */
bool spg_lines_start_with(const spg_lines *lines, const char *mark);

/* For a member that is not text. Reads `wanted` bytes, or fewer at its end, and stores their number
 * in *count. */
spargel_status spg_lines_read_bytes(spg_lines *lines, char *bytes, size_t wanted, size_t *count);

void spg_lines_close(spg_lines *lines);

/* Skips eight bytes at a time, and stops at or before the first CR or lower character. The
 * subtraction sets the top bit of such a byte, and a borrow can only affect those after it. */
static inline const char *spg_skip_to_control(const char *at, const char *end) {
  const uint64_t ones = UINT64_MAX / 0xff;
  for (uint64_t word; end - at >= 8; at += 8) {
    memcpy(&word, at, sizeof word);
    uint64_t found = (word - ('\r' + 1) * ones) & ~word & 0x80 * ones;
    if (found)
      return at + __builtin_ctzll(found) / 8;
  }
  return at;
}

/* Removes the first line from `text`, and returns it without its LF, CRLF or CR. */
static inline spg_text spg_take_line(spg_text *text) {
  const char *next = spg_skip_to_control(text->first, text->end);
  while (next < text->end && *next != '\n' && *next != '\r')
    next++;
  spg_text line = {text->first, next};
  if (next < text->end)
    next += next[0] == '\r' && next + 1 < text->end && next[1] == '\n' ? 2 : 1;
  text->first = next;
  return line;
}

#endif
