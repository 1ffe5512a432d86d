#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/share/judge.h"

namespace beo::controller {

// The way to the nodes' probes. No call leads back into the caller.
class ProbeLine {
 public:
  virtual ~ProbeLine() = default;

  [[nodiscard]] virtual uint64_t new_conversation() = 0;
  virtual void ask(const wire::ToProbe& question) = 0;
  [[nodiscard]] virtual int64_t wall_clock_ms() const = 0;

  void close(const std::string& node, uint64_t conversation);
};

// One check of one share: the head plants a token, the nodes visit it, and the head collects their
// replies. Whoever has not answered by a deadline counts as hung.
class ShareRound {
 public:
  ShareRound(ProbeLine& line, const std::string& path, const std::string& head,
             const std::vector<std::string>& nodes, Time now);

  void on_answer(const std::string& node, const wire::FromProbe& answer, Time now);
  void node_down(const std::string& node, Time now);
  void tick(Time now);

  [[nodiscard]] bool is_over() const { return stage_ == Stage::over; }
  [[nodiscard]] const ShareEvidence& evidence() const { return evidence_; }
  [[nodiscard]] const std::vector<std::string>& nodes() const { return nodes_; }
  [[nodiscard]] const std::map<std::string, int64_t>& clocks_ahead() const { return ahead_ms_; }

 private:
  enum class Stage { planting, visiting, collecting, over };

  [[nodiscard]] wire::ToProbe question_for(const std::string& node) const;
  void on_head_answer(const wire::FromProbe& answer, Time now);
  void start_visits(Time now);
  void end_visits(Time now);
  void end();

  ProbeLine& line_;
  std::vector<std::string> nodes_;
  uint64_t conversation_;
  Stage stage_ = Stage::planting;
  Time deadline_;
  ShareEvidence evidence_;
  std::set<std::string> awaited_;
  int64_t asked_ms_ = 0;
  std::map<std::string, int64_t> ahead_ms_;
};

}  // namespace beo::controller
