find_package(GTest REQUIRED)

# One program for each source folder, from the .cc files below the folder of that name here.
foreach(folder base storage replication cluster node)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE holdfast_${folder} GTest::gtest_main)
    holdfast_precompile(${folder}_test <gtest/gtest.h>)
    add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
  endif()
endforeach()

option(HOLDFAST_FUZZ "Build the libFuzzer targets, which needs clang" OFF)
if(HOLDFAST_FUZZ)
  add_subdirectory(fuzz)
endif()
