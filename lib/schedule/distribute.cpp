#include "lib/schedule/distribute.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

namespace beo {
namespace {

using Counts = std::vector<int>;
using Indexes = std::vector<size_t>;

// Load is compared in quarters, so that noise in the samples does not move jobs about. A node that
// strangers keep busy comes last, however large it is.
auto preference(const Room& room, int wanted) {
  const int quarters = static_cast<int>(room.load * 4);
  return std::tuple(room.free == 0, quarters >= 3, -std::min(room.free, wanted), quarters);
}

template <typename Key>
Indexes best(std::span<const Room> rooms, size_t count, Key key) {
  Indexes order(rooms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return key(rooms[index]); });
  order.resize(std::min(count, order.size()));
  return order;
}

int free_in(std::span<const Room> rooms, const Indexes& chosen) {
  int sum = 0;
  for (const size_t index : chosen) sum += rooms[index].free;
  return sum;
}

std::optional<Counts> deal_evenly(int ranks, std::span<const Room> rooms, Indexes chosen) {
  if (free_in(rooms, chosen) < ranks) return std::nullopt;
  std::ranges::sort(chosen);
  Counts counts(rooms.size());
  while (ranks > 0) {
    std::erase_if(chosen, [&](size_t index) { return counts[index] == rooms[index].free; });
    for (size_t i = 0; i < chosen.size() && ranks > 0; ++i, --ranks) ++counts[chosen[i]];
  }
  return counts;
}

// Full nodes, then the rest, keeping one rank for each node still to come.
int next_share(const Shape& shape, int ranks_left, int nodes_done) {
  return std::min(shape.per_node, ranks_left - (shape.nodes - nodes_done - 1));
}

std::optional<Counts> fit_per_node(const Shape& shape, std::span<const Room> rooms) {
  Counts counts(rooms.size());
  const Indexes order =
      best(rooms, rooms.size(), [](const Room& room) { return preference(room, 1); });
  int left = shape.ranks;
  auto node = order.begin();
  for (int done = 0, last_share = 0; done < shape.nodes; ++done) {
    const int share = next_share(shape, left, done);
    if (std::exchange(last_share, share) != share) node = order.begin();
    node = std::find_if(node, order.end(), [&](size_t index) {
      return counts[index] == 0 && rooms[index].free >= share;
    });
    if (node == order.end()) return std::nullopt;
    counts[*node] = share;
    left -= share;
  }
  return counts;
}

std::optional<Counts> fit_on(int nodes, int ranks, std::span<const Room> rooms) {
  const int share = (ranks + nodes - 1) / nodes;
  Indexes chosen = best(rooms, nodes, [&](const Room& room) { return preference(room, share); });
  if (free_in(rooms, chosen) < ranks) {
    chosen = best(rooms, nodes, [](const Room& room) { return -room.free; });
  }
  if (rooms[chosen.back()].free == 0) return std::nullopt;
  return deal_evenly(ranks, rooms, chosen);
}

Counts pack(int ranks, std::span<const Room> rooms) {
  Counts counts(rooms.size());
  std::vector<Room> left(rooms.begin(), rooms.end());
  // Whole nodes, the largest first. Then the one that suits the rest best.
  const auto by_size = [ranks](const Room& room) { return preference(room, ranks); };
  for (const size_t index : ranks > 1 ? best(rooms, rooms.size(), by_size) : Indexes()) {
    if (rooms[index].free >= ranks) break;
    ranks -= counts[index] = std::exchange(left[index].free, 0);
  }
  while (ranks > 0) {
    const auto room =
        std::ranges::min_element(left, {}, [&](const Room& it) { return preference(it, ranks); });
    const int share = std::min(std::exchange(room->free, 0), ranks);
    counts[room - left.begin()] = share;
    ranks -= share;
  }
  return counts;
}

}  // namespace

std::optional<Counts> fit(const Shape& shape, std::span<const Room> rooms) {
  int free = 0;
  int open = 0;
  for (const Room& room : rooms) {
    free += room.free;
    open += room.free > 0 ? 1 : 0;
  }
  if (free < shape.ranks) return std::nullopt;
  if (shape.per_node > 0) return fit_per_node(shape, rooms);
  if (shape.nodes > 0) return fit_on(shape.nodes, shape.ranks, rooms);
  if (shape.spread) return fit_on(std::min(open, shape.ranks), shape.ranks, rooms);
  return pack(shape.ranks, rooms);
}

Counts overfill(const Shape& shape, std::span<const Room> rooms) {
  const Indexes chosen = best(rooms, shape.nodes > 0 ? shape.nodes : rooms.size(),
                              [](const Room& room) { return std::pair(-room.free, -room.total); });
  Counts counts(rooms.size());
  int left = shape.ranks;
  for (int done = 0; done < shape.nodes; ++done) {
    left -= counts[chosen[done]] = shape.per_node > 0 ? next_share(shape, left, done) : 1;
  }
  const auto with_one_more = [&](size_t index) {
    const Room& room = rooms[index];
    return std::pair(static_cast<double>(room.total - room.free + counts[index] + 1) / room.total,
                     index);
  };
  using Entry = std::pair<double, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> lightest;
  for (const size_t index : chosen) lightest.push(with_one_more(index));
  for (; left > 0; --left) {
    const size_t index = lightest.top().second;
    lightest.pop();
    ++counts[index];
    lightest.push(with_one_more(index));
  }
  return counts;
}

}  // namespace beo
