#include "lib/base/os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "lib/base/error.h"
#include "lib/base/text.h"

namespace beo {

Fd open_file(const std::string& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw_errno("cannot open " + path);
  return file;
}

std::string read_file(const std::string& path, size_t limit) {
  return read_all(open_file(path, O_RDONLY).get(), path, limit);
}

std::optional<std::string> try_read_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  try {
    return read_all(file.get(), path, default_file_limit);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void replace_file(const std::string& path, std::string_view content, mode_t mode) {
  std::string draft = path + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw_errno("cannot write " + path);
  if (!write_all(file.get(), content) || fchmod(file.get(), mode) != 0 || fsync(file.get()) != 0 ||
      rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    throw Error("cannot write " + path + ": " + errno_text(cause));
  }
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_runnable(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> search_path(const std::string& name, const std::string& path) {
  for (const auto folder : split(path, ':')) {
    std::string candidate = std::string(folder.empty() ? "." : folder).append("/").append(name);
    if (is_runnable(candidate)) return candidate;
  }
  return std::nullopt;
}

void make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (!file_exists(folder) && mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
      throw_errno("cannot create " + folder);
    }
  }
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(path, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void remove_tree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

uint64_t free_bytes(const std::string& path) {
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0) return 0;
  if (disk.f_files != 0 && disk.f_favail == 0) return 0;  // no file could be made
  return static_cast<uint64_t>(disk.f_bavail) * disk.f_frsize;
}

uint64_t capacity_bytes(const std::string& path) {
  struct statvfs disk{};
  return statvfs(path.c_str(), &disk) == 0 ? uint64_t{disk.f_blocks} * disk.f_frsize : 0;
}

std::string parent_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::string folder_of(const std::string& path) {
  return path.find('/') == path.npos ? "." : parent_of(path);
}

std::string name_of(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string read_value(const std::string& path) {
  return std::string(trim(try_read_file(path).value_or("")));
}

std::string own_folder() {
  static const std::string folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return folder;
}

uint64_t file_bytes(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_size : 0;
}

bool touch(const std::string& path) {
  return static_cast<bool>(Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
}

}  // namespace beo
