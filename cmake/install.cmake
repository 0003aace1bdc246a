# What packagers get: the libraries, headers, command, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/spargel)

# The package finds the orderings on its user's machine, so their paths here are not exported.
get_target_property(links spargel_static INTERFACE_LINK_LIBRARIES)
foreach(library IN LISTS SPARGEL_AMD_LIBRARY SPARGEL_COLAMD_LIBRARY SPARGEL_METIS_LIBRARY)
  string(REPLACE "${library}" "$<BUILD_INTERFACE:${library}>" links "${links}")
endforeach()
set_target_properties(spargel_static PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")

if(SPARGEL_LOCAL_ARCHITECTURES)
  install(CODE "message(WARNING \"These CUDA kernels were built for this machine only \
(${SPARGEL_LOCAL_ARCHITECTURES}). Configure with -DSPARGEL_CUDA_FOR=all to build them for every GPU.\")")
endif()
install(TARGETS spargel EXPORT spargel-shared)
install(TARGETS spargel_static EXPORT spargel-static)
install(TARGETS spargel_command)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT spargel-shared NAMESPACE spargel:: DESTINATION ${package_directory})
install(EXPORT spargel-static NAMESPACE spargel:: DESTINATION ${package_directory})

configure_file(cmake/spargel-config.cmake.in spargel-config.cmake @ONLY)
write_basic_package_version_file(spargel-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/spargel-config.cmake
              ${PROJECT_BINARY_DIR}/spargel-config-version.cmake DESTINATION ${package_directory})

# Paths are relative to the file, so that `cmake --install --prefix` and moved trees work.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_private "")
foreach(library IN LISTS SPARGEL_AMD_LIBRARY SPARGEL_COLAMD_LIBRARY SPARGEL_METIS_LIBRARY LibArchive_LIBRARIES)
  cmake_path(GET library PARENT_PATH directory)
  if(NOT directory IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    string(APPEND pc_private "-L${directory} ")
  endif()
endforeach()
string(APPEND pc_private "-lamd -lcolamd -lsuitesparseconfig -lmetis -larchive -lm -lz -ldl -lpthread")
if(NOT Iconv_IS_BUILT_IN)
  string(APPEND pc_private " -liconv")
endif()
foreach(name IN LISTS OpenMP_C_LIB_NAMES)
  string(APPEND pc_private " -l${name}")
endforeach()
if(SPARGEL_WITH_CUDA)
  string(APPEND pc_private " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lstdc++ -ldl -lrt -lpthread")
endif()
configure_file(cmake/spargel.pc.in spargel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/spargel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
