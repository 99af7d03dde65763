if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "The fuzzers need clang: use `cmake --preset fuzz`.")
endif()

add_custom_target(fuzzers)

# holdfast_fuzzer(NAME SOURCES pattern... [LIBRARIES library...]) builds NAME_fuzzer from
# NAME_fuzzer.cc and the sources, whose patterns start at the project's root.
function(holdfast_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(APPEND arg_SOURCES base/result.cc base/text/*.cc)
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_SOURCES})
  set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc ${sources})
  target_compile_options(${name}_fuzzer PRIVATE ${flags})
  target_link_options(${name}_fuzzer PRIVATE ${flags})
  target_link_libraries(${name}_fuzzer PRIVATE fmt::fmt ${arg_LIBRARIES})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
holdfast_fuzzer(
  rdb
  SOURCES storage/rdb/*.cc storage/types/*.cc storage/effects/effect.cc storage/effects/journal.cc
          base/hash.cc storage/effects/key.cc storage/effects/type.cc
  LIBRARIES PkgConfig::hwy PkgConfig::isal PkgConfig::lzf)
holdfast_fuzzer(
  aof
  SOURCES tools/cli/transfer/manifest.cc tools/cli/transfer/write_reader.cc storage/rdb/reader.cc
          node/config/words.cc node/resp/request_parser.cc
  LIBRARIES PkgConfig::lzf absl::strings)
holdfast_fuzzer(
  backup
  SOURCES tools/cli/transfer/backup_file.cc tools/cli/transfer/file.cc tools/cli/transfer/progress.cc
          tools/cli/transfer/restored_data.cc tools/cli/transfer/snapshot_effects.cc
          tools/cli/table.cc storage/durable/pieces.cc
          storage/effects/*.cc storage/keyspace/*.cc storage/types/*.cc base/hash.cc
  LIBRARIES holdfast_proto PkgConfig::hwy lz4 xxhash absl::flat_hash_map absl::btree absl::strings)
holdfast_fuzzer(request SOURCES node/resp/request_parser.cc)
holdfast_fuzzer(
  config
  SOURCES node/config/foreign_settings.cc node/config/setting_*.cc node/config/settings.cc
          node/config/settings_reader.cc node/config/words.cc
  LIBRARIES absl::strings)

pkg_check_modules(LUA REQUIRED IMPORTED_TARGET lua5.1-c++)
set(lua node/features/scripting/lua)
foreach(name cmsgpack struct)
  holdfast_fuzzer(
    ${name}
    SOURCES ${lua}/binary_struct.cc ${lua}/interpreter.cc ${lua}/message_pack.cc ${lua}/pattern.cc
            ${lua}/standard_library.cc ${lua}/string_search.cc
    LIBRARIES lua5.1-bitop PkgConfig::LUA)
endforeach()

pkg_check_modules(LOG REQUIRED IMPORTED_TARGET rocksdb libxxhash)
holdfast_fuzzer(
  log
  SOURCES storage/disk.cc storage/durable/log/*.cc
  LIBRARIES holdfast_proto PkgConfig::LOG)
