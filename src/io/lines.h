/* A text file, gzipped or not, as blocks of whole lines. Memory stays at one block whatever the
 * size of the file, and pipes work. */
#ifndef SPG_LINES_H
#define SPG_LINES_H

#include <zlib.h>

#include "core/status.h"

typedef struct {
  const char *first, *end;
  bool after_field; /* in a line: a field ends at `first` */
} spg_text;

typedef struct {
  const char *path;
  gzFile file;
  double most_bytes; /* of text that the file could hold */
  char *buffer;
  size_t capacity, filled;
  size_t given; /* the bytes of `buffer` that were handed out */
  bool at_end;
} spg_lines;

/* Call spg_lines_close whatever this returns. */
spargel_status spg_lines_open(const char *path, spg_lines *lines);

/* The next block, valid until the next call; empty at the end of the file. */
spargel_status spg_lines_next(spg_lines *lines, spg_text *block);

void spg_lines_close(spg_lines *lines);

/* Takes the first line off `text`. A line ends in LF, CRLF or CR, which is not part of it. */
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

/* The descriptor that a path such as /dev/stdin or /dev/fd/3 names, or -1. It is better copied than
 * opened again, which fails for a socket and loses the position in a file. */
int spg_named_descriptor(const char *path);

/* Sets the message to the system's account of errno, as "cannot <action> <path>: <cause>". */
spargel_status spg_fail_with_errno(const char *action, const char *path);

#endif
