// A task of an array is a job of its own, whose id is made of the array's and its index.
#pragma once

#include <cstdint>
#include <string>

namespace beo::wire {

// As a signed number a task's id is negative, so the database never counts on from one.
inline constexpr uint64_t task_mark = uint64_t{1} << 63;

[[nodiscard]] constexpr uint64_t task_id(uint64_t array, uint32_t index) {
  return task_mark | array << 32 | index;
}

[[nodiscard]] constexpr bool is_task(uint64_t id) { return (id & task_mark) != 0; }

[[nodiscard]] constexpr uint32_t task_index(uint64_t id) { return static_cast<uint32_t>(id); }

// The array of a task; any other job itself.
[[nodiscard]] constexpr uint64_t whole_job(uint64_t id) {
  return is_task(id) ? (id & ~task_mark) >> 32 : id;
}

// As users write it: "12", or "12.7" for a task.
[[nodiscard]] inline std::string job_label(uint64_t id) {
  return std::to_string(whole_job(id)) + (is_task(id) ? "." + std::to_string(task_index(id)) : "");
}

}  // namespace beo::wire
