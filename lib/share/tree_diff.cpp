#include "lib/share/tree_diff.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "lib/base/text.h"

namespace beo {
namespace {

constexpr size_t entries_ahead = 1024;
constexpr size_t examples = 5;

// The order of a walk: "a/z" comes before "a.b".
bool walks_before(const std::string& a, const std::string& b) {
  const auto rank = [](char it) { return it == '/' ? 0 : static_cast<unsigned char>(it) + 1; };
  return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
}

bool is_below(const std::string& path, const std::string& folder) {
  return folder.empty() || (path.starts_with(folder) && path[folder.size()] == '/');
}

bool is_absent(const wire::TreeEntry& entry) {
  return entry.failure() == ENOENT || entry.failure() == ENOTDIR;
}

wire::TreeEntry absent() {
  wire::TreeEntry entry;
  entry.set_failure(ENOENT);
  return entry;
}

const char* type_of(const wire::TreeEntry& entry) {
  if (S_ISDIR(entry.mode())) return "a folder";
  if (S_ISLNK(entry.mode())) return "a link";
  return S_ISREG(entry.mode()) ? "a file" : "a special file";
}

// Empty if they are alike.
std::string difference(const wire::TreeEntry& head, const wire::TreeEntry& node) {
  if (is_absent(head)) return is_absent(node) ? "" : "exists on {host}, but not on the head";
  if (is_absent(node)) return "is missing on {host}";
  if (head.mode() != 0 && node.mode() != 0) {
    if ((head.mode() & S_IFMT) != (node.mode() & S_IFMT))
      return fmt::format("is {} on {{host}}, and {} on the head", type_of(node), type_of(head));
    if (head.size() != node.size())
      return fmt::format("has {} on {{host}}, and {} on the head", count_of(node.size(), "byte"),
                         head.size());
    if (head.failure() == node.failure() && head.hash() != node.hash())
      return "has other contents on {host} than on the head";
    if (head.mode() != node.mode())
      return fmt::format("has mode {:04o} on {{host}}, and {:04o} on the head",
                         node.mode() & ALLPERMS, head.mode() & ALLPERMS);
  }
  if (head.failure() != node.failure()) {
    return node.failure() != 0 ? "cannot be read on {host}: " + errno_text(node.failure())
                               : "can be read on {host}, but not on the head";
  }
  if (head.target() == node.target()) return "";
  return fmt::format("leads to {} on {{host}}, and to {} on the head", printable(node.target()),
                     printable(head.target()));
}

bool can_be_entered(const wire::TreeEntry& entry) {
  return S_ISDIR(entry.mode()) && entry.failure() == 0;
}

}  // namespace

TreeDiff::TreeDiff(std::string root, const std::vector<std::string>& nodes)
    : root_(std::move(root)) {
  for (const std::string& name : nodes) streams_.push_back({name});
}

void TreeDiff::add(size_t node, const wire::TreePart& part) {
  Stream& stream = streams_[node];
  if (stream.dropped) return;
  stream.waiting.insert(stream.waiting.end(), part.entries().begin(), part.entries().end());
  stream.ended = part.last();
  merge();
}

void TreeDiff::drop(size_t node) {
  streams_[node].waiting.clear();
  streams_[node].ended = streams_[node].dropped = true;
  merge();
}

bool TreeDiff::wants_more(size_t node) const {
  return !streams_[node].ended && streams_[node].waiting.size() < entries_ahead;
}

bool TreeDiff::is_done() const {
  return streams_[0].dropped || std::ranges::all_of(streams_, &Stream::ended);
}

void TreeDiff::merge() {
  while (!streams_[0].dropped) {
    const std::string* first = nullptr;
    for (const Stream& stream : streams_) {
      if (stream.waiting.empty() && !stream.ended) return;
      if (stream.waiting.empty()) continue;
      const std::string& path = stream.waiting.front().path();
      if (first == nullptr || (path != *first && walks_before(path, *first))) first = &path;
    }
    if (first == nullptr) return;
    compare_at(std::string(*first));
  }
}

void TreeDiff::compare_at(const std::string& path) {
  const auto take = [&](Stream& stream) {
    if (stream.waiting.empty() || stream.waiting.front().path() != path) return absent();
    wire::TreeEntry entry = std::move(stream.waiting.front());
    stream.waiting.pop_front();
    return entry;
  };
  const wire::TreeEntry at_head = take(streams_[0]);
  if (!is_absent(at_head)) {
    ++entries_;
    if (at_head.failure() != 0 && ++unreadable_count_ <= examples) unreadable_.push_back(path);
  }
  for (size_t node = 1; node < streams_.size(); ++node) {
    Stream& stream = streams_[node];
    const wire::TreeEntry at_node = take(stream);
    if (stream.dropped || (stream.skipped && is_below(path, *stream.skipped))) continue;
    std::string words = difference(at_head, at_node);
    if (words.empty()) continue;
    if (can_be_entered(at_head) != can_be_entered(at_node)) stream.skipped = path;
    if (differences_.size() >= paths_kept && !differences_.contains(path)) {
      ++stream.unlisted;
      continue;
    }
    differences_[path].at_head = at_head;
    differences_[path].words[node] = std::move(words);
  }
}

std::vector<std::string> TreeDiff::suspects() const {
  std::vector<std::string> paths;
  paths.reserve(differences_.size());
  for (const auto& [path, found] : differences_) paths.push_back(path);
  return paths;
}

void TreeDiff::confirm(const wire::TreePart& head_before,
                       const std::map<size_t, wire::TreePart>& nodes,
                       const wire::TreePart& head_after) {
  int index = 0;
  for (auto& [path, found] : differences_) {
    const wire::TreeEntry& at_head = head_before.entries(index);
    // One that comes and goes may look the same each time.
    const bool is_still = found.at_head.changed_ns() == head_after.entries(index).changed_ns() &&
                          !head_after.entries(index).folder_is_changing() &&
                          difference(found.at_head, at_head).empty() &&
                          difference(at_head, head_after.entries(index)).empty();
    if (!is_still) changing_.push_back(path);
    for (const auto& [node, reading] : nodes) {
      if (!found.words.contains(node)) continue;
      found.words[node] = difference(at_head, reading.entries(index));
    }
    std::erase_if(found.words, [&](const auto& it) { return !is_still || it.second.empty(); });
    ++index;
  }
}

void TreeDiff::report(Findings& findings) const {
  const auto named = [&](const std::string& path) {
    return printable(path.empty() ? root_ : root_ + (root_.ends_with('/') ? "" : "/") + path);
  };
  const auto some_of = [&](const std::vector<std::string>& paths) {
    std::string text;
    for (size_t i = 0; i < std::min(examples, paths.size()); ++i) text += "\n" + named(paths[i]);
    return text;
  };
  const std::string fix =
      "if it is on the share, see what is mounted over it: beoctl exec -w {hosts} findmnt -R " +
      shell_quote(root_) + "; otherwise copy it from the head";
  for (const auto& [path, found] : differences_) {
    for (const auto& [node, words] : found.words)
      findings.error("deep", {streams_[node].name}, Error(named(path) + " " + words, fix));
  }
  for (size_t node = 0; node < streams_.size(); ++node) {
    const Stream& stream = streams_[node];
    if (stream.unlisted == 0) continue;
    // They were not read again, and are taken to be like those that were.
    const bool are_real = std::ranges::any_of(
        differences_, [&](const auto& it) { return it.second.words.contains(node); });
    findings.add(
        are_real ? "deep" : "deep.changing", are_real, {stream.name},
        Error("differences on {host} that are not listed: " + std::to_string(stream.unlisted),
              "check a smaller folder"));
  }
  const std::string& head = streams_[0].name;
  if (!changing_.empty()) {
    findings.warn(
        "deep.changing", {head},
        Error(count_of(std::ssize(changing_), "path") +
                  " changed during the check, and could not be compared" + some_of(changing_),
              "check again when nothing is writing there"));
  }
  if (unreadable_count_ != 0) {
    findings.warn(
        "deep.unreadable", {head},
        Error("the contents of " + count_of(unreadable_count_, "path") +
                  " cannot be read on the head, and were not compared" + some_of(unreadable_),
              "make them readable, if they matter"));
  }
}

}  // namespace beo
