/* A pipe cannot be read twice, so each member that is a better candidate than all before it is read
 * as it comes. A failure to read it is reported only if no better candidate follows. */
#include "io/members.h"

#include <stdio.h>
#include <string.h>

#include "io/fields.h"
#include "io/paths.h"

typedef enum { HIDDEN, OTHER_FILE, MATRIX_FILE, MAIN_FILE } rank;

typedef struct {
  rank rank;
  spg_excerpt name, rival; /* another member of the same rank */
  bool has_rival;
  spargel_status status;
  char cause[SPG_MESSAGE_BYTES];
} choice;

static bool is_named_like_its_directory(const char *member, const char *base) {
  size_t stem = strlen(base) - strlen(".mtx");
  if ((size_t)(base - member) <= stem)
    return false;
  const char *directory = base - 1 - stem;
  return (directory == member || directory[-1] == '/') && memcmp(directory, base, stem) == 0;
}

static rank rank_of(const char *member) {
  const char *base = spg_base_name(member);
  if (*base == '.') /* macOS adds ._NAME.mtx and .DS_Store */
    return HIDDEN;
  if (!spg_has_suffix(base, ".mtx"))
    return OTHER_FILE;
  return is_named_like_its_directory(member, base) ? MAIN_FILE : MATRIX_FILE;
}

static void consider(spg_source *source, spg_member_reader *read, void *data, choice *best) {
  const char *member = source->member;
  spg_excerpt name = spg_excerpt_of((spg_text){member, member + strlen(member)});
  rank its = rank_of(member);
  if (its == best->rank && !best->has_rival) {
    best->rival = name;
    best->has_rival = true;
  }
  if (its <= best->rank)
    return;
  char full_name[SPG_MESSAGE_BYTES];
  snprintf(full_name, sizeof full_name, "%s (%s)", source->path, name.text);
  *best = (choice){.rank = its, .name = name, .status = read(source, full_name, data)};
  snprintf(best->cause, sizeof best->cause, "%s", spargel_last_error());
}

static spargel_status outcome_of(const char *path, const choice *best) {
  if (best->rank == HIDDEN)
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "%s, line 1: the file is empty, an archive of no files, or binary data", path);
  if (best->has_rival && spg_has_suffix(best->name.text, ".npy"))
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "%s: this is a NumPy archive of several arrays, such as %s and %s; if it is a "
                    "sparse matrix, read it with load_npz in Python, and save it with mmwrite",
                    path, best->name.text, best->rival.text);
  if (best->has_rival)
    return SPG_FAIL(
        SPARGEL_BAD_FILE, "%s: the archive holds %s, such as %s and %s; unpack %s", path,
        best->rank == OTHER_FILE ? "no .mtx file, but others" : "several matrices", best->name.text,
        best->rival.text,
        best->rank == OTHER_FILE ? "it, or save it as Matrix Market" : "the one to read");
  return best->status == SPARGEL_OK ? SPARGEL_OK : SPG_FAIL(best->status, "%s", best->cause);
}

static spargel_status read_members(spg_source *source, spg_member_reader *read, void *data) {
  bool found;
  SPG_TRY(spg_source_next_member(source, &found));
  if (found && !source->member)
    return read(source, source->path, data);
  choice best = {.rank = HIDDEN};
  while (found) {
    consider(source, read, data, &best);
    SPG_TRY(source->status);
    SPG_TRY(spg_source_next_member(source, &found));
  }
  return outcome_of(source->path, &best);
}

spargel_status spg_read_main_member(spargel_context *context, const char *path,
                                    spg_member_reader *read, void *data) {
  spg_source source;
  spargel_status status = spg_source_open(context, path, &source);
  if (status == SPARGEL_OK)
    status = read_members(&source, read, data);
  spg_source_close(&source);
  return status;
}
