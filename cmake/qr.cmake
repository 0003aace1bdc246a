# What the QR factorization takes from other libraries: two orderings, and BLAS on the CPU.
find_path(SPARGEL_COLAMD_HEADERS colamd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(SPARGEL_COLAMD_LIBRARY colamd REQUIRED)
find_path(SPARGEL_METIS_HEADERS metis.h REQUIRED)
find_library(SPARGEL_METIS_LIBRARY metis REQUIRED)

# BLAS is loaded on first use, since OpenBLAS starts threads and reserves memory as it loads.
if(APPLE)
  set(blas /System/Library/Frameworks/Accelerate.framework/Accelerate)
else()
  set(blas libblas.so.3)
endif()
set(SPARGEL_BLAS_LIBRARY ${blas} CACHE STRING "The BLAS library, with 32-bit integers, to load")
