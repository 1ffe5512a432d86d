beo_library(controller controller beo_net beo_state beo_enrol beo_schedule beo_joblog beo_mpi beo_pmi
            beo_share beo_client PkgConfig::microhttpd SQLite::SQLite3)
beo_library(agent agent beo_net beo_install beo_topology beo_telemetry)
beo_library(probe probe beo_install beo_copy beo_doctor beo_share ${CMAKE_DL_LIBS})
beo_library(trial trial beo_base ${CMAKE_DL_LIBS})
beo_library(step step beo_mpi beo_pmi beo_launch_checks beo_joblog beo_schedule beo_state)
beo_library(pmix pmix beo_pmi Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(beo_pmix SYSTEM PUBLIC ${pmix_INCLUDE_DIRS})

# Two programs of one name: a node is not asked for the libraries that only the controller needs.
beo_program(beod_controller controller ${BEO_HEAD_PROGRAMS}/beod beo_controller)
beo_program(beod_agent agent ${BEO_NODE_PROGRAMS}/beod beo_agent)
beo_program(beo-probe probe ${BEO_NODE_PROGRAMS}/beo-probe beo_probe)
beo_program(beo-trial trial ${BEO_NODE_PROGRAMS}/beo-trial beo_trial)
beo_program(beo-pmix pmix ${BEO_NODE_PROGRAMS}/beo-pmix beo_pmix)
foreach(name listen accept) # see pmix/no_port.cpp
  target_link_options(beo-pmix PRIVATE LINKER:--undefined=${name},--export-dynamic-symbol=${name})
endforeach()

# These start once a node or rank, and the dynamic loader would take most of their time.
include(CheckLinkerFlag)
check_linker_flag(CXX -static BEO_CAN_LINK_STATICALLY)
if(BEO_CAN_LINK_STATICALLY AND NOT BEO_SANITIZE)
  set(static_linking -static)
endif()
beo_program(beo-step step ${BEO_NODE_PROGRAMS}/beo-step beo_step ${static_linking})
beo_program(beo-rsh rsh ${BEO_NODE_PROGRAMS}/beo-rsh beo_mpi ${static_linking})

add_subdirectory(preload)
add_subdirectory(yield)
