#include "lib/pmi/hub.h"

#include "lib/base/error.h"
#include "lib/base/units.h"
#include "lib/pmi/limits.h"

namespace beo::pmi {
namespace {

// With the largest part of one node added, a message still fits in a frame.
constexpr size_t full_message = size_t{1} << 20;

}  // namespace

void Hub::take(uint32_t node, const wire::PmiMessage& message) {
  for (const uint64_t id : message.settled()) note_answered({node, id});
  if (message.request().has_fence()) return join(node, message.request());
  if (message.has_request() && !message.request().has_spawn() &&
      message.request().target() < node_count_) {
    wire::PmiRequest& request = routed_[{node, message.request().id()}] = message.request();
    request.set_asker(node);
    send_request(request);
  }
  if (!message.has_answer()) return;
  const auto routed = routed_.find({message.answer().asker(), message.answer().id()});
  if (routed == routed_.end() || routed->second.target() != node) return;
  routed_.erase(routed);
  wire::PmiMessage passed_on;
  *passed_on.mutable_answer() = message.answer();
  send_(message.answer().asker(), passed_on);
}

void Hub::brief(uint32_t node) {
  for (const auto& [key, request] : routed_) {
    if (request.target() == node) send_request(request);
  }
}

void Hub::send_request(const wire::PmiRequest& request) {
  wire::PmiMessage message;
  *message.mutable_request() = request;
  send_(request.target(), message);
}

void Hub::join(uint32_t node, const wire::PmiRequest& request) {
  const wire::Fence& asked = request.fence();
  Gathering& fence = fences_[asked.name()];
  fence.expected = asked.nodes().empty() ? node_count_ : asked.nodes_size();
  const bool is_new = !fence.parts.contains(node);
  if (is_new) {
    const size_t bytes = asked.data().size();
    if (fence.bytes + bytes > largest_fence) {
      throw Error("its ranks sent more than " + format_size(largest_fence) +
                  " through PMI at one barrier");
    }
    if (bytes_kept_ + bytes > most_bytes_kept)
      throw Error("its ranks left more than " + format_size(most_bytes_kept) + " in PMI barriers");
    fence.parts[node] = {request.id(), asked.data()};
    fence_names_[{node, request.id()}] = asked.name();
    fence.bytes += bytes;
    bytes_kept_ += bytes;
  }
  if (fence.parts.size() == fence.expected) {
    for (const auto& [other, part] : fence.parts) {
      const bool waits = other == node ? !request.is_answered() : is_new && !part.is_answered;
      if (waits) send_result(fence, other);
    }
  }
  if (request.is_answered()) note_answered({node, request.id()});
}

void Hub::send_result(const Gathering& fence, uint32_t node) {
  wire::PmiMessage message;
  wire::PmiAnswer& answer = *message.mutable_answer();
  answer.set_id(fence.parts.at(node).id);
  size_t bytes = 0;
  for (const auto& [other, part] : fence.parts) {
    if (bytes >= full_message) {
      answer.set_has_more(true);
      send_(node, message);
      answer.set_data_before(answer.data_before() + answer.data_size());
      answer.clear_data();
      bytes = 0;
    }
    answer.add_data(part.data);
    bytes += part.data.size();
  }
  answer.set_has_more(false);
  for (const uint64_t id : std::exchange(settled_[node], {})) message.add_settled(id);
  send_(node, message);
}

void Hub::note_answered(const RequestKey& key) {
  const auto name = fence_names_.extract(key);
  const auto found = name ? fences_.find(name.mapped()) : fences_.end();
  if (found == fences_.end()) return;
  Gathering& fence = found->second;
  fence.parts.at(key.first).is_answered = true;
  if (++fence.answered < fence.expected) return;
  for (const auto& [node, part] : fence.parts) settled_[node].push_back(part.id);
  bytes_kept_ -= fence.bytes;
  fences_.erase(found);
}

}  // namespace beo::pmi
