#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <climits>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "daemon/step/stdio/spool.h"
#include "lib/diagnosis/launch/executable.h"
#include "lib/joblog/record.h"
#include "lib/joblog/tail.h"
#include "lib/joblog/terminal_modes.h"
#include "lib/wire/frame.h"
#include "tests/fuzz/targets.h"
#include "tests/unit/scratch.h"

namespace beo::fuzz {
namespace {

// Without the sync of replace_file, which would take all the time.
void put_file(const std::string& path, std::string_view content) {
  require(write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), content),
          "a file can be written");
}

template <typename Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

void in_pieces(std::string_view input, size_t size,
               const std::function<void(std::string_view)>& take) {
  for (size_t at = 0; at < input.size(); at += size) take(input.substr(at, size));
}

std::vector<std::string> frames_in(std::string_view input, size_t piece_size) {
  std::vector<std::string> frames;
  wire::FrameReader reader;
  try {
    in_pieces(input, piece_size, [&](std::string_view piece) {
      require(!reader.room().empty(), "there is room to read into");
      reader.feed(piece);
      while (const auto frame = reader.next()) frames.emplace_back(*frame);
    });
  } catch (const Error&) {
    frames.emplace_back("(refused)");
  }
  return frames;
}

void check_frames(std::string_view input) {
  const auto frames = frames_in(input, input.size());
  require(frames == frames_in(input, 1 + input.size() % 7), "frames do not depend on the reads");
  std::string again;
  for (const std::string& frame : frames) {
    if (frame != "(refused)") wire::append_frame(again, frame);
  }
  require(input.starts_with(again), "frames are the bytes that came");
}

std::vector<std::string> records_in(const JobLog& log) {
  std::vector<std::string> records;
  for (uint64_t offset = 0; offset < log.end();) {
    const JobLog::Piece piece = log.read(offset);
    require(std::exchange(offset, piece.next_offset) < piece.next_offset, "reading gets on");
    for (std::string_view rest = piece.records; !rest.empty();) {
      require(is_framed(rest), "an open log has only framed records");
      if (const auto record = take_record(rest)) {
        records.push_back(record->chunks().empty() ? "" : record->chunks(0).data());
        continue;
      }
      for (const wire::LogRecord& run : salvage(rest, 0)) records.push_back(run.chunks(0).data());
      rest.remove_prefix(record_size(rest));
    }
  }
  return records;
}

wire::LogRecord record_with(const std::string& data) {
  wire::LogRecord record;
  record.set_sequence(data.size());
  record.add_chunks()->set_data(data);
  return record;
}

void check_segment(const std::string& records) {
  const testing::Scratch folder;
  put_file(folder.path() / "0000000000000000.out", "BEOLOG1\n" + records);
  JobLog log(folder.path());
  require(log.end() <= records.size(), "a log ends within its file");
  TailSearch tail(log, 3, {});
  require(tail.go_back(log, UINT32_MAX) && tail.offset() <= log.end(), "its tail is found");
  std::vector<std::string> wanted = records_in(log);
  wire::LogRecord more = record_with(wanted.emplace_back("more\n"));
  require(log.append(more, 1 << 20) && records_in(JobLog(folder.path())) == wanted,
          "it goes on after them");
}

// Also under a right checksum, which no mutation would find.
void check_log(std::string_view input) {
  const std::string payload(input);
  check_segment(payload);
  const std::string length = bytes_of(htole32(payload.size()));
  check_segment(length + bytes_of(htole32(XXH32(payload.c_str(), payload.size(), 0))) + payload +
                length);
}

// The input sizes the output of a step without a controller, and then damages the spool's files.
void check_spool(std::string_view input) {
  static const std::string bulk(256 << 10, 'x');
  const testing::Scratch folder;
  step::Spool spool(folder.path());
  uint64_t printed = 0;
  for (size_t i = 0; i < 24; ++i) {
    const size_t size = bulk.size() - (i < input.size() ? 200 * static_cast<uint8_t>(input[i]) : 0);
    wire::Chunk chunk;
    chunk.set_data(bulk.substr(0, size));
    spool.add(std::move(chunk), true);
    printed += size;
  }
  for (const std::string& name : list_folder(folder.path())) {
    const std::string path = folder.path() / name;
    if (name.ends_with('0')) {
      put_file(path, input);
    } else {
      require(write_all(open_file(path, O_WRONLY).get(), input), "a file can be written");
    }
  }
  uint64_t accounted = 0;
  while (const wire::FromStep* const message = spool.next_to_send()) {
    const wire::Output* const output = &message->output();
    accounted += output->lost_before();
    for (const wire::Chunk& chunk : output->chunks()) {
      require(bulk.starts_with(chunk.data()), "no damaged output is sent");
      accounted += chunk.data().size();
    }
    spool.acknowledge(output->sequence());
  }
  require(accounted == printed && spool.bytes() == 0, "each byte is sent or counted as lost");
}

void check_executable(std::string_view input) {
  const Fd file(memfd_create("program", MFD_CLOEXEC));
  require(write_all(file.get(), input), "a file can be written");
  const Executable found = read_executable("/proc/self/fd/" + std::to_string(file.get()));
  require(found.first_line.has_value() == input.starts_with("#!"), "a script starts with #!");
  require(found.first_line.value_or("").find('\n') == std::string::npos, "its line is one line");
  require(!found.architecture || (input.starts_with(ELFMAG) && !found.architecture->name().empty()),
          "only ELF has an architecture");
  require(found.loader.size() <= PATH_MAX && input.find(found.loader) != input.npos,
          "the loader is named in the file");
}

void check_terminal_modes(std::string_view input) {
  const auto seen = [&](size_t piece_size) {
    TerminalModes modes;
    in_pieces(input, piece_size, [&](std::string_view piece) { modes.scan(piece); });
    return std::pair(modes.to_enter(), modes.to_leave());
  };
  require(seen(input.size()) == seen(1 + input.size() % 5),
          "the result does not depend on the reads");
}

std::string small_elf() {
  const std::string loader = "/lib/ld.so";
  const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_machine = EM_X86_64,
                          .e_phoff = sizeof(Elf64_Ehdr),
                          .e_phentsize = sizeof(Elf64_Phdr),
                          .e_phnum = 1};
  const Elf64_Phdr segment{.p_type = PT_INTERP,
                           .p_offset = sizeof header + sizeof(Elf64_Phdr),
                           .p_filesz = loader.size()};
  return bytes_of(header) + bytes_of(segment) + loader;
}

}  // namespace

std::vector<Target> binary_targets() {
  std::string frames;
  for (const char* payload : {"one", "", "and a longer one"}) wire::append_frame(frames, payload);
  wire::LogRecord record = record_with("a\nb\n");
  record.set_source(2);
  record.add_earlier_sequences(5);
  return {
      {"frames", check_frames, {frames}},
      {"log",
       check_log,
       {encode_record(record) + encode_record(record_with("c")), record.SerializeAsString()}},
      {"spool", check_spool, {"", "\n\x90\x80\x10\x1a damaged"}},
      {"executable", check_executable, {small_elf(), "#! /usr/bin/env -S python3 -u\r\nprint()\n"}},
      {"terminal_modes", check_terminal_modes, {"\x1b[?1049h\x1b[?25l\x1b=\x1b[1;31mx\x1b[2;9r"}}};
}

}  // namespace beo::fuzz
