// The doctor's MPI program:  beo-trial LIBRARY version|exchange|measure
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "daemon/trial/library.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/os/fd.h"
#include "lib/diagnosis/doctor/trial_words.h"

namespace beo::trial {
namespace {

void say(const std::string& line) { std::ignore = write_all(STDOUT_FILENO, line + "\n"); }

namespace word = doctor::trial_word;
using Pair = std::pair<int, int>;
using Seconds = std::chrono::duration<double>;

enum Tag : int { ring_tag, turn_tag, echo_tag };

constexpr size_t ring_bytes = 64 << 10;
constexpr size_t first_bulk_bytes = 16 << 10;
constexpr size_t bulk_bytes = 1 << 20;
constexpr int all_pairs_up_to = 6;

// MPI's own waits spin, which would slow the jobs that are running, and the pair being timed.
void doze_until(const Mpi& mpi, Mpi::Request request) {
  while (!mpi.is_done(request)) std::this_thread::sleep_for(Millis(1));
}

void spin_until(const Mpi& mpi, Mpi::Request request) {
  while (!mpi.is_done(request)) sched_yield();
}

std::string message_from(int rank) {
  std::string message(ring_bytes, '\0');
  for (size_t i = 0; i < message.size(); ++i) message[i] = static_cast<char>(i % 251 + rank);
  return message;
}

// Each rank with its neighbours and one far away: enough to tell a slow node from a slow pair.
std::set<Pair> pairs_of(int size) {
  std::set<Pair> pairs;
  for (int a = 0; a < size; ++a) {
    for (int distance = 1; distance <= size / 2; ++distance) {
      const int b = (a + distance) % size;
      const bool is_across = distance == size / 2 && a <= size / 2;
      if (size <= all_pairs_up_to || distance == 1 || is_across) pairs.insert(std::minmax({a, b}));
    }
  }
  return pairs;
}

// A message's first byte says what the next one is.
enum Next : char { same_size, larger, none };

// The best round trip, since a disturbance only ever adds time.
Seconds ping(const Mpi& mpi, int peer, size_t bytes, Millis duration) {
  std::string out(bytes, same_size);
  std::string in(bytes, 0);
  Seconds best = Seconds::max();
  const Time begin = Clock::now();
  for (int round = 0; Clock::now() < begin + (round < 3 ? Millis(1000) : duration); ++round) {
    const Time start = Clock::now();
    const Mpi::Request answer = mpi.start_receive(in, peer, echo_tag);
    spin_until(mpi, mpi.start_send(out, peer, echo_tag));
    spin_until(mpi, answer);
    best = std::min<Seconds>(best, Clock::now() - start);
  }
  return best;
}

void announce(const Mpi& mpi, int peer, const char next) {
  spin_until(mpi, mpi.start_send({&next, 1}, peer, echo_tag));
}

size_t size_after(size_t bytes) { return bytes == 1 ? first_bulk_bytes : bytes * 4; }

// Messages grow until they are large or slow, so that a very slow link does not look like a hang.
void lead(const Mpi& mpi, int peer) {
  say(fmt::format("{} {}", word::awaits, peer));
  doze_until(mpi, mpi.start_send({}, peer, turn_tag));
  const Seconds latency = ping(mpi, peer, 1, Millis(20)) / 2;
  size_t bytes = 1;
  Seconds one_way{};
  while (bytes < bulk_bytes && one_way < Millis(100)) {
    announce(mpi, peer, larger);
    bytes = size_after(bytes);
    one_way = ping(mpi, peer, bytes, Millis(bytes < bulk_bytes ? 0 : 100)) / 2;
  }
  announce(mpi, peer, none);
  say(fmt::format("{0} {1}\n{2} {1} {3:.0f} {4:.0f}", word::heard, peer, word::link,
                  latency.count() * 1e9, static_cast<double>(bytes) / one_way.count()));
}

void follow(const Mpi& mpi, int peer) {
  doze_until(mpi, mpi.start_receive({}, peer, turn_tag));
  for (std::string data(1, same_size);;) {
    spin_until(mpi, mpi.start_receive(data, peer, echo_tag));
    if (data[0] == none) return;
    if (data[0] == larger) {
      data.resize(size_after(data.size()));
    } else {
      spin_until(mpi, mpi.start_send(data, peer, echo_tag));
    }
  }
}

// Sends a large message to both neighbours in a ring, checks theirs, and joins a barrier.
void exchange(const Mpi& mpi) {
  struct Awaited {
    int peer;
    std::string data = std::string(ring_bytes, '\0');
    Mpi::Request request = 0;
  };
  const std::string own = message_from(mpi.rank);
  std::list<Awaited> awaited;
  std::vector<Mpi::Request> sends;
  for (const int peer : std::set{(mpi.rank + 1) % mpi.size, (mpi.rank + mpi.size - 1) % mpi.size}) {
    say(fmt::format("{} {}", word::awaits, peer));
    Awaited& it = awaited.emplace_back(Awaited{peer});
    it.request = mpi.start_receive(it.data, peer, ring_tag);
    sends.push_back(mpi.start_send(own, peer, ring_tag));
  }
  const auto has_come = [&](Awaited& it) {
    if (!mpi.is_done(it.request)) return false;
    if (it.data != message_from(it.peer))
      throw Error(fmt::format("a message from rank {} arrived damaged", it.peer));
    say(fmt::format("{} {}", word::heard, it.peer));
    return true;
  };
  while (awaited.remove_if(has_come), !awaited.empty()) std::this_thread::sleep_for(Millis(1));
  for (const Mpi::Request send : sends) doze_until(mpi, send);
  doze_until(mpi, mpi.start_barrier());
}

// Times pairs of ranks, one pair at a time so that none disturbs another.
void measure(const Mpi& mpi) {
  const std::set<Pair> pairs = pairs_of(mpi.size);
  if (mpi.rank == 0) say(fmt::format("{} {}", word::links, pairs.size()));
  int leader = 0;
  for (const auto& [a, b] : pairs) {
    if (a != leader && mpi.rank == leader) doze_until(mpi, mpi.start_send({}, a, turn_tag));
    if (a != leader && mpi.rank == a) doze_until(mpi, mpi.start_receive({}, leader, turn_tag));
    leader = a;
    if (mpi.rank == a) lead(mpi, b);
    if (mpi.rank == b) follow(mpi, a);
  }
  doze_until(mpi, mpi.start_barrier());
}

}  // namespace
}  // namespace beo::trial

int main(int argc, char** argv) try {
  namespace word = beo::doctor::trial_word;
  using beo::trial::say;
  if (argc != 3) throw beo::usage_error("this program is started by beoctl, not by hand");
  const std::string task = argv[2];
  beo::trial::Mpi mpi(argv[1]);
  if (task == "version") {
    say(mpi.version());
    return 0;
  }
  say(word::init);
  mpi.init();
  say(word::exchange + (" " + std::to_string(mpi.size)));
  beo::trial::exchange(mpi);
  if (task == word::measure) {
    say(word::measure);
    beo::trial::measure(mpi);
  }
  say(word::finalize);
  mpi.finalize();
  say(word::done);
  return 0;
} catch (const std::exception& error) {
  fprintf(stderr, "%s\n", error.what());
  return beo::exit_code::failure;
}
