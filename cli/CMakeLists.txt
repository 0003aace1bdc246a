file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(spargel_command ${sources})
target_link_libraries(spargel_command PRIVATE spargel m)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(spargel_command PROPERTIES OUTPUT_NAME spargel
                      INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_library}")
