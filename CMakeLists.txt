cmake_minimum_required(VERSION 3.25)
project(holdfast VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(HOLDFAST_SANITIZERS "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/requirements.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC 12 reports these two falsely inside std::string and std::variant once it inlines them.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
add_link_options(-fuse-ld=mold)
if(HOLDFAST_SANITIZERS)
  add_compile_options(-fsanitize=${HOLDFAST_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HOLDFAST_SANITIZERS})
  # At -Og, GCC cannot inline what xxHash 0.8.3 insists on.
  add_compile_definitions(XXH_NO_INLINE_HINTS=1)
endif()
if(HOLDFAST_SANITIZERS STREQUAL thread)
  # Otherwise Debian's libraries would call our instrumented copies of the standard templates, and
  # ThreadSanitizer would see their accesses without their locks.
  add_link_options(LINKER:--exclude-libs,ALL)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)  # Asio uses fences.
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# Only a sanitizer's build does so, since it hides missing includes.
function(holdfast_precompile target)
  if(HOLDFAST_SANITIZERS AND NOT HOLDFAST_FUZZ)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <atomic> <chrono> <deque> <functional> <map> <memory> <mutex> <optional> <span>
      <string> <thread> <vector> ${ARGN})
  endif()
endfunction()

# A library of every .cc file below the calling folder, but for a program's main.cc.
function(holdfast_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  holdfast_precompile(${name})
endfunction()

enable_testing()
foreach(folder base proto storage replication cluster node tools deploy tests)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
