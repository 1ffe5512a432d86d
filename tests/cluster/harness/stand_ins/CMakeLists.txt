# The MPI builds that are not installed, for the tests of the cure for the hang at exit.
add_library(stand_in_ucx SHARED ucx.c)
add_library(stand_in_mpi SHARED mpi.c)
target_link_libraries(stand_in_mpi PUBLIC stand_in_ucx)
add_library(stand_in_application MODULE application.c)
target_link_libraries(stand_in_application PRIVATE stand_in_mpi)
add_executable(stand_in_rank rank.c)
target_link_libraries(stand_in_rank PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(cluster_test stand_in_rank stand_in_application)
