find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(toml11 REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(ncursesw REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(libssh REQUIRED libssh) # loaded when needed: see lib/ssh/libssh.h
pkg_check_modules(pmix REQUIRED pmix) # the same: see daemon/pmix/library.h

# Used as headers alone, so that a node needs none of them.
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Linked statically for the same reason.
set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED)
