# `cmake --install`, and a .deb from `cpack`.
include(GNUInstallDirs)

install(TARGETS holdfast-server holdfast)
install(PROGRAMS ${PROJECT_BINARY_DIR}/holdfast-chaos TYPE BIN)
install(FILES systemd/holdfast.service DESTINATION lib/systemd/system)
install(FILES systemd/holdfast.conf monitoring/alerts.yml monitoring/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/holdfast)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Holdfast maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Redis-compatible server that fails over by itself")
set(CPACK_PACKAGE_DESCRIPTION
    "Holdfast speaks the Redis protocol, uses every core, and keeps every
acknowledged write through a crash or a failover. This package has the
server, the holdfast command and the holdfast-chaos fault tester.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers")
# Only holdfast-chaos needs these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3 (>= 3.11), iproute2, nftables")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
