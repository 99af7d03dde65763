find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)

holdfast_library(holdfast_replication)
target_link_libraries(holdfast_replication PUBLIC holdfast_storage holdfast_peer_proto OpenSSL::SSL
                                                  absl::strings)
