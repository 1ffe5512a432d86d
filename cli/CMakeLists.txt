beo_library(cli . beo_client beo_config beo_copy beo_doctor beo_enrol beo_mpi beo_schedule beo_topology beo_tui
            CLI11::CLI11 nlohmann_json::nlohmann_json)
beo_program(beoctl . bin/beoctl beo_cli)

add_executable(beo-manual manual/main.cpp)
target_link_libraries(beo-manual PRIVATE beo_cli)
beo_warnings(beo-manual)
set(made ${CMAKE_CURRENT_BINARY_DIR}/made)
set(sample ${PROJECT_SOURCE_DIR}/conf/beo.toml)
add_custom_command(OUTPUT ${made}/man/man1/beoctl.1
  COMMAND beo-manual ${sample} ${made} DEPENDS beo-manual ${sample} VERBATIM)
add_custom_target(manual ALL DEPENDS ${made}/man/man1/beoctl.1)

install(DIRECTORY ${made}/man DESTINATION share)
install(DIRECTORY ${made}/units/ DESTINATION lib/systemd/user)
install(FILES completion/beoctl.bash DESTINATION share/bash-completion/completions RENAME beoctl)
install(FILES completion/beoctl.zsh DESTINATION share/zsh/site-functions RENAME _beoctl)
