/* The names by which clients know the orderings. */
#include "spargel.h"

const char *spargel_ordering_name(spargel_ordering ordering) {
  static const char *const names[] = {[SPARGEL_ORDERING_AUTO] = "auto",
                                      [SPARGEL_ORDERING_COLAMD] = "colamd",
                                      [SPARGEL_ORDERING_METIS] = "metis",
                                      [SPARGEL_ORDERING_NATURAL] = "natural",
                                      [SPARGEL_ORDERING_GIVEN] = "given",
                                      [SPARGEL_ORDERING_AMD] = "amd",
                                      [SPARGEL_ORDERING_DISSECTION] = "dissection",
                                      [SPARGEL_ORDERING_RCM] = "rcm"};
  return (size_t)ordering < sizeof names / sizeof *names ? names[ordering] : NULL;
}
