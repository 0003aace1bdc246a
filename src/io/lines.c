#include "io/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/host.h"

enum { FIRST_BLOCK = 1 << 16, FULL_BLOCK = 1 << 24, LARGEST_READ = 1 << 30 };

/* Deflate cannot shrink anything by more than this (zlib's technical notes). */
static const double LARGEST_GZIP_RATIO = 1032;

spargel_status spg_fail_with_errno(const char *action, const char *path) {
  spargel_status status = errno == ENOMEM ? SPARGEL_OUT_OF_MEMORY : SPARGEL_IO_ERROR;
  return SPG_FAIL(status, "cannot %s %s: %s", action, path, strerror(errno));
}

int spg_named_descriptor(const char *path) {
  static const char *const streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
  static const char numbered[] = "/dev/fd/";
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (strcmp(path, streams[descriptor]) == 0)
      return descriptor;
  if (strncmp(path, numbered, strlen(numbered)) != 0)
    return -1;
  char *end;
  long number = strtol(path + strlen(numbered), &end, 10);
  return end > path + strlen(numbered) && !*end && number >= 0 && number <= INT_MAX ? (int)number
                                                                                    : -1;
}

static gzFile open_to_read(const char *path) {
  int named = spg_named_descriptor(path);
  int descriptor = named < 0 ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(named, F_DUPFD_CLOEXEC, 0);
  gzFile file = gzdopen(descriptor, "rb");
  if (!file && descriptor >= 0) {
    close(descriptor);
    errno = ENOMEM;
  }
  return file;
}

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
  size_t room = lines->capacity - lines->filled;
  int wanted = room < LARGEST_READ ? (int)room : LARGEST_READ, error;
  int count = gzread(lines->file, lines->buffer + lines->filled, (unsigned)wanted);
  gzerror(lines->file, &error);
  if (error == Z_ERRNO || error == Z_MEM_ERROR)
    return spg_fail_with_errno("read", lines->path);
  if (error != Z_OK)
    return SPG_FAIL(SPARGEL_BAD_FILE, "%s: the gzip data is %s", lines->path,
                    error == Z_BUF_ERROR ? "truncated" : "damaged");
  lines->filled += (size_t)count;
  lines->at_end = count < wanted;
  return SPARGEL_OK;
}

static bool starts_with(const spg_lines *lines, const char *mark) {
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
              : SPG_FAIL(SPARGEL_BAD_FILE, "%s: cannot decode its UTF-16 text", lines->path);
}

spargel_status spg_lines_open(const char *path, spg_lines *lines) {
  *lines = (spg_lines){.path = path, .file = open_to_read(path), .most_bytes = INFINITY};
  if (!lines->file)
    return spg_fail_with_errno("open", path);
  gzbuffer(lines->file, FIRST_BLOCK);
  SPG_TRY(read_more(lines));
  struct stat facts;
  if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0)
    lines->most_bytes = (double)facts.st_size * (gzdirect(lines->file) ? 1 : LARGEST_GZIP_RATIO);
  if (starts_with(lines, "\xff\xfe") || starts_with(lines, "\xfe\xff"))
    return convert_from_utf16(lines);
  if (starts_with(lines, "\xef\xbb\xbf"))
    lines->given = 3;
  return SPARGEL_OK;
}

/* The bytes up to the last line end. A final CR is held back, since its LF may follow. */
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

void spg_lines_close(spg_lines *lines) {
  if (lines->file)
    gzclose(lines->file);
  free(lines->buffer);
}
