add_executable(holdfast-load main.cc batch.cc load.cc ${PROJECT_SOURCE_DIR}/storage/result.cc)
target_link_libraries(holdfast-load PRIVATE Boost::program_options fmt::fmt)
