beo_library(cli . beo_client beo_config beo_copy beo_doctor beo_enrol beo_mpi beo_schedule beo_topology beo_tui
            CLI11::CLI11 nlohmann_json::nlohmann_json)
beo_program(beoctl . bin/beoctl beo_cli)
