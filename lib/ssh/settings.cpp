#include "lib/ssh/settings.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/ssh/failure.h"
#include "lib/system/account.h"

namespace beo {
namespace {

// ssh does not quote them, so only a space before / or ~ ends a path.
std::vector<std::string> paths_in(std::string_view list) {
  std::vector<std::string> paths;
  for (const auto word : split_words(list)) {
    if (paths.empty() || word.starts_with('/') || word.starts_with('~')) {
      paths.emplace_back(word);
    } else {
      paths.back() += " " + std::string(word);
    }
  }
  std::erase(paths, "none");
  return paths;
}

std::string command_for_jumps(const std::string& hops) {
  const size_t comma = hops.rfind(',');
  const std::string last = hops.substr(comma + 1);
  return "exec ssh" + (comma == hops.npos ? "" : " -J " + shell_quote(hops.substr(0, comma))) +
         " -W '[%h]:%p' " + shell_quote(last.starts_with("ssh://") ? last : "ssh://" + last);
}

// Not in a relative folder of PATH, where it would depend on the current directory.
std::optional<std::string> find_ssh() {
  const std::string path = variable("PATH").value_or("") + ":/usr/bin";
  std::vector<std::string> absolute;
  for (const auto folder : split(path, ':')) {
    if (folder.starts_with('/')) absolute.emplace_back(folder);
  }
  return search_path("ssh", join(absolute, ":"));
}

}  // namespace

SshSettings parse_ssh_settings(std::string_view text) {
  SshSettings settings;
  std::map<std::string_view, std::string> values;
  for (const auto line : split(text, '\n')) {
    const std::string_view key = line.substr(0, line.find(' '));
    values[key] = trim(line.substr(key.size()));
    if (key == "identityfile") settings.identities.push_back(values[key]);
  }
  const auto allows = [&](std::string_view key, std::string_view method) {
    const auto preferred = split(values["preferredauthentications"], ',');
    return values[key] != "no" && values["batchmode"] != "yes" &&
           (preferred.empty() || std::ranges::count(preferred, method) > 0);
  };
  settings.host = values["hostname"];
  settings.port = static_cast<int>(parse_integer(values["port"]).value_or(22));
  settings.user = values["user"];
  settings.proxy_command =
      values["proxyjump"].empty() ? values["proxycommand"] : command_for_jumps(values["proxyjump"]);
  settings.key_alias = values["hostkeyalias"];
  settings.known_hosts = paths_in(values["userknownhostsfile"]);
  settings.global_known_hosts = paths_in(values["globalknownhostsfile"]);
  settings.agent = values["identityagent"];
  settings.agent_goes_first = values["identitiesonly"] != "yes";
  settings.allows_password = allows("passwordauthentication", "password");
  settings.allows_questions = allows("kbdinteractiveauthentication", "keyboard-interactive");
  settings.compresses = values["compression"] == "yes";
  return settings;
}

std::string expand_identity(std::string_view path, const std::string& alias,
                            const SshSettings& settings) {
  const std::string local = host_name();
  const std::map<char, std::string> tokens{
      {'d', home_folder()},
      {'h', settings.host},
      {'i', std::to_string(getuid())},
      {'k', settings.key_alias.empty() ? alias : settings.key_alias},
      {'L', local.substr(0, local.find('.'))},
      {'l', local},
      {'n', alias},
      {'p', std::to_string(settings.port)},
      {'r', settings.user},
      {'u', user_name()},
      {'%', "%"}};
  std::string expanded;
  while (!path.empty()) {
    std::string piece(1, path[0]);
    size_t length = 1;
    if (path.size() > 1 && path[0] == '%' && tokens.contains(path[1])) {
      piece = tokens.at(path[1]);
      length = 2;
    } else if (path.starts_with("${") && path.find('}') != std::string_view::npos) {
      length = path.find('}') + 1;
      piece = variable(std::string(path.substr(2, length - 3)).c_str()).value_or("");
    }
    for (const char letter : piece) expanded.append(letter == '%' ? 2 : 1, letter);
    path.remove_prefix(length);
  }
  return expanded;
}

SshSettings ssh_settings_for(const SshTarget& target) {
  const auto program = find_ssh();
  if (!program) {
    return {.host = target.host,
            .port = target.port == 0 ? 22 : target.port,
            .user = target.user.empty() ? user_name() : target.user,
            .known_hosts = {"~/.ssh/known_hosts"},
            .global_known_hosts = {"/etc/ssh/ssh_known_hosts"}};
  }
  std::vector<std::string> call{*program, "-TG"};
  if (!target.ssh_folder.empty()) call.push_back("-F" + target.ssh_folder + "/config");
  if (!target.user.empty()) call.push_back("-l" + target.user);
  if (target.port != 0) call.push_back("-p" + std::to_string(target.port));
  call.insert(call.end(), {"--", target.host});
  const Captured said = capture(call, own_variables({""}));
  if (said.status != 0)
    throw SshError({SshFailure::bad_target, printable(trim(first_line(said.text)))});
  return parse_ssh_settings(said.text);
}

}  // namespace beo
