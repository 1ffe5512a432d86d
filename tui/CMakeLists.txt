beo_library(tui . beo_client beo_hosts PkgConfig::ncursesw)
