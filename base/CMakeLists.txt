find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

holdfast_library(holdfast_base)
target_link_libraries(holdfast_base PUBLIC fmt::fmt spdlog::spdlog Threads::Threads absl::strings
                                           OpenSSL::SSL PkgConfig::xxhash)
target_link_libraries(holdfast_base PRIVATE absl::flat_hash_map)

# The sanitizers bring their own allocator.
if(NOT HOLDFAST_SANITIZERS)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(holdfast_base PRIVATE PkgConfig::jemalloc)
  set_source_files_properties(allocator.cc PROPERTIES COMPILE_DEFINITIONS HOLDFAST_JEMALLOC)
endif()
