beo_library(controller controller beo_net beo_state beo_enrol beo_schedule beo_joblog beo_mpi
            SQLite::SQLite3)
beo_library(agent agent beo_net beo_state beo_topology beo_telemetry)
beo_library(step step beo_mpi beo_checks beo_joblog beo_state)

# Two programs of one name: a node is not asked for the libraries that only the controller needs.
beo_program(beod_controller controller ${BEO_HEAD_PROGRAMS}/beod beo_controller)
beo_program(beod_agent agent ${BEO_NODE_PROGRAMS}/beod beo_agent)

# These start once a node or rank, and loading libstdc++ would be most of their time.
beo_program(beo-step step ${BEO_NODE_PROGRAMS}/beo-step beo_step -static-libstdc++ -static-libgcc)
beo_program(beo-stub stub ${BEO_NODE_PROGRAMS}/beo-stub beo_mpi -static-libstdc++ -static-libgcc)

add_subdirectory(finalize)
