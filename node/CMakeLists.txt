# Every NAME_commands.cc defines NameCommands(). List them for the command table.
file(GLOB_RECURSE command_files CONFIGURE_DEPENDS commands/*_commands.cc)
set(families "")
foreach(file ${command_files})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE "_" ";" words ${name})
  set(function "")
  foreach(word ${words})
    string(SUBSTRING ${word} 0 1 first)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${first} first)
    string(APPEND function ${first}${rest})
  endforeach()
  string(APPEND families "COMMAND_FAMILY(${function})\n")
endforeach()
file(CONFIGURE OUTPUT commands/families.inc CONTENT "${families}")

holdfast_library(holdfast_node)
target_link_libraries(holdfast_node PUBLIC holdfast_cluster holdfast_replication holdfast_storage
                                           absl::strings)
target_compile_definitions(holdfast_node PRIVATE HOLDFAST_VERSION="${PROJECT_VERSION}")
include(script/lua.cmake OPTIONAL)
include(admin/admin.cmake)

# The sanitizers bring their own allocator.
if(NOT HOLDFAST_SANITIZERS)
  find_package(mimalloc REQUIRED)
  target_link_libraries(holdfast_node PRIVATE mimalloc)
endif()

add_executable(holdfast-server main.cc)
target_link_libraries(holdfast-server PRIVATE holdfast_node)
