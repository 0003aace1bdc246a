file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(spargel-bench ${sources})
target_link_libraries(spargel-bench PRIVATE spargel m)
if(OpenMP_C_FOUND)
  target_link_libraries(spargel-bench PRIVATE OpenMP::OpenMP_C)
endif()

# The peers are the benchmark's alone: the library never links them.
if(SPARGEL_WITH_CUDA)
  target_sources(spargel-bench PRIVATE peers/cusparse_peer.c)
  target_compile_definitions(spargel-bench PRIVATE BENCH_WITH_CUDA)
  target_link_libraries(spargel-bench PRIVATE CUDA::cusparse CUDA::cudart_static)
endif()
