# Checks the system, the compiler, and every program and library that the build needs, and names all
# that are missing or too old in one message. The least versions are about those of Debian 12.

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Holdfast needs 64-bit Linux. It is tested on Debian 12 and 13.")
endif()

cmake_host_system_information(RESULT distribution QUERY DISTRIB_INFO)
if(NOT "${distribution_ID} ${distribution_VERSION_ID}" MATCHES "^debian (12|13)$")
  message(WARNING "Holdfast is tested on Debian 12 and 13, and this is "
                  "\"${distribution_PRETTY_NAME}\". tools/setup installs no packages here.")
endif()

set(lacking "")

# Unless `found`, notes that `what` is lacking, and the Debian package that has it.
function(require found what package)
  if(NOT found)
    set(lacking "${lacking}  ${what} (Debian: ${package})\n" PARENT_SCOPE)
  endif()
endfunction()

function(require_version version least what package)
  if(NOT version)
    require(NO "${what} ${least} or later: not found" ${package})
  elseif(version VERSION_LESS least)
    require(NO "${what} ${least} or later: found ${version}" ${package})
  endif()
  return(PROPAGATE lacking)
endfunction()

# A library that pkg-config knows.
function(require_module module least package)
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --modversion ${module}
                  OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  require_version("${version}" ${least} ${module} ${package})
  return(PROPAGATE lacking)
endfunction()

function(require_file kind name package)
  cmake_language(CALL find_${kind} path ${name} NO_CACHE)
  require("${path}" "${name}: not found" ${package})
  return(PROPAGATE lacking)
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  require_version(${CMAKE_CXX_COMPILER_VERSION} 12 GCC g++)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  require_version(${CMAKE_CXX_COMPILER_VERSION} 14 Clang clang)
else()
  require(NO "GCC or Clang: found ${CMAKE_CXX_COMPILER_ID}" g++)
endif()

if(CMAKE_CXX_COMPILER_LAUNCHER STREQUAL ccache)
  require_file(program ccache ccache)
endif()
require_file(program mold mold)
require_file(program protoc protobuf-compiler)
require_file(program grpc_cpp_plugin protobuf-compiler-grpc)
require_file(library lua5.1-bitop lua-bitop-dev)
require_file(library lua5.1-cjson lua-cjson-dev)

find_package(Python3 QUIET COMPONENTS Interpreter)
require_version("${Python3_VERSION}" 3.11 Python python3)

find_package(Boost QUIET CONFIG OPTIONAL_COMPONENTS json program_options)
require_version("${Boost_VERSION}" 1.81 Boost "libboost*-dev")
require("${boost_json_FOUND}" "Boost.JSON: not found" "libboost-json*-dev")
require("${boost_program_options_FOUND}" "Boost.Program_options: not found"
        "libboost-program-options*-dev")

find_package(PkgConfig QUIET)
require("${PKG_CONFIG_FOUND}" "pkg-config, which finds the other libraries: not found" pkgconf)
if(PKG_CONFIG_FOUND)
  require_module(absl_strings 20220623 libabsl-dev)
  require_module(fmt 9.1 libfmt-dev)
  require_module(grpc++ 1.51 libgrpc++-dev)
  require_module(gtest 1.12 libgtest-dev)
  require_module(hiredis 0.14 libhiredis-dev)
  require_module(libhwy 1.0.3 libhwy-dev)
  require_module(libisal 2.30 libisal-dev)
  require_module(liblz4 1.9 liblz4-dev)
  require_module(liblzf 3.6 liblzf-dev)
  require_module(libxxhash 0.8 libxxhash-dev)
  require_module(lua5.1-c++ 5.1 liblua5.1-0-dev)
  require_module(openssl 3.0 libssl-dev)
  require_module(protobuf 3.21 libprotobuf-dev)
  require_module(rocksdb 7.8 librocksdb-dev)
  require_module(spdlog 1.10 libspdlog-dev)
  if(NOT HOLDFAST_SANITIZERS)
    require_module(jemalloc 5.3 libjemalloc-dev)
  endif()
endif()

if(lacking)
  message(FATAL_ERROR "Holdfast cannot be built without:\n${lacking}"
                      "On Debian 12 and 13, `tools/setup build` installs them.")
endif()
