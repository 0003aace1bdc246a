/* The text of a source's member, as blocks of whole lines. Memory stays at one block whatever the
 * size of the file. */
#ifndef SPG_LINES_H
#define SPG_LINES_H

#include "io/source.h"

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

/* Removes the first line from `text`, and returns it without its LF, CRLF or CR. */
static inline spg_text spg_take_line(spg_text *text) {
  const char *next = text->first;
  while (next < text->end && *next != '\n' && *next != '\r')
    next++;
  spg_text line = {text->first, next};
  if (next < text->end)
    next += next[0] == '\r' && next + 1 < text->end && next[1] == '\n' ? 2 : 1;
  text->first = next;
  return line;
}

#endif
