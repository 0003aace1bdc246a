/* The names of methods, preconditioners and orderings. */
#include "harness.h"

static void assert_names(const char *(*name_of)(int), const char *const *released, int count) {
  int all = 0;
  for (; name_of(all); all++)
    for (int earlier = 0; earlier < all; earlier++)
      assert_string_not_equal(name_of(all), name_of(earlier));
  assert_true(all >= count);
  for (int i = 0; i < count; i++)
    assert_string_equal(name_of(i), released[i]);
  assert_null(name_of(-1));
  assert_null(name_of(1000));
}

static const char *method_name(int method) {
  return spargel_method_name(method);
}

static const char *precond_name(int precond) {
  return spargel_precond_name(precond);
}

static const char *ordering_name(int ordering) {
  return spargel_ordering_name(ordering);
}

TEST(every_choice_has_a_name_of_its_own_and_released_names_stay) {
  const char *const methods[] = {"auto", "cg", "bicgstab", "gmres", "minres", "lsmr"};
  const char *const preconds[] = {"auto", "none", "jacobi",    "block-jacobi",
                                  "ilu0", "ic0",  "chebyshev", "callback"};
  const char *const orderings[] = {"auto", "colamd", "metis", "natural", "given", "amd"};
  assert_names(method_name, methods, COUNT(methods));
  assert_names(precond_name, preconds, COUNT(preconds));
  assert_names(ordering_name, orderings, COUNT(orderings));
}
