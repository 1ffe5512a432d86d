// PMIx passes nearly everything as arrays of typed key-value pairs, pmix_info_t. These build and
// read such arrays, among them the one that describes the job.
#pragma once

#include <pmix_common.h>

#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/pmi/world.h"

namespace beo::pmix {

// Owns all that its array points to.
class Infos {
 public:
  Infos() = default;
  Infos(Infos&&) = default;
  Infos(const Infos&) = delete;
  ~Infos();

  void add_flag(const char* key, bool value = true);
  void add_text(const char* key, std::string text);
  void add_bytes(const char* key, std::string_view bytes);
  void add_uint16(const char* key, uint16_t value);
  void add_uint32(const char* key, uint32_t value);
  void add_size(const char* key, size_t value);
  void add_rank(const char* key, pmix_rank_t rank);
  void add_process(const char* key, const pmix_proc_t& process);
  void add_processes(const char* key, std::vector<pmix_proc_t> processes);
  void add_infos(const char* key, Infos inner);

  [[nodiscard]] pmix_info_t* data() { return infos_.data(); }
  [[nodiscard]] size_t size() const { return infos_.size(); }

 private:
  pmix_value_t& add(const char* key, pmix_data_type_t type);

  std::vector<pmix_info_t> infos_;
  std::list<std::string> texts_;
  std::list<std::vector<pmix_proc_t>> processes_;
  std::list<pmix_data_array_t> arrays_;
  std::list<Infos> inner_;
};

using InfoSpan = std::span<const pmix_info_t>;

[[nodiscard]] pmix_proc_t make_process(const std::string& name_space, pmix_rank_t rank);

// Null if there is none.
[[nodiscard]] const pmix_value_t* find(InfoSpan infos, std::string_view key);

// Of a string or a byte object.
[[nodiscard]] std::optional<std::string> bytes_of(const pmix_value_t* value);

// Of any integer or flag; 0 for anything else.
[[nodiscard]] int64_t number_of(const pmix_value_t* value);

// What a PMIx client may ask about its world before any rank has put anything: sizes, and which
// rank lies where.
[[nodiscard]] Infos job_info(const pmi::World& world, const wire::PmixSetup& setup);

// Where the world's ranks keep their files.
[[nodiscard]] std::string folder_of(const pmi::World& world, const wire::PmixSetup& setup);

}  // namespace beo::pmix
