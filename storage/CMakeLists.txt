holdfast_library(holdfast_storage)
target_link_libraries(holdfast_storage PUBLIC fmt::fmt spdlog::spdlog Threads::Threads
                                              absl::flat_hash_map absl::btree absl::strings)
