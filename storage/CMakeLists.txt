pkg_check_modules(DURABLE REQUIRED IMPORTED_TARGET rocksdb liblz4)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)

holdfast_library(holdfast_storage)
target_link_libraries(holdfast_storage PUBLIC holdfast_base holdfast_proto PkgConfig::DURABLE
                                              absl::flat_hash_map absl::btree)
target_link_libraries(holdfast_storage PRIVATE PkgConfig::hwy PkgConfig::isal PkgConfig::lzf)
