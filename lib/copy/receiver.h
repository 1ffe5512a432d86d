// Builds a copy in a hidden folder beside its destination, reads each file back to check it, and
// only after the last part renames things into place. Until then the destination is untouched.
// Before that, `locate` tells the sender where the destination really lies.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/base/os/fd.h"
#include "lib/system/mounts.h"
#include "lib/wire/copy.pb.h"

namespace beo {

// Whether this process has a receiver, which needs time to finish or to tidy up.
[[nodiscard]] bool has_copy_under_way();

class CopyReceiver {
 public:
  explicit CopyReceiver(wire::Receive request);
  CopyReceiver(const CopyReceiver&) = delete;
  ~CopyReceiver();

  // The sender may be another machine: nothing that it says can lead out of the folder.
  void take(const wire::CopyPart& part);

  [[nodiscard]] uint64_t files() const { return files_; }
  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  struct Folder {
    std::string path;
    mode_t mode;
    int64_t modified_ns;
  };
  using Paths = std::vector<std::string>;

  [[nodiscard]] std::string staged(const std::string& path) const { return stage_ + "/" + path; }
  [[nodiscard]] std::string target(const std::string& path) const;
  [[nodiscard]] std::string checked_path(std::string path) const;
  void open_stage();
  void begin(const wire::CopyPiece& piece);
  void end_file(const std::string& hash);
  void plan_moves(const std::string& path, Paths& moves);
  void commit();

  wire::Receive request_;
  bool is_inside_ = false;  // the one folder exists, so its contents are staged in it
  Paths made_;              // on the way to the destination, innermost first
  std::string stage_;
  Fd stage_lock_;
  std::vector<Folder> folders_;
  std::set<std::string> new_folders_;
  wire::CopyPiece entry_;  // of the open file
  Fd file_;
  uint64_t files_ = 0;
  uint64_t bytes_ = 0;
};

// Where a path leads on this machine. Unless told to, it looks at nothing that may hang.
[[nodiscard]] wire::Location locate(const wire::Locate& request, const MountTable& mounts);

}  // namespace beo
