pkg_check_modules(DURABLE REQUIRED IMPORTED_TARGET rocksdb liblz4 libxxhash)

holdfast_library(holdfast_storage)
target_link_libraries(holdfast_storage PUBLIC fmt::fmt spdlog::spdlog Threads::Threads
                                              absl::flat_hash_map absl::btree absl::strings)
target_link_libraries(holdfast_storage PUBLIC holdfast_proto PkgConfig::DURABLE)

pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
target_link_libraries(holdfast_storage PRIVATE PkgConfig::lzf)

# The sanitizers bring their own allocator.
if(NOT HOLDFAST_SANITIZERS)
  find_package(mimalloc REQUIRED)
  target_link_libraries(holdfast_storage PRIVATE mimalloc)
endif()
