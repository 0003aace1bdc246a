#include "io/compression.h"

#include <archive.h>
#include <string.h>
#include <strings.h>

#include "io/paths.h"

static int add_gzip(struct archive *writer) {
  int result = archive_write_add_filter_gzip(writer);
  /* Without the time, the same matrix gives the same bytes. */
  return result == ARCHIVE_OK ? archive_write_set_filter_option(writer, "gzip", "timestamp", NULL)
                              : result;
}

/* libarchive's functions for each compression return ARCHIVE_WARN if they would start another
 * program. */
static const struct {
  const char *suffix;
  int (*allow)(struct archive *reader), (*add)(struct archive *writer);
} compressions[] = {{".gz", NULL, add_gzip},
                    {".bz2", archive_read_support_filter_bzip2, archive_write_add_filter_bzip2},
                    {".xz", archive_read_support_filter_xz, archive_write_add_filter_xz},
                    {".zst", archive_read_support_filter_zstd, archive_write_add_filter_zstd},
                    {".lz4", archive_read_support_filter_lz4, archive_write_add_filter_lz4},
                    {".lz", archive_read_support_filter_lzip, archive_write_add_filter_lzip}};

enum { COMPRESSIONS = sizeof compressions / sizeof *compressions };

/* A filter cannot be removed from a reader, so each is first tried on a spare one. */
bool spg_allow_decompression(struct archive *reader) {
  struct archive *trial = archive_read_new();
  if (!trial)
    return false;
  for (int i = 0; i < COMPRESSIONS; i++)
    if (compressions[i].allow && compressions[i].allow(trial) == ARCHIVE_OK)
      compressions[i].allow(reader);
  archive_read_free(trial);
  return true;
}

static bool names_another_format(const char *path) {
  static const char *const suffixes[] = {".tar",     ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst",
                                         ".tar.lz4", ".tar.lz", ".tgz",     ".tbz",    ".tbz2",
                                         ".txz",     ".tzst",   ".zip",     ".7z",     ".rar",
                                         ".gzip",    ".bz",     ".bzip2",   ".zstd",   ".lzma",
                                         ".lzo",     ".br",     ".h5",      ".hdf5",   ".xlsx"};
  for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
    if (spg_has_suffix(path, suffixes[i]))
      return true;
  /* In lower case it is more likely a coordinate than the suffix of Unix compress. */
  return spg_has_suffix(path, ".Z") && path[strlen(path) - 1] == 'Z';
}

bool spg_names_format(const char *path, const char *suffix) {
  size_t end = strlen(path), length = strlen(suffix);
  for (int i = 0; i < COMPRESSIONS; i++)
    if (spg_has_suffix(path, compressions[i].suffix))
      end -= strlen(compressions[i].suffix);
  return end >= length && strncasecmp(path + end - length, suffix, length) == 0;
}

spargel_status spg_choose_compression(struct archive *writer, const char *path) {
  if (names_another_format(path))
    return SPG_FAIL(SPARGEL_UNSUPPORTED,
                    "cannot write %s: its name says a format that Spargel does not write; to "
                    "compress it, use a name such as A.mtx.gz, or .bz2, .xz, .zst, .lz4 or .lz",
                    path);
  for (int i = 0; i < COMPRESSIONS; i++)
    if (spg_has_suffix(path, compressions[i].suffix) && compressions[i].add(writer) != ARCHIVE_OK)
      return SPG_FAIL(SPARGEL_UNSUPPORTED, "cannot write %s: this build of libarchive lacks %s",
                      path, compressions[i].suffix);
  return SPARGEL_OK;
}
