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

add_custom_command(
  OUTPUT ${out}/peer.pb.cc ${out}/peer.pb.h ${out}/peer.grpc.pb.cc ${out}/peer.grpc.pb.h
  COMMAND ${protoc} --grpc_out ${PROJECT_BINARY_DIR} --plugin protoc-gen-grpc=${GRPC_PLUGIN}
          ${CMAKE_CURRENT_SOURCE_DIR}/peer.proto
  DEPENDS peer.proto stored.proto)
add_library(holdfast_peer_proto STATIC ${out}/peer.pb.cc ${out}/peer.grpc.pb.cc)
target_link_libraries(holdfast_peer_proto PUBLIC holdfast_proto PkgConfig::GRPC)
target_compile_options(holdfast_peer_proto PRIVATE -w)
