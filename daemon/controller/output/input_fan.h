// The stdin of an exec, which goes to every node. It passes through a file, since a node's turn may
// come after the client has gone, or after a restart of the controller.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "lib/base/fd.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

class InputFan {
 public:
  using Send = std::function<void(const std::string& node, wire::Input)>;

  explicit InputFan(std::string path);

  // One writer counts at a time; another may go on where it stopped once it `has_left`. False if
  // the file cannot be written.
  [[nodiscard]] bool add(const wire::Input& input, bool has_left);
  [[nodiscard]] uint64_t writer() const { return header_.writer; }
  void taken(const std::string& node, const wire::InputTaken& progress);

  // What was in transit to this node may be lost.
  void send_again(const std::string& node);

  // Sends the nodes that are running what they have room for. Returns any news for the writer.
  [[nodiscard]] std::optional<wire::InputTaken> pass_on(const wire::Job& job, const Send& send);

  void discard();

 private:
  struct Header {
    uint64_t writer = 0;
    uint64_t start = 0;  // of that writer's bytes
    uint64_t has_ended = 0;
  };
  struct Reader {
    uint64_t sent = 0;
    uint64_t taken = 0;
    bool has_end = false;
    bool is_closed = false;
  };

  void serve(const std::string& node, Reader& reader, const Send& send) const;
  void forget_before(uint64_t offset);

  std::string path_;
  Fd file_;
  Header header_;
  uint64_t size_ = 0;
  uint64_t forgotten_ = 0;
  std::map<std::string, Reader> readers_;
  std::optional<std::pair<uint64_t, bool>> told_;  // the offset, and whether all are closed
};

}  // namespace beo::controller
