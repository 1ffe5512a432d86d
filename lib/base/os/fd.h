#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace beo {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

// Both ends close on exec, as does every descriptor that beoctl opens.
[[nodiscard]] Pipe make_pipe();

void set_nonblocking(int fd);

// Waits as long as it takes, also on a non-blocking descriptor. False, with errno, on failure.
[[nodiscard]] bool write_all(int fd, std::string_view data);

// Reads to the end of the file. Throws past `limit` bytes; `name` is for the error.
[[nodiscard]] std::string read_all(int fd, const std::string& name, size_t limit);

// Closes every descriptor from `first` up. Safe between fork and exec.
void close_from(int first);

// Opens /dev/null in place of a closed stdin, stdout or stderr, lest a socket get that number.
void fill_standard_descriptors();

[[nodiscard]] bool same_file(int one, int other);

}  // namespace beo
