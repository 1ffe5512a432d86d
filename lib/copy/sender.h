#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "lib/base/os/fd.h"
#include "lib/base/os/file_hash.h"
#include "lib/wire/copy.pb.h"

namespace beo {

// The name that a copy of `path` gets, also for "." and "..".
[[nodiscard]] std::string name_in_copy(const std::string& path);

// Turns files and folders into the parts that a CopyReceiver takes. A link is followed if it is
// named, and copied as a link if it is in a folder.
class CopySender {
 public:
  static constexpr size_t part_bytes = 256 << 10;

  // Lists all that is to be sent. Throws if any of it cannot be read; if it `makes_do`, only if
  // none can.
  explicit CopySender(const std::vector<std::string>& paths, bool makes_do = false);

  // Throws if a file changes while it is being read, other than by growing.
  [[nodiscard]] wire::CopyPart next_part();

  // As listed; after the last part, as sent.
  [[nodiscard]] uint64_t total_bytes() const { return total_bytes_; }
  [[nodiscard]] uint64_t files() const { return files_; }
  [[nodiscard]] const std::vector<std::string>& skipped() const { return skipped_; }

 private:
  struct Entry {
    std::string source;
    std::string path;
    mode_t mode;
  };

  void list(const std::string& source, const std::string& path, const struct stat& info);
  void cannot_read(const std::string& source, int cause);
  void begin(const Entry& entry, wire::CopyPiece& piece);
  void read_on(const Entry& entry, wire::CopyPiece& piece, size_t most);

  std::vector<Entry> entries_;
  std::vector<std::string> skipped_;
  std::vector<std::string> unreadable_;
  bool makes_do_;
  uint64_t total_bytes_ = 0;
  uint64_t sent_bytes_ = 0;
  uint64_t files_ = 0;
  size_t next_ = 0;
  Fd file_;
  struct stat opened_{};
  FileHash hash_;
};

}  // namespace beo
