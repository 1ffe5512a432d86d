#include "daemon/agent/gpu_watch.h"

namespace beo::agent {
namespace {

constexpr std::chrono::seconds pause_without_gpus{60};
constexpr std::chrono::seconds reading_lasts{5};

}  // namespace

void GpuWatch::add_to(wire::Sample& sample, Time now) {
  *sample.mutable_gpus() = last_.gpus();
  sample.set_gpus_unread(!has_read_);
  sample.set_gpus_hang(is_asking_ && now - asked_ > reading_lasts);
  // A probe that found nothing goes here, and not from within its own handler.
  if (!is_asking_ && last_.gpus().empty()) probes_.close_all();
  if (is_asking_ || now < next_question_) return;
  wire::ToProbe question;
  question.set_conversation(conversation_);
  question.set_gpus(true);
  is_asking_ = true;
  asked_ = now;
  probes_.deliver(question);
}

void GpuWatch::take(wire::FromProbe& answer) {
  if (answer.conversation() != conversation_) return;
  is_asking_ = false;
  last_ = std::move(*answer.mutable_gpus());
  has_had_gpus_ = has_had_gpus_ || !last_.gpus().empty();
  if (last_.gpus().empty()) {
    ++conversation_;
    next_question_ = Clock::now() + (has_had_gpus_ ? reading_lasts : pause_without_gpus);
  }
  has_read_ = true;
}

}  // namespace beo::agent
