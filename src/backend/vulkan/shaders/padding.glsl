// A packed value of -0 is padding, and is skipped (backend/packed.h). Needs product.glsl.
bool is_padding(T value) {
#if DOUBLE
  return unpackDouble2x32(value.x) == uvec2(0, 0x80000000);
#else
  return floatBitsToUint(value.x) == 0x80000000;
#endif
}

T add_slot(T sum, T value, T element) {
  return is_padding(value) ? sum : sum + times(value, element);
}
