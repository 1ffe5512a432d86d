#include "lib/pmi/exchange.h"

#include <algorithm>

#include "lib/base/error.h"
#include "lib/base/units.h"
#include "lib/pmi/limits.h"

namespace beo::pmi {

void Exchange::ask(wire::PmiRequest request, OnAnswer on_answer) {
  if (request.fence().data().size() > largest_request ||
      request.ByteSizeLong() > largest_request + largest_command)
    throw Error("sent more than " + format_size(largest_request) + " through PMI at once");
  if (request.has_fence()) {
    wire::Fence& fence = *request.mutable_fence();
    if (fence.nodes_size() == 1) {
      wire::PmiAnswer answer;
      answer.add_data(fence.data());
      return on_answer(answer);
    }
    if (std::cmp_equal(fence.nodes_size(), node_count_)) fence.clear_nodes();
    const uint64_t count = ++fence_counts_[fence.name()];
    fence.set_name(fence.name() + " #" + std::to_string(count));
  } else if (!request.has_spawn() && request.target() == node_) {
    return serve_(request, std::move(on_answer));
  }
  const size_t bytes = request.ByteSizeLong();
  if (bytes_kept_ + bytes > most_bytes_kept)
    throw Error("left more than " + format_size(most_bytes_kept) + " in open PMI requests");
  bytes_kept_ += bytes;
  request.set_id(++last_id_);
  request.set_asker(node_);
  const Kept& kept = requests_[last_id_] = {std::move(request), std::move(on_answer), bytes};
  send_request(kept.request);
}

void Exchange::send_request(const wire::PmiRequest& request) {
  wire::PmiMessage message;
  *message.mutable_request() = request;
  const auto open = std::ranges::find_if(
      requests_, [](const auto& it) { return !it.second.request.is_answered(); });
  if (open != requests_.end()) message.mutable_request()->set_oldest_open(open->first);
  message.mutable_settled()->Add(answered_fences_.begin(), answered_fences_.end());
  answered_fences_.clear();
  send_(message);
}

void Exchange::send_again() {
  for (const auto& [id, kept] : requests_) send_request(kept.request);
}

void Exchange::take(const wire::PmiMessage& message) {
  for (const uint64_t id : message.settled()) drop(id);
  if (message.has_answer()) take_answer(message.answer());
  if (message.has_request()) take_request(message.request());
}

void Exchange::drop(uint64_t id) {
  if (const auto entry = requests_.extract(id)) bytes_kept_ -= entry.mapped().bytes;
}

void Exchange::take_answer(const wire::PmiAnswer& part) {
  const auto found = requests_.find(part.id());
  if (found == requests_.end() || found->second.request.is_answered()) return;
  Kept& kept = found->second;
  if (part.data_before() == 0) kept.received.Clear();
  if (std::cmp_not_equal(part.data_before(), kept.received.data_size())) return;
  kept.received.MergeFrom(part);
  if (part.has_more()) return;

  const wire::PmiAnswer answer = std::exchange(kept.received, {});
  const OnAnswer on_answer = std::exchange(kept.on_answer, {});
  kept.request.set_is_answered(true);
  if (kept.request.has_fence()) answered_fences_.push_back(part.id());
  // A spawn stays, since only its request says what the children run.
  const bool has_spawned = kept.request.has_spawn() && answer.failure().empty();
  if (!kept.request.has_fence() && !has_spawned) drop(part.id());
  on_answer(answer);
}

void Exchange::take_request(const wire::PmiRequest& request) {
  Served& served = served_[request.asker()];
  served.oldest_open = std::max(served.oldest_open, request.oldest_open());
  served.answers.erase(served.answers.begin(), served.answers.lower_bound(served.oldest_open));
  if (request.id() < served.oldest_open) return;
  const auto [known, is_new] = served.answers.try_emplace(request.id());
  if (known->second) send_answer(*known->second);
  if (!is_new) return;
  serve_(request, [this, id = request.id(), asker = request.asker()](wire::PmiAnswer answer) {
    answer.set_id(id);
    answer.set_asker(asker);
    send_answer(answer);
    served_[asker].answers[id] = std::move(answer);
  });
}

void Exchange::send_answer(const wire::PmiAnswer& answer) {
  wire::PmiMessage message;
  *message.mutable_answer() = answer;
  send_(message);
}

}  // namespace beo::pmi
