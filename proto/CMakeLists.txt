find_package(Protobuf REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)

set(out ${CMAKE_CURRENT_BINARY_DIR})
set(protoc protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR})

add_custom_command(
  OUTPUT ${out}/stored.pb.cc ${out}/stored.pb.h
  COMMAND ${protoc} ${CMAKE_CURRENT_SOURCE_DIR}/stored.proto
  DEPENDS stored.proto)
add_library(holdfast_proto STATIC ${out}/stored.pb.cc)
target_link_libraries(holdfast_proto PUBLIC protobuf::libprotobuf)
target_compile_options(holdfast_proto PRIVATE -w)
