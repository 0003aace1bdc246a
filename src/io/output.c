#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/lines.h"

enum { NAME_ATTEMPTS = 1000, BUFFER_BYTES = 1 << 18 };

/* In the target's directory, since a rename cannot cross file systems. Unlike mkstemp, this leaves
 * a new file's permissions to the umask. */
static int create_temporary(spg_output *output) {
  const char *slash = strrchr(output->target, '/');
  int directory = slash ? (int)(slash - output->target) + 1 : 0, descriptor = -1;
  errno = EEXIST;
  for (int attempt = 0; descriptor < 0 && errno == EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
    snprintf(output->temporary, sizeof output->temporary, "%.*s.spargel-%ld-%d", directory,
             output->target, (long)getpid(), attempt);
    descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor < 0)
    output->temporary[0] = 0;
  return descriptor;
}

static int open_descriptor(spg_output *output) {
  const char *path = output->path;
  int named = spg_named_descriptor(path);
  if (named >= 0) /* it may lead to a regular file, but one that must not be replaced */
    return fcntl(named, F_DUPFD_CLOEXEC, 0);
  struct stat old;
  if (stat(path, &old) != 0) {
    if (errno != ENOENT || !*path)
      return -1;
    snprintf(output->target, sizeof output->target, "%s", path);
    return create_temporary(output);
  }
  if (!S_ISREG(old.st_mode))
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (access(path, W_OK) != 0 || !realpath(path, output->target))
    return -1;
  int descriptor = create_temporary(output);
  if (descriptor >= 0)
    fchmod(descriptor, old.st_mode & 0777);
  return descriptor;
}

spargel_status spg_output_open(const char *path, spg_output *output) {
  *output = (spg_output){.path = path};
  output->descriptor = open_descriptor(output);
  /* zlib closes the descriptor that it is given; ours stays open for fsync. */
  int copy = output->descriptor < 0 ? -1 : fcntl(output->descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0)
    return spg_fail_with_errno("write", path);
  const char *suffix = strrchr(path, '.');
  output->file = gzdopen(copy, suffix && strcmp(suffix, ".gz") == 0 ? "wb" : "wbT");
  if (!output->file) {
    close(copy);
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "cannot write %s: out of host memory", path);
  }
  gzbuffer(output->file, BUFFER_BYTES);
  return SPARGEL_OK;
}

spargel_status spg_output_write(spg_output *output, const char *text, size_t length) {
  if (gzwrite(output->file, text, (unsigned)length) != (int)length)
    return spg_fail_with_errno("write", output->path);
  return SPARGEL_OK;
}

spargel_status spg_output_close(spg_output *output, spargel_status status) {
  bool replaces = output->temporary[0] != 0;
  if (output->file && gzclose(output->file) != Z_OK && status == SPARGEL_OK)
    status = spg_fail_with_errno("write", output->path);
  if (replaces && status == SPARGEL_OK &&
      (fsync(output->descriptor) != 0 || rename(output->temporary, output->target) != 0))
    status = spg_fail_with_errno("write", output->path);
  if (replaces && status != SPARGEL_OK)
    unlink(output->temporary);
  if (output->descriptor >= 0)
    close(output->descriptor);
  return status;
}
