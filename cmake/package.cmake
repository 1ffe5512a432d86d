# The Debian package, which `./dev package` makes.
set(BEO_MAINTAINER "beoctl maintainers <beoctl@localhost>" CACHE STRING "The package's maintainer")

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${BEO_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Beowulf cluster manager and MPI job launcher")
set(CPACK_PACKAGE_DESCRIPTION
"beoctl turns a few Linux machines into one MPI computer, without root or
configuration. It places ranks on cores, keeps jobs running when SSH drops,
shows the whole cluster as htop shows one machine, and says what is wrong with
it. It is installed on the head alone, and starts no service.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libssh is loaded at run time, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libssh-4 (>= 0.10), mpich | openmpi-bin")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libmpich-dev, nfs-kernel-server, prometheus")
file(WRITE ${PROJECT_BINARY_DIR}/debian/conffiles "/etc/beo/beo.toml\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/conffiles)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
