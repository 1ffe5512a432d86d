file(GLOB sources CONFIGURE_DEPENDS *.cpp)
beo_preload(beo-mpi ${sources})
