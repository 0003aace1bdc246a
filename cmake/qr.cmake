# What the factorizations take from other libraries: three orderings, and BLAS on the CPU.
find_path(SPARGEL_AMD_HEADERS amd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(SPARGEL_AMD_LIBRARY amd REQUIRED)
find_path(SPARGEL_COLAMD_HEADERS colamd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(SPARGEL_COLAMD_LIBRARY colamd REQUIRED)
find_path(SPARGEL_METIS_HEADERS metis.h REQUIRED)
find_library(SPARGEL_METIS_LIBRARY metis REQUIRED)

# BLAS is loaded on first use, since OpenBLAS starts threads and reserves memory as it loads.
set(SPARGEL_BLAS_LIBRARY "" CACHE STRING "A BLAS library, with 32-bit integers, to try before the usual ones")
