# Lua built as C++ raises errors as exceptions, so destructors run. cjson and bit are named
# directly because their pkg-config files would bring in the C build of Lua as well.
pkg_check_modules(LUA REQUIRED IMPORTED_TARGET lua5.1-c++)
find_package(OpenSSL REQUIRED)
target_link_libraries(holdfast_node PUBLIC lua5.1-cjson lua5.1-bitop PkgConfig::LUA OpenSSL::Crypto)
