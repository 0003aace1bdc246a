// Products and quotients of complex doubles, each the bits of its two parts. Needs bits.glsl.

// As spg_term_product.
u64vec2 times(u64vec2 a, u64vec2 b) {
  bvec2 is_real = equal(u64vec2(a.y, b.y) & ~SIGN, u64vec2(0));
  uint64_t re = product_of(a.x, b.x);
  if (all(is_real))
    return u64vec2(re, 0);
  return u64vec2(
      any(is_real) ? re : sum_of(re, product_of(a.y, b.y) ^ SIGN),
      sum_of(is_real.x ? 0UL : product_of(a.y, b.x), is_real.y ? 0UL : product_of(a.x, b.y)));
}

// As spg_term_quotient.
u64vec2 over(u64vec2 a, u64vec2 b) {
  if ((b.y & ~SIGN) == 0)
    return u64vec2(quotient_of(a.x, b.x), (a.y & ~SIGN) == 0 ? 0UL : quotient_of(a.y, b.x));
  if ((b.y & ~SIGN) > (b.x & ~SIGN)) {
    a = u64vec2(a.y, a.x ^ SIGN);
    b = u64vec2(b.y, b.x ^ SIGN);
  }
  uint64_t ratio = quotient_of(b.y, b.x), scale = sum_of(b.x, product_of(b.y, ratio));
  return u64vec2(quotient_of(sum_of(a.x, product_of(a.y, ratio)), scale),
                 quotient_of(sum_of(a.y, product_of(a.x, ratio) ^ SIGN), scale));
}
