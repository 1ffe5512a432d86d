// An NFS client believes what it has learnt about a name for up to a minute, also that there is no
// such name. Opening a folder makes it ask the server whether that folder has changed.
#pragma once

#include <set>
#include <string>

namespace beo {

class Refresher {
 public:
  // Opens each folder on the way to `path`, through symbolic links too, unless it has done so
  // already. The last name is looked up, so give only a path that should exist.
  void refresh(const std::string& path);

  // The same, and also asks the server for the size and time of a file.
  void refresh_times(const std::string& path);

  // For caches that opening does not move: lists the path's folder, and drops the file's pages.
  static void insist(const std::string& path);

 private:
  void open_once(const std::string& folder);

  std::set<std::string> opened_;
};

}  // namespace beo
