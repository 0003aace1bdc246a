# Builds inside Spargel's tree, or alone against an installed Spargel.
cmake_minimum_required(VERSION 3.22)
project(spargel_examples C)
if(NOT TARGET spargel::spargel)
  find_package(spargel REQUIRED)
endif()

foreach(example first_solve least_squares neighbourhoods reassemble refactorize spmm_from_cusparse wrap_arrays)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE spargel::spargel)
endforeach()
