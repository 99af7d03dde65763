pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(holdfast ${sources})
target_link_libraries(holdfast PRIVATE holdfast_node PkgConfig::hiredis Boost::json
                                       Boost::program_options)
