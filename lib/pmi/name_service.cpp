#include "lib/pmi/name_service.h"

#include <algorithm>

#include "lib/base/units.h"
#include "lib/pmi/limits.h"

namespace beo::pmi {

wire::PmiAnswer failure(const std::string& why) {
  wire::PmiAnswer answer;
  answer.set_failure(why);
  return answer;
}

void NameService::serve(const wire::PmiRequest& request, OnAnswer on_answer, Time now) {
  if (request.has_publish()) {
    on_answer(publish(request.publish()));
  } else if (request.has_unpublish()) {
    bool had_all = true;
    for (const std::string& key : request.unpublish().keys()) had_all = remove(key) && had_all;
    on_answer(had_all ? wire::PmiAnswer() : failure("no such name is published"));
  } else if (const wire::Lookup& lookup = request.lookup(); lookup.wait()) {
    const Millis timeout(lookup.timeout_ms());
    waiters_.push_back({lookup, std::move(on_answer),
                        timeout == Millis(0) ? std::nullopt : std::optional(now + timeout)});
  } else {
    on_answer(look_up(lookup));
  }
  tick(now);
}

wire::PmiAnswer NameService::publish(const wire::Publish& request) {
  for (const wire::KeyValue& pair : request.pairs()) {
    if (entries_.contains(pair.key())) return failure("that name is published already");
  }
  if (bytes_ + request.ByteSizeLong() > largest_name_table)
    return failure("a job may publish no more than " + format_size(largest_name_table));
  for (const wire::KeyValue& pair : request.pairs()) {
    if (entries_.try_emplace(pair.key(), Entry{pair.value(), request.until_read()}).second)
      bytes_ += pair.key().size() + pair.value().size();
  }
  return {};
}

wire::PmiAnswer NameService::look_up(const wire::Lookup& request) {
  wire::PmiAnswer answer;
  for (const std::string& key : request.keys()) {
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) continue;
    wire::KeyValue& pair = *answer.add_pairs();
    pair.set_key(key);
    pair.set_value(entry->second.value);
    if (entry->second.until_read) std::ignore = remove(key);
  }
  return answer.pairs().empty() ? failure("no such name is published") : answer;
}

bool NameService::remove(const std::string& key) {
  const auto entry = entries_.extract(key);
  if (entry) bytes_ -= key.size() + entry.mapped().value.size();
  return !entry.empty();
}

std::optional<Time> NameService::deadline() const {
  std::optional<Time> first;
  for (const Waiter& waiter : waiters_) {
    if (waiter.deadline && (!first || waiter.deadline < first)) first = waiter.deadline;
  }
  return first;
}

void NameService::tick(Time now) {
  const auto is_due = [&](const Waiter& waiter) {
    return now >= waiter.deadline.value_or(Time::max()) ||
           std::ranges::all_of(waiter.lookup.keys(),
                               [&](const std::string& key) { return entries_.contains(key); });
  };
  for (auto due = waiters_.begin();
       (due = std::ranges::find_if(waiters_, is_due)) != waiters_.end();) {
    const Waiter waiter = std::move(*due);
    waiters_.erase(due);
    waiter.on_answer(look_up(waiter.lookup));
  }
}

}  // namespace beo::pmi
