add_executable(holdfast-load main.cc load.cc pattern.cc reply_counter.cc)
target_link_libraries(holdfast-load PRIVATE holdfast_base Boost::program_options)

file(GLOB shard_load_sources CONFIGURE_DEPENDS shard_load/*.cc)
add_executable(holdfast-shard-load ${shard_load_sources} pattern.cc)
target_link_libraries(holdfast-shard-load PRIVATE holdfast_node Boost::program_options)

pkg_check_modules(etcd_client REQUIRED IMPORTED_TARGET grpc++ protobuf)
file(GLOB lock_load_sources CONFIGURE_DEPENDS lock_load/*.cc)
add_executable(holdfast-lock-load ${lock_load_sources})
target_link_libraries(holdfast-lock-load PRIVATE holdfast_base Boost::program_options
                                                 PkgConfig::etcd_client)
