// `beo-manual SAMPLE FOLDER` writes, during the build, the files that are made from the source: man
// pages and systemd units. SAMPLE is the commented configuration.
#include <cstdio>

#include "cli/catalogue.h"
#include "cli/manual/man_pages.h"
#include "lib/base/files.h"
#include "lib/install/boot_units.h"

int main(int argc, char** argv) try {
  using namespace beo;
  if (argc != 3) throw usage_error("usage: beo-manual SAMPLE FOLDER");
  const std::string folder = argv[2];
  remove_tree(folder);
  const auto write = [&](const std::string& name, const std::string& text) {
    make_folders(parent_of(folder + "/" + name));
    replace_file(folder + "/" + name, text, 0644);
  };
  const std::vector<cli::Command> commands = cli::all_commands();
  for (const cli::Command& command : commands)
    write("man/man1/" + cli::page_name(command) + ".1", cli::command_page(command));
  write("man/man5/beo.toml.5", cli::config_page(read_file(argv[1])));
  write("units/beo-controller.service", packaged_controller_unit());
  write("units/beo-agent.service", packaged_agent_unit());
  write("man/man1/beoctl.1", cli::main_page(commands));
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "beo-manual: %s\n", error.what());
  return 1;
}
