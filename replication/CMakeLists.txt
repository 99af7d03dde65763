find_package(OpenSSL REQUIRED COMPONENTS Crypto)

holdfast_library(holdfast_replication)
target_link_libraries(holdfast_replication PUBLIC holdfast_storage OpenSSL::Crypto)
