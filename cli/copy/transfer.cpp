#include "cli/copy/transfer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/print/print.h"
#include "lib/base/error.h"
#include "lib/base/os/files.h"
#include "lib/base/units.h"
#include "lib/client/terminal.h"
#include "lib/copy/receiver.h"
#include "lib/hosts/hostlist.h"
#include "lib/wire/problem.h"

namespace beo::cli {
namespace {

constexpr Millis look_interval{200};

// The controller holds each node's parts in transit.
size_t parts_in_transit(size_t nodes) { return std::clamp<size_t>(256 / nodes, 2, 16); }

// A file is synced and read back in silence, perhaps from an SD card.
Millis patience_for(uint64_t bytes) { return Millis(60'000 + bytes / 2000); }

Error fell_silent(uint64_t bytes) {
  return Error("no answer for " + format_duration(patience_for(bytes)), "beoctl doctor");
}

void show_bytes(ProgressBar& bar, uint64_t done, uint64_t total,
                const std::vector<std::string>& slow = {}) {
  bar.show(done, total,
           fmt::format("{} of {}{}", format_size(done), format_size(total),
                       slow.empty() ? "" : "; waiting for " + fold_hosts(slow)));
}

struct Writer {
  size_t answers = 0;
  Time heard = Clock::now();
};

struct Source {
  std::optional<CopyReceiver> receiver;
  uint64_t total_bytes = 0;
  Time heard = Clock::now();
};

void ask_for_parts(client::ProbeTalk& talk, size_t index, const std::string& node, size_t count) {
  wire::ToProbe question;
  question.set_next_part(true);
  for (size_t i = 0; i < count; ++i) talk.ask(index, node, question);
}

// Whether it was the last part.
bool take_part(Source& source, const wire::FromProbe& answer, CopyResult& result) {
  if (answer.has_problem()) throw wire::to_error(answer.problem());
  if (!source.receiver) {
    wire::Receive receive;
    receive.set_folder(result.path);
    receive.set_make_folder(true);
    source.receiver.emplace(receive);
  }
  source.total_bytes = answer.part().total_bytes();
  source.receiver->take(answer.part());
  source.heard = Clock::now();
  result.files = source.receiver->files();
  result.bytes = source.receiver->bytes();
  for (const std::string& path : answer.part().skipped())
    say(result.node + ": left out " + path + ", which is no file, folder or link");
  const auto& unreadable = answer.part().unreadable();
  if (unreadable.empty()) return answer.part().last();
  throw Error(fmt::format(
      "cannot read {}{}\nall else was copied", unreadable[0],
      unreadable.size() > 1 ? fmt::format(", nor {} more", unreadable.size() - 1) : ""));
}

}  // namespace

std::vector<Destination> destinations_of(const std::vector<Whereabouts>& all,
                                         const std::string& head) {
  std::vector<Destination> destinations;
  std::map<std::string, size_t> by_place;
  for (const auto& [node, boot_id, location] : all) {
    const bool on_share = !location.share().empty();
    const std::string place = on_share                     ? location.path()
                              : !location.remote().empty() ? "remote " + location.remote()
                                                           : boot_id + " " + location.path();
    const auto [entry, is_new] = by_place.try_emplace(place, destinations.size());
    if (is_new) destinations.push_back({on_share ? head : node, location});
    destinations[entry->second].nodes.push_back(node);
  }
  return destinations;
}

void choose_folders(std::vector<Destination>& destinations, const CopyCall& call) {
  const bool must_be_folder =
      call.sources > 1 || call.destination.ends_with('/') || name_of(call.destination) == ".";
  // Otherwise repeating `cp data /tmp/data` would make /tmp/data/data.
  const bool is_namesake =
      !call.folder_name.empty() && name_of(call.destination) == call.folder_name;
  std::array<std::vector<std::string>, 2> by_way;
  for (auto& [writer, location, nodes, receive] : destinations) {
    const bool goes_in =
        !call.only_contents && (must_be_folder || (location.is_folder() && !is_namesake));
    receive.set_folder(goes_in ? location.path() : parent_of(location.path()));
    receive.set_name(goes_in ? call.folder_name : name_of(location.path()));
    receive.set_is_one_folder(!call.folder_name.empty());
    receive.set_only_contents(call.only_contents);
    receive.set_make_folder(must_be_folder);
    std::ranges::copy(nodes, std::back_inserter(by_way[goes_in ? 1 : 0]));
  }
  if (by_way[0].empty() || by_way[1].empty()) return;
  throw Error(
      "nothing copied: " + call.destination + " is a folder on " + fold_hosts(by_way[1]) +
          ", but not on " + fold_hosts(by_way[0]),
      "to copy into it everywhere, write " + call.destination + "/; or choose nodes with -w");
}

std::map<size_t, Error> scatter(client::ProbeTalk& talk, CopySender& sender,
                                const std::vector<Destination>& destinations) {
  std::map<size_t, Error> errors;
  std::map<size_t, Writer> writers;
  for (size_t i = 0; i < destinations.size(); ++i) {
    wire::ToProbe question;
    *question.mutable_receive() = destinations[i].receive;
    talk.ask(i, destinations[i].writer, std::move(question));
    writers[i];
  }
  std::vector<uint64_t> bytes_after{0};  // each question
  bool has_sent_all = false;
  ProgressBar bar;
  while (!writers.empty()) {
    size_t slowest = SIZE_MAX;
    for (const auto& [i, writer] : writers) slowest = std::min(slowest, writer.answers);
    while (!has_sent_all && bytes_after.size() - slowest < parts_in_transit(writers.size())) {
      wire::ToProbe question;
      has_sent_all = (*question.mutable_part() = sender.next_part()).last();
      bytes_after.push_back(bytes_after.back());
      for (const auto& piece : question.part().pieces()) bytes_after.back() += piece.data().size();
      for (const auto& [i, writer] : writers)
        (*question.mutable_audience())[i] = destinations[i].writer;
      talk.ask(0, "", std::move(question));
    }

    const auto answer = talk.next(Clock::now() + look_interval);
    if (answer && writers.contains(answer->conversation())) {
      Writer& writer = writers[answer->conversation()];
      writer = {writer.answers + 1};
      if (answer->has_problem())
        errors.emplace(answer->conversation(), wire::to_error(answer->problem()));
    }
    std::vector<std::string> slow;
    for (auto& [i, writer] : writers) {
      if (writer.answers == bytes_after.size()) writer.heard = Clock::now();  // it waits for others
      const auto silence = Clock::now() - writer.heard;
      if (silence > 10 * look_interval) slow.push_back(destinations[i].writer);
      // After a suspension, its answer may still be among those unread.
      if (!answer && silence > patience_for(sender.total_bytes()))
        errors.emplace(i, fell_silent(sender.total_bytes()));
    }
    show_bytes(bar, bytes_after[std::max<size_t>(slowest, 1) - 1], sender.total_bytes(), slow);
    std::erase_if(writers, [&](const auto& it) {
      return errors.contains(it.first) || (has_sent_all && it.second.answers == bytes_after.size());
    });
  }
  return errors;
}

std::vector<CopyResult> gather(client::ProbeTalk& talk, const std::vector<std::string>& nodes,
                               const wire::Offer& offer, const std::string& folder) {
  std::vector<CopyResult> results;
  std::map<size_t, Source> sources;
  for (const std::string& node : nodes) {
    wire::ToProbe question;
    *question.mutable_offer() = offer;
    talk.ask(results.size(), node, std::move(question));
    sources[results.size()];
    results.push_back({.node = node, .path = std::filesystem::path(folder) / node});
  }
  ProgressBar bar;
  uint64_t done = 0;
  uint64_t total = 0;
  client::catch_signals();  // or unfinished copies would stay
  while (!sources.empty()) {
    if (client::was_told_to_leave()) throw Error("interrupted", "", exit_code::cancelled);
    const auto answer = talk.next(Clock::now() + look_interval);
    if (!answer) {
      std::erase_if(sources, [&](const auto& it) {
        if (Clock::now() - it.second.heard > patience_for(0))
          results[it.first].error = fell_silent(0);
        return results[it.first].error.has_value();
      });
    }
    if (!answer || !sources.contains(answer->conversation())) continue;
    const size_t i = answer->conversation();
    const bool is_first = !sources[i].receiver;
    const uint64_t before = results[i].bytes;
    bool is_over = true;
    try {
      is_over = take_part(sources[i], *answer, results[i]);
    } catch (const Error& error) {
      results[i].error = error;
    }
    total += is_first ? sources[i].total_bytes : 0;
    show_bytes(bar, done += results[i].bytes - before, total);
    is_over ? void(sources.erase(i))
            : ask_for_parts(talk, i, nodes[i], is_first ? parts_in_transit(2 * nodes.size()) : 1);
  }
  return results;
}

}  // namespace beo::cli
