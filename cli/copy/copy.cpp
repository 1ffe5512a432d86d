#include "cli/copy/copy.h"

#include <algorithm>
#include <filesystem>

#include "cli/copy/transfer.h"
#include "cli/launch/caller.h"
#include "cli/print/print.h"
#include "lib/base/os/files.h"
#include "lib/wire/job_facts.h"
#include "lib/wire/node_facts.h"
#include "lib/wire/problem.h"

namespace beo::cli {
namespace {

namespace fs = std::filesystem;

constexpr Millis time_to_locate{10'000};

std::string path_on_nodes(const std::string& path, client::Head& head) {
  if (path.starts_with('/')) return path;
  return login_despite_hangs(path, head).directory();
}

// The nodes of one `cp`, and what has become of each.
class Recipients {
 public:
  Recipients(client::Head& head, const wire::Demand& demand) {
    client::Connection controller = head.connect(client::Head::Settings::unless_it_hangs);
    wire::Request request;
    request.mutable_plan()->mutable_command()->add_argv("cp");
    *request.mutable_plan()->mutable_demand() = demand;
    const std::vector<std::string> names = wire::node_names(controller.call(request).job());
    request.set_status(true);
    status_ = controller.call(request).status();
    talk_.emplace(std::move(controller));
    for (const std::string& name : names) {
      results.push_back({name});
      if (!node(name).linked())
        results.back().error = Error("it is down", "see why: beoctl nodes {hosts}");
    }
  }

  [[nodiscard]] client::ProbeTalk& talk() { return *talk_; }
  [[nodiscard]] const std::string& head() const { return status_.nodes(0).record().name(); }
  [[nodiscard]] CopyResult& result(const std::string& name) {
    return *std::ranges::find(results, name, &CopyResult::node);
  }
  [[nodiscard]] const wire::NodeInfo& node(const std::string& name) const {
    const auto found =
        std::ranges::find(status_.nodes(), name, [](const auto& it) { return it.record().name(); });
    if (found == status_.nodes().end()) throw Error(name + " has just been removed");
    return *found;
  }

  [[nodiscard]] std::vector<std::string> still_in() const {
    std::vector<std::string> names;
    for (const CopyResult& it : results) {
      if (!it.error) names.push_back(it.node);
    }
    return names;
  }

  [[nodiscard]] std::vector<Whereabouts> locate(const std::string& path) {
    wire::ToProbe question;
    question.mutable_locate()->set_path(path);
    *question.mutable_locate()->mutable_shares() = status_.settings().share_paths();
    const auto answers = talk_->ask_each(still_in(), question, time_to_locate);
    std::vector<Whereabouts> found;
    for (const std::string& name : still_in()) {
      const wire::FromProbe& answer = answers.at(name);
      if (answer.has_problem()) result(name).error = wire::to_error(answer.problem());
      if (answer.has_location())
        found.push_back({name, node(name).record().boot_id(), answer.location()});
    }
    return found;
  }

  std::vector<CopyResult> results;

 private:
  wire::Status status_;
  std::optional<client::ProbeTalk> talk_;
};

// Only now is it known who is to look at a place that may hang.
bool look_at_shared_place(Recipients& recipients, Destination& destination) {
  if (destination.location.share().empty() && destination.location.remote().empty()) return true;
  wire::ToProbe question;
  question.mutable_locate()->set_path(destination.location.path());
  question.mutable_locate()->set_look_anyway(true);
  const auto answer =
      recipients.talk().ask_each({destination.writer}, question, time_to_locate).begin()->second;
  destination.location.set_is_folder(answer.location().is_folder());
  for (const std::string& node : destination.nodes) {
    if (!answer.has_problem()) continue;
    recipients.result(node).error =
        Error(destination.location.path() + " is shared, and " + destination.writer +
                  " cannot look at it: " + answer.problem().cause(),
              "beoctl mirror check");
  }
  return !answer.has_problem();
}

std::string final_path(const wire::Receive& receive, const std::string& source) {
  return fs::path(receive.folder()) /
         (receive.name().empty() ? name_in_copy(source) : receive.name());
}

// In `cp /etc/x /etc/x`, the original must stay what it is: it may be open, or have hard links.
std::vector<std::string> without_originals(std::vector<std::string> sources,
                                           const Destination& place) {
  std::erase_if(sources, [&](const std::string& source) {
    std::error_code absent;
    return fs::equivalent(source, final_path(place.receive, source), absent);
  });
  return sources;
}

void record_arrival(Recipients& recipients, const Destination& destination, CopyResult result) {
  const std::string& share = destination.location.share();
  if (!result.error && (!share.empty() || !destination.location.remote().empty())) {
    say(destination.location.path() + " is on " +
        (share.empty() ? "a network file system" : "the share " + share) +
        ", so it was written once, by " + destination.writer);
  }
  for (const std::string& name : destination.nodes) {
    result.node = name;
    result.written_by = name == destination.writer ? "" : destination.writer;
    CopyResult& own = recipients.result(name) = result;
    for (const wire::ShareVerdict& verdict : recipients.node(name).shares()) {
      if (own.error || verdict.path() != share || !wire::is_broken(verdict.state())) continue;
      own.error = wire::to_error(verdict.problem());
    }
  }
}

}  // namespace

std::vector<CopyResult> copy_to_nodes(client::Head& head, const wire::Demand& demand,
                                      const std::vector<std::string>& sources,
                                      const std::string& destination) {
  CopySender sender(sources);
  for (const std::string& path : sender.skipped())
    say("left out " + path + ", which is no file, folder or link");
  const std::string path = path_on_nodes(destination, head);
  Recipients recipients(head, demand);
  auto destinations = destinations_of(recipients.locate(path), recipients.head());
  std::vector<Destination> reachable;
  for (Destination& place : destinations) {
    if (look_at_shared_place(recipients, place)) reachable.push_back(std::move(place));
  }
  const bool is_one_folder = sources.size() == 1 && fs::is_directory(sources[0]);
  choose_folders(reachable,
                 {destination, sources.size(), is_one_folder ? name_in_copy(sources[0]) : "",
                  name_of(sources[0]) == "." && is_one_folder});

  const auto result_at = [&](const Destination& place) {
    return CopyResult{.path = sources.size() == 1 ? final_path(place.receive, sources[0])
                                                  : place.receive.folder(),
                      .files = sender.files(),
                      .bytes = sender.total_bytes()};
  };
  std::erase_if(reachable, [&](const Destination& place) {
    if (recipients.node(place.writer).record().boot_id() != boot_id()) return false;
    const std::vector<std::string> rest = without_originals(sources, place);
    if (rest.size() == sources.size()) return false;
    if (rest.empty() && !place.location.share().empty())
      throw Error(destination + " is on the share, where every node sees the original already");
    CopyResult result = result_at(place);
    if (!rest.empty()) {
      client::ProbeTalk apart(head.connect(client::Head::Settings::ignored));
      CopySender of_the_rest(rest);
      for (const auto& [index, error] : scatter(apart, of_the_rest, {place}))
        result = {.error = error};
    }
    record_arrival(recipients, place, result);
    return true;
  });

  const std::map<size_t, Error> errors = scatter(recipients.talk(), sender, reachable);
  for (size_t i = 0; i < reachable.size(); ++i)
    record_arrival(
        recipients, reachable[i],
        errors.contains(i) ? CopyResult{.error = errors.at(i)} : result_at(reachable[i]));
  return std::move(recipients.results);
}

std::vector<CopyResult> copy_from_nodes(client::Head& head, const wire::Demand& demand,
                                        const std::vector<std::string>& sources,
                                        const std::string& folder) {
  wire::Offer offer;
  for (const std::string& source : sources) offer.add_paths(path_on_nodes(source, head));
  Recipients recipients(head, demand);
  const auto places = recipients.locate(offer.paths(0));
  if (places.size() > 1 && !places[0].location.share().empty())
    say(sources[0] + " is on the share " + places[0].location.share() +
        ", so every node has the same");
  for (CopyResult& result : gather(recipients.talk(), recipients.still_in(), offer, folder))
    recipients.result(result.node) = result;
  return std::move(recipients.results);
}

}  // namespace beo::cli
