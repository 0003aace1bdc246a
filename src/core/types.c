#include "core/types.h"

typedef struct {
  const char *name;
  size_t size;
} type_facts;

static type_facts facts_of(spargel_type type) {
  static const type_facts facts[] = {
      [SPARGEL_F16] = {"f16", 2},     [SPARGEL_CF16] = {"cf16", 4},  [SPARGEL_BF16] = {"bf16", 2},
      [SPARGEL_CBF16] = {"cbf16", 4}, [SPARGEL_F32] = {"f32", 4},    [SPARGEL_CF32] = {"cf32", 8},
      [SPARGEL_F64] = {"f64", 8},     [SPARGEL_CF64] = {"cf64", 16}, [SPARGEL_I8] = {"i8", 1},
      [SPARGEL_I32] = {"i32", 4},     [SPARGEL_I64] = {"i64", 8},
  };
  return facts[(size_t)type < sizeof facts / sizeof *facts ? type : SPARGEL_TYPE_DEFAULT];
}

const char *spargel_type_name(spargel_type type) {
  return facts_of(type).name;
}

size_t spargel_type_size(spargel_type type) {
  return facts_of(type).size;
}

bool spg_is_index(spargel_type type) {
  return type == SPARGEL_I32 || type == SPARGEL_I64;
}

bool spg_is_integer(spargel_type type) {
  return type == SPARGEL_I8 || spg_is_index(type);
}

bool spg_is_double(spargel_type type) {
  return type == SPARGEL_F64 || type == SPARGEL_CF64;
}

size_t spg_part_size(spargel_type type) {
  return spargel_type_size(type) / (spg_is_complex(type) ? 2 : 1);
}

spargel_status spg_check_conversion(const char *name, spargel_type from, spargel_type to) {
  if (spg_is_complex(from) && !spg_is_complex(to))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s is %s, but the source is complex", name,
                    spargel_type_name(to));
  return SPARGEL_OK;
}

spargel_status spg_check_target(const char *name, spargel_type from, spargel_type to) {
  if (spg_is_complex(from) && !spg_is_complex(to))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s is complex, but the result has type %s", name,
                    spargel_type_name(to));
  return SPARGEL_OK;
}

spargel_type spg_double_type(spargel_type type) {
  return spg_is_complex(type) ? SPARGEL_CF64 : SPARGEL_F64;
}

spargel_type spg_single_type(spargel_type type) {
  return spg_is_complex(type) ? SPARGEL_CF32 : SPARGEL_F32;
}

spargel_type spg_common_type(spargel_type a, spargel_type b) {
  if (a == b)
    return a;
  if (spg_is_integer(a) && spg_is_integer(b))
    return SPARGEL_I32;
  spargel_type kind = spg_is_complex(a) ? a : b;
  bool wide = spg_is_double(a) || spg_is_double(b) || a == SPARGEL_I32 || b == SPARGEL_I32;
  return wide ? spg_double_type(kind) : spg_single_type(kind);
}

spargel_type spg_index_type_for(int64_t largest) {
  return largest <= INT32_MAX ? SPARGEL_I32 : SPARGEL_I64;
}

spargel_status spg_choose_value_type(const char *name, spargel_type fallback, spargel_type *type) {
  if (*type == SPARGEL_TYPE_DEFAULT) {
    *type = fallback;
    return SPARGEL_OK;
  }
  SPG_REQUIRE(spargel_type_name(*type), "%s is %d, which names no type", name, (int)*type);
  if (*type == SPARGEL_I64)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "%s is %s, which is not offered for values", name,
                    spargel_type_name(*type));
  return SPARGEL_OK;
}

spargel_status spg_choose_index_type(const char *name, spargel_type fallback, spargel_type *type) {
  if (*type == SPARGEL_TYPE_DEFAULT) {
    *type = fallback;
    return SPARGEL_OK;
  }
  SPG_REQUIRE(spg_is_index(*type), "%s must be SPARGEL_I32 or SPARGEL_I64", name);
  return SPARGEL_OK;
}

spargel_status spg_check_size(const char *name, int64_t size) {
  SPG_REQUIRE(size >= 0, "%s is %" PRId64 ", which is negative", name, size);
  SPG_REQUIRE(size <= SPG_MAX_SIZE, "%s is %" PRId64 ", above the limit of 2^56", name, size);
  return SPARGEL_OK;
}

spargel_status spg_check_stride(const char *name, int64_t stride, int64_t length, int64_t items) {
  SPG_TRY(spg_check_size(name, stride));
  SPG_REQUIRE(stride == 0 || stride >= length, "%s is %" PRId64 ", but must be at least %" PRId64,
              name, stride, length);
  if (spg_max(stride, length) > SPG_MAX_SIZE / items)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: a batch of %" PRId64 " is too large",
                    items);
  return SPARGEL_OK;
}
