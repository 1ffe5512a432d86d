// A job's stdin, when that is a pipe or a file. The client hands it over once, into a file on the
// head. Each process that is to read it has a cursor there: rank 0 of every attempt and every task,
// or every node of an exec. So the input outlasts the client, and a restart of the controller.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "lib/base/os/fd.h"
#include "lib/wire/step.pb.h"

namespace beo::controller {

class JobInput {
 public:
  using Send = std::function<void(const std::string& node, const wire::ToStep&)>;

  struct Policy {
    uint64_t read_ahead;  // how much it takes before the job has read it
    bool is_repeated;     // more readers may come, so nothing is dropped
    bool is_synced;       // once whole, it survives a power cut
  };

  // As whom the steps know it. A client has a random number.
  static constexpr uint64_t stored_writer = 1;

  JobInput(std::string path, Policy policy);

  // One writer counts at a time; another may go on where it stopped once it `has_left`.
  [[nodiscard]] bool accepts(const wire::Input& input, bool has_left) const;

  // False if the file cannot be written.
  [[nodiscard]] bool add(const wire::Input& input);

  // Call with each new record of the job, or of its tasks.
  void update_readers(const wire::Job& job);
  void taken(uint64_t job, const std::string& node, const wire::InputTaken& progress);

  // What was in transit to this node may be lost.
  void send_again(const std::string& node);

  // Sends the readers what they have room for. Returns any news for the writer.
  [[nodiscard]] std::optional<wire::InputTaken> pass_on(const Send& send);

  // Whether a reader has had all that is stored, and would get more.
  [[nodiscard]] bool has_run_dry() const;

  [[nodiscard]] uint64_t writer() const { return header_.writer; }
  [[nodiscard]] uint64_t disk_bytes() const { return size_ - forgotten_; }
  [[nodiscard]] uint64_t read_bytes() const { return most_taken_; }
  [[nodiscard]] bool is_whole() const { return header_.end == size_; }
  [[nodiscard]] bool is_repeated() const { return policy_.is_repeated; }

 private:
  struct Header {
    uint64_t writer = 0;
    uint64_t start = 0;         // of that writer's bytes
    uint64_t end = UINT64_MAX;  // once it is known
  };
  struct Reader {
    uint32_t attempt = 0;
    bool has_begun = false;
    uint64_t sent = 0;
    uint64_t taken = 0;
    bool has_end = false;
    bool is_closed = false;
  };
  using Readers = std::map<std::pair<uint64_t, std::string>, Reader>;  // by job and node

  void serve(Readers::value_type& entry, const Send& send) const;

  std::string path_;
  Policy policy_;
  Fd file_;
  Header header_;
  uint64_t size_ = 0;
  uint64_t forgotten_ = 0;
  uint64_t most_taken_ = 0;
  Readers readers_;
  std::string last_news_;
};

}  // namespace beo::controller
