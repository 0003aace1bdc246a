# The package is Python files, with the library and the command in its _native directory.
if(SKBUILD)
  # A wheel cannot hold links, so the library is one file, under the name that the command looks for.
  set_property(TARGET spargel PROPERTY VERSION)
  set_target_properties(spargel_command PROPERTIES
                        INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
  install(TARGETS spargel spargel_command LIBRARY DESTINATION spargel/_native NAMELINK_SKIP
                                          RUNTIME DESTINATION spargel/_native)
  return()
endif()

# With build/python on PYTHONPATH, the package runs from the sources and this build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/spargel)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/spargel spargel/*.py)
file(MAKE_DIRECTORY ${package}/_native)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/spargel/${module} ${package}/${module} SYMBOLIC)
endforeach()
foreach(file spargel libspargel.so.0 libspargel.0.dylib)
  file(CREATE_LINK ../../../${file} ${package}/_native/${file} SYMBOLIC)
endforeach()
