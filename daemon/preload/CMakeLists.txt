file(GLOB sources CONFIGURE_DEPENDS *.cpp)
beo_preload(beo-mpi ${sources})
beo_preload(beo-stdio line_buffering.cpp script/mpirun_environment.cpp)
