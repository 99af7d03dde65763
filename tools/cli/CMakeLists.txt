file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(holdfast ${sources})
target_link_libraries(holdfast PRIVATE holdfast_node Boost::json
                                       Boost::program_options)

pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET GLOBAL hiredis)
target_link_libraries(holdfast_base PRIVATE PkgConfig::hiredis)
