# By its own name: `mpicc` may be Open MPI's.
pkg_check_modules(mpich IMPORTED_TARGET mpich)
if(NOT mpich_FOUND)
  message(WARNING "MPICH is not installed, so the cluster tests are left out")
  return()
endif()

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
file(GLOB harness CONFIGURE_DEPENDS harness/*.cpp)
add_executable(cluster_test ${tests} ${harness})
target_link_libraries(cluster_test PRIVATE
  beo_net beo_state nlohmann_json::nlohmann_json Threads::Threads GTest::gmock GTest::gtest_main)
target_compile_definitions(cluster_test PRIVATE
  BEO_TEST_PREFIX="${CMAKE_CURRENT_BINARY_DIR}/prefix"
  BEO_OTHER_MPIS="${PROJECT_SOURCE_DIR}/build/mpi"
  BEO_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures"
  BEO_TESTBED="${PROJECT_SOURCE_DIR}/tests/testbed"
  BEO_SOURCE_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs"
  BEO_BUILT_PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/programs"
  BEO_STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/harness/stand_ins")
# These keep many CPUs busy or boot a kernel, and may time out beside three others.
set(heavy "Nfs.*:Boot.*:Soak.*:ManyNodes.*:*FinishesEveryTime:*Hpcc*")
gtest_discover_tests(cluster_test TEST_FILTER "-${heavy}" DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS cluster TIMEOUT 300)
gtest_discover_tests(cluster_test TEST_FILTER "${heavy}" DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS cluster TIMEOUT 300 PROCESSORS 3)

# The tests run an install, so all that is installed must be built first.
foreach(folder cli daemon daemon/preload daemon/yield)
  get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} BUILDSYSTEM_TARGETS)
  list(APPEND installed ${targets})
endforeach()
add_custom_target(test_install
  COMMAND ${CMAKE_COMMAND} -E rm -rf prefix
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix prefix >install.log)
add_dependencies(test_install ${installed})
add_dependencies(cluster_test test_install)

file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(source ${programs} ${PROJECT_SOURCE_DIR}/docs/examples/easgd.c)
  cmake_path(GET source STEM name)
  add_executable(program_${name} ${source})
  target_compile_options(program_${name} PRIVATE -O2 -Wall -Wextra)
  target_link_libraries(program_${name} PRIVATE PkgConfig::mpich m)
  set_target_properties(program_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY programs)
  add_dependencies(cluster_test program_${name})
endforeach()

add_subdirectory(harness/stand_ins)
