#include "lib/install/revival_key.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/text.h"
#include "lib/state/places.h"
#include "lib/system/account.h"

namespace beo {
namespace {

constexpr Millis lock_patience{15000};
constexpr std::string_view line_start = "restrict,command=";

std::string comment_of(const std::string& cluster) { return " beoctl-cluster-" + cluster; }

bool has_only(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

// On NFS a lock also drops what this client has cached of the file. Where locks do not work the
// edit goes ahead: the worst that nodes can do to each other is to append the line twice.
Fd open_locked(const std::string& path) {
  const Time deadline = Clock::now() + lock_patience;
  for (;;) {
    Fd file = open_file(path, O_RDWR | O_CREAT | O_APPEND);
    struct flock whole{.l_type = F_WRLCK};
    const bool busy =
        fcntl(file.get(), F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES);
    struct stat info{};
    const bool replaced = fstat(file.get(), &info) != 0 || info.st_nlink == 0;
    if (!busy && !replaced) return file;
    if (Clock::now() > deadline) throw Error("cannot edit " + path + ": it stays locked");
    std::this_thread::sleep_for(Millis(10));
  }
}

void append(const Fd& file, const std::string& path, size_t old_size, std::string_view tail) {
  if (write_all(file.get(), tail) && fsync(file.get()) == 0) return;
  const int cause = errno;
  [[maybe_unused]] const int ignored = ftruncate(file.get(), static_cast<off_t>(old_size));
  throw Error("cannot write " + path + ": " + errno_text(cause));
}

void rewrite(const Fd& file, const std::string& path, std::string_view text) {
  struct stat info{};
  std::error_code failure;
  const std::string target = std::filesystem::canonical(path, failure);
  if (failure || fstat(file.get(), &info) != 0) throw Error("cannot edit " + path);
  replace_file(target, text, info.st_mode & 0777);
}

std::string authorized_keys() { return home_folder() + "/.ssh/authorized_keys"; }

}  // namespace

std::string revival_line(const std::string& cluster, const std::string& public_key) {
  if (!has_only(cluster, "_") || !has_only(public_key, " +/=-")) {
    throw Error("the controller's SSH key is malformed");
  }
  std::string line = std::string(line_start) + '"';
  for (const char letter :
       "/bin/sh -c '" + agent_finder(cluster, "revive", no_agent_status) + "'") {
    if (letter == '"') line += '\\';
    line += letter;
  }
  return line + "\" " + public_key + comment_of(cluster);
}

std::string with_revival_line(std::string_view text, const std::string& cluster,
                              const std::string& line) {
  std::string edited;
  bool wanted = !line.empty();
  while (!text.empty()) {
    const std::string_view whole = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(whole.size());
    const std::string_view bare = trim(whole);
    if (wanted && bare == line) {
      wanted = false;
    } else if (bare.starts_with(line_start) && bare.ends_with(comment_of(cluster))) {
      continue;
    }
    edited += whole;
  }
  if (!wanted) return edited;
  if (!edited.empty() && !edited.ends_with('\n')) edited += '\n';
  return edited + line + '\n';
}

void set_revival_line(const std::string& path, const std::string& cluster,
                      const std::string& line) {
  const std::string seen = try_read_file(path).value_or("");
  if (with_revival_line(seen, cluster, line) == seen) return;

  const Fd file = open_locked(path);
  const std::string before = read_all(file.get(), path, default_file_limit);
  const std::string after = with_revival_line(before, cluster, line);
  // Appending leaves the user's bytes alone, and the file in place for the logins under way.
  if (after.starts_with(before)) {
    append(file, path, before.size(), std::string_view(after).substr(before.size()));
  } else {
    rewrite(file, path, after);
  }
}

void allow_revival_key(const std::string& cluster, const std::string& public_key) {
  mkdir(parent_of(authorized_keys()).c_str(), 0700);
  set_revival_line(authorized_keys(), cluster, revival_line(cluster, public_key));
}

void forget_revival_key(const std::string& cluster) {
  set_revival_line(authorized_keys(), cluster, "");
}

}  // namespace beo
