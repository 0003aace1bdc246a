/* Finds or checks the field and the symmetry of what is about to be written. */
#include "io/market.h"
#include "io/write.h"

typedef struct {
  int64_t row, column;
} place;

static place place_of(const spg_contents *what, int64_t k) {
  const spg_triplets *all = &what->triplets;
  if (!all->is_dense)
    return (place){spg_triplet_row(all, k), spg_triplet_column(all, k)};
  return what->order == SPARGEL_ROW_MAJOR ? (place){k / all->cols, k % all->cols}
                                          : (place){k % all->rows, k / all->rows};
}

static bool belongs_to(spargel_field field, spg_complex value) {
  if (value.im != 0 || field == SPARGEL_FIELD_REAL)
    return value.im == 0;
  return isfinite(value.re) && value.re == floor(value.re) &&
         (field == SPARGEL_FIELD_INTEGER || value.re >= 0);
}

static spargel_status check_field(const spg_contents *what) {
  const spg_triplets *all = &what->triplets;
  spargel_field field = what->options.field;
  SPG_REQUIRE(field != SPARGEL_FIELD_PATTERN || !all->is_dense,
              "only a sparse matrix can be written as a pattern");
  if (field == SPARGEL_FIELD_PATTERN || field == SPARGEL_FIELD_COMPLEX)
    return SPARGEL_OK;
  for (int64_t k = 0; k < all->count; k++)
    if (!belongs_to(field, spg_triplet_value(all, k)))
      return SPG_FAIL(SPARGEL_TYPE_MISMATCH,
                      "the field cannot be %s, because of the value in row %" PRId64
                      " and column %" PRId64 ", counting from 0",
                      spg_field_name(field), place_of(what, k).row, place_of(what, k).column);
  return SPARGEL_OK;
}

static spargel_field find_field(const spg_triplets *all) {
  bool all_ones = !all->is_dense;
  for (int64_t k = 0; k < all->count; k++) {
    spg_complex value = spg_triplet_value(all, k);
    if (!belongs_to(SPARGEL_FIELD_INTEGER, value))
      return spg_field_of(all->value_type);
    all_ones = all_ones && value.re == 1;
  }
  return all_ones ? SPARGEL_FIELD_PATTERN : SPARGEL_FIELD_INTEGER;
}

/* Stores the value at a place, and returns whether it is an entry. */
static bool look_up(const spg_contents *what, place at, spg_complex *value) {
  const spg_triplets *all = &what->triplets;
  if (all->is_dense) {
    *value = spg_element_at(what, at.row, at.column);
    return true;
  }
  for (int64_t first = 0, last = all->count; first < last;) {
    int64_t middle = first + (last - first) / 2;
    place found = place_of(what, middle);
    int order = spg_compare_places(found.row, found.column, at.row, at.column);
    if (order == 0) {
      *value = spg_triplet_value(all, middle);
      return true;
    }
    *(order < 0 ? &first : &last) = middle + (order < 0);
  }
  *value = (spg_complex){0, 0};
  return false;
}

static bool agree(double a, double b, bool bit_for_bit) {
  if (a == b)
    return !bit_for_bit || !signbit(a) == !signbit(b);
  return isnan(a) && isnan(b) && (!bit_for_bit || spg_image_of(a) == spg_image_of(b));
}

/* Returns whether entry k agrees with its mirror image. To be lossless, the two must also both be
 * stored, and agree in the sign of a zero. */
static bool is_mirrored(const spg_contents *what, spargel_file_symmetry symmetry, bool lossless,
                        int64_t k) {
  spargel_field field = what->options.field;
  place at = place_of(what, k);
  spg_complex value = spg_triplet_value(&what->triplets, k), other = value;
  bool on_diagonal = at.row == at.column;
  bool stored = on_diagonal || look_up(what, (place){at.column, at.row}, &other);
  if (lossless ? !stored : field == SPARGEL_FIELD_PATTERN)
    return stored;
  bool bit_for_bit = lossless && !spg_is_whole_field(field);
  if (on_diagonal && symmetry == SPARGEL_FILE_SKEW) /* an array leaves it out */
    return agree(value.re, 0, bit_for_bit) && agree(value.im, 0, bit_for_bit);
  if (on_diagonal)
    return symmetry == SPARGEL_FILE_SYMMETRIC || value.im == 0;
  other = spg_mirror_of(symmetry, field == SPARGEL_FIELD_COMPLEX, other);
  return agree(value.re, other.re, bit_for_bit) && agree(value.im, other.im, bit_for_bit);
}

static spargel_file_symmetry find_symmetry(const spg_contents *what) {
  const spg_triplets *all = &what->triplets;
  spargel_file_symmetry last =
      what->options.field == SPARGEL_FIELD_COMPLEX ? SPARGEL_FILE_HERMITIAN : SPARGEL_FILE_SKEW;
  if (what->options.field == SPARGEL_FIELD_PATTERN)
    last = SPARGEL_FILE_SYMMETRIC;
  if (all->rows != all->cols)
    return SPARGEL_FILE_GENERAL;
  for (spargel_file_symmetry symmetry = SPARGEL_FILE_SYMMETRIC; symmetry <= last; symmetry++) {
    int64_t k = 0;
    while (k < all->count && is_mirrored(what, symmetry, true, k))
      k++;
    if (k == all->count)
      return symmetry;
  }
  return SPARGEL_FILE_GENERAL;
}

static bool is_lower_triangle(const spg_contents *what) {
  const spg_triplets *all = &what->triplets;
  for (int64_t k = 0; k < all->count; k++) {
    spg_complex value = spg_triplet_value(all, k);
    if (place_of(what, k).row < place_of(what, k).column &&
        (value.re != 0 || value.im != 0 || what->options.field == SPARGEL_FIELD_PATTERN))
      return false;
  }
  return true;
}

/* A lower triangle stands for the whole matrix, as it does in the file. */
static spargel_status check_symmetry(const spg_contents *what) {
  const spg_triplets *all = &what->triplets;
  spargel_file_symmetry symmetry = what->options.symmetry;
  SPG_REQUIRE(all->rows == all->cols, "a %" PRId64 " x %" PRId64 " matrix cannot be written as %s",
              all->rows, all->cols, spg_symmetry_name(symmetry));
  SPG_REQUIRE(what->options.field != SPARGEL_FIELD_PATTERN || symmetry != SPARGEL_FILE_SKEW,
              "a pattern cannot be skew-symmetric");
  bool only_diagonal = is_lower_triangle(what);
  for (int64_t k = 0; k < all->count; k++) {
    place at = place_of(what, k);
    SPG_REQUIRE((only_diagonal && at.row != at.column) || is_mirrored(what, symmetry, false, k),
                "the matrix is not %s in row %" PRId64 " and column %" PRId64
                ", counting from 0; write it as general%s",
                spg_symmetry_name(symmetry), at.row, at.column,
                at.row == at.column ? "" : ", or give only its lower triangle");
  }
  return SPARGEL_OK;
}

spargel_status spg_settle_banner(spg_contents *what) {
  spargel_write_options *options = &what->options;
  if (options->field == SPARGEL_FIELD_DEFAULT)
    options->field = spg_field_of(what->triplets.value_type);
  else if (options->field == SPARGEL_FIELD_AUTO)
    options->field = find_field(&what->triplets);
  else
    SPG_TRY(check_field(what));
  if (options->symmetry == SPARGEL_FILE_AUTO_SYMMETRY)
    options->symmetry = find_symmetry(what);
  else if (options->symmetry != SPARGEL_FILE_GENERAL)
    SPG_TRY(check_symmetry(what));
  return SPARGEL_OK;
}
