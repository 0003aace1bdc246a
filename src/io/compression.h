/* The compressions that libarchive may use. If it was built without one, it would start an external
 * program for it, which the library never allows. */
#ifndef SPG_COMPRESSION_H
#define SPG_COMPRESSION_H

#include "core/status.h"

struct archive;

/* Enables on `reader` every built-in decompression except gzip, which zlib handles. Returns false
 * if memory ran out. */
bool spg_allow_decompression(struct archive *reader);

/* Returns whether `path` ends in `suffix`, apart from the suffix of a compression. */
bool spg_names_format(const char *path, const char *suffix);

/* Adds to `writer` the compression that the suffix of `path` names, if any. Fails with
 * SPARGEL_UNSUPPORTED for the suffix of a format that cannot be written. */
spargel_status spg_choose_compression(struct archive *writer, const char *path);

#endif
