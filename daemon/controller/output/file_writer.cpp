#include "daemon/controller/output/file_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/os/unix_socket.h"
#include "lib/client/connection.h"
#include "lib/client/view/printer.h"
#include "lib/wire/job_facts.h"

namespace beo::controller {
namespace {

// A cursor holds the unfinished lines. While those are very long, the last cursor has to do.
constexpr size_t largest_cursor = 1 << 20;

// The last writer may have been killed just now. A share without locks is no obstacle.
bool lock(const Fd& file) {
  const Time deadline = Clock::now() + Millis(1000);
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(Millis(10));
  }
  return true;
}

// It writes over what an earlier writer put after the cursor, with the same bytes, so that
// `tail -f` notices nothing. False if the file was cut or removed, and must be written anew.
bool copy_log(client::Connection& controller, const wire::WriterOrder& order) {
  wire::OutputCursor cursor = order.cursor();
  const Fd file(open(order.path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  const int open_error = errno;
  const auto check = [&](bool is_fine) {
    if (!is_fine) throw Error(errno_text(errno));
  };
  struct stat found{};
  fstat(file.get(), &found);
  const bool is_another =
      cursor.file_bytes() != 0 && found.st_size != 0 && found.st_ino != cursor.inode();
  // A power cut may have left less than the cursor says.
  if (std::cmp_less(found.st_size, cursor.file_bytes())) cursor.Clear();
  cursor.set_inode(found.st_ino);
  wire::Request request;
  wire::Watch& watch = *request.mutable_watch();
  watch.set_job(std::to_string(order.job()));
  watch.set_offset(cursor.offset());
  watch.set_follow(true);
  watch.set_lossless(true);
  watch.set_copies(true);
  client::Printer printer({.out = file.get(), .err = file.get(), .label = order.label()}, watch);
  printer.describe_ranks(controller.call(request).watching().job());
  if (!file) throw Error(errno_text(open_error));
  if (is_another) throw Error("another file has taken its name");
  if (!lock(file)) throw Error("another job writes it, under another name or in another cluster");
  check(cursor.file_bytes() != 0 || ftruncate(file.get(), 0) == 0);
  lseek(file.get(), static_cast<off_t>(cursor.file_bytes()), SEEK_SET);
  printer.resume(cursor);
  while (!cursor.is_complete()) {
    const wire::Reply reply = *controller.await(Time::max());
    struct stat now{};
    if (fstat(file.get(), &now) == 0 && now.st_size < lseek(file.get(), 0, SEEK_CUR)) return false;
    if (reply.has_end() && stat(order.path().c_str(), &now) != 0) return false;
    if (now.st_ino != found.st_ino) throw Error("another file has taken its name");
    if (reply.has_job()) printer.describe_ranks(reply.job());
    if (reply.has_end()) {
      printer.finish(reply.end());
      printer.report(reply.end());
    }
    if (reply.has_log()) printer.add(reply.log());
    while (printer.has_unwritten()) {
      if (const auto failure = printer.write()) throw Error(errno_text(failure->cause));
    }
    if (!reply.has_log() && !reply.has_end()) continue;
    cursor.set_offset(reply.has_log() ? reply.log().next_offset() : cursor.offset());
    cursor.set_file_bytes(lseek(file.get(), 0, SEEK_CUR));
    if (reply.has_end()) {
      check(fdatasync(file.get()) == 0);
      if (printer.has_marked_a_gap()) throw Error("some output was lost");
      cursor.set_is_complete(true);
    }
    if (!printer.save(cursor, largest_cursor)) continue;
    *request.mutable_copied() = cursor;
    controller.send(request);
  }
  return true;
}

}  // namespace

pid_t start_file_writer(const std::string& socket, uint64_t job, const wire::JobSpec& spec,
                        const wire::OutputCursor& cursor) {
  wire::WriterOrder order;
  order.set_socket(socket);
  order.set_job(job);
  order.set_path(wire::with_job_id(spec.output_file().path(), job));
  order.set_label(spec.output_file().label());
  order.set_umask(spec.command().umask());
  *order.mutable_cursor() = cursor;
  const Fd input(memfd_create("order", MFD_CLOEXEC));
  if (!write_all(input.get(), order.SerializeAsString())) throw_errno("cannot start a writer");
  lseek(input.get(), 0, SEEK_SET);
  return spawn({.program = own_folder() + "/beod",
                .argv = {"beod", std::string(file_writer_command)},
                .descriptors = {input.get()}});
}

void run_file_writer() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prepare_daemon();
  wire::WriterOrder order;
  order.ParseFromString(read_all(STDIN_FILENO, "the order", 2 * largest_cursor));
  umask(order.umask());
  client::Connection controller(connect_unix(order.socket()), std::nullopt, true);
  // Its controller may have died before the prctl, and the next starts a writer of its own.
  if (peer_process(controller.socket().fd()) != getppid()) return;
  try {
    while (!copy_log(controller, order)) {
      order.clear_cursor();
      controller = client::Connection(connect_unix(order.socket()), std::nullopt, true);
    }
  } catch (const Error& error) {
    wire::Request request;
    request.set_copy_failure(error.what());
    controller.send(request);
  }
  while (controller.socket().has_unsent())
    std::ignore = controller.await(Clock::now() + Millis(10));
}

}  // namespace beo::controller
