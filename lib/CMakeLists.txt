# The static step must not draw in a logger, or any look-up of users.
beo_compile_apart(base/log.cpp state/kit_hold.cpp system/mounts.cpp)

# Nor the client hwloc.
beo_compile_apart(topology/topology.cpp)

beo_library(base base fmt::fmt-header-only) # Debian has no static fmt
target_compile_definitions(beo_base PRIVATE BEO_VERSION="${PROJECT_VERSION}")
target_include_directories(beo_base SYSTEM PRIVATE ${SPDLOG_INCLUDE_DIR})
target_include_directories(beo_base SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})

add_subdirectory(wire)

beo_library(hosts hosts beo_base)
beo_library(config config beo_base beo_hosts toml11::toml11)
beo_library(topology topology beo_base beo_wire PkgConfig::hwloc)
beo_library(telemetry telemetry beo_base beo_wire)
beo_library(net net beo_base beo_wire OpenSSL::SSL Threads::Threads)
beo_library(system system beo_base)
beo_library(state state beo_system beo_wire)
beo_library(install install beo_state)
beo_library(ssh ssh beo_base beo_hosts beo_state Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(beo_ssh SYSTEM PRIVATE ${libssh_INCLUDE_DIRS})
beo_library(enrol enrol beo_base beo_wire beo_hosts beo_ssh beo_install)
beo_library(schedule schedule beo_base beo_wire beo_hosts)
beo_library(joblog joblog beo_base beo_wire)
beo_library(mpi mpi beo_base beo_wire)
beo_library(pmi pmi beo_base beo_wire)
beo_library(findings diagnosis/findings beo_hosts beo_wire)
beo_library(share share beo_findings beo_state Threads::Threads)
beo_library(launch_checks diagnosis/launch beo_mpi beo_share beo_telemetry)
beo_library(copy copy beo_state)
add_subdirectory(diagnosis/doctor)
beo_library(client client beo_base beo_wire beo_state beo_joblog beo_config beo_mpi beo_ssh)
