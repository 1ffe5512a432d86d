#include "daemon/pmix/infos.h"

#include <algorithm>
#include <cstdlib>

namespace beo::pmix {

Infos::~Infos() {
  for (const pmix_info_t& info : infos_) {
    if (info.value.type == PMIX_BYTE_OBJECT) free(info.value.data.bo.bytes);
  }
}

pmix_value_t& Infos::add(const char* key, pmix_data_type_t type) {
  pmix_info_t& info = infos_.emplace_back();
  std::string_view(key).copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = type;
  return info.value;
}

void Infos::add_flag(const char* key, bool value) { add(key, PMIX_BOOL).data.flag = value; }

void Infos::add_text(const char* key, std::string text) {
  add(key, PMIX_STRING).data.string = texts_.emplace_back(std::move(text)).data();
}

// The library may take these over: it then frees them, and leaves a null in their place.
void Infos::add_bytes(const char* key, std::string_view bytes) {
  pmix_byte_object_t& object = add(key, PMIX_BYTE_OBJECT).data.bo;
  object = {static_cast<char*>(malloc(bytes.size())), bytes.size()};
  bytes.copy(object.bytes, object.size);
}

void Infos::add_uint16(const char* key, uint16_t value) {
  add(key, PMIX_UINT16).data.uint16 = value;
}

void Infos::add_uint32(const char* key, uint32_t value) {
  add(key, PMIX_UINT32).data.uint32 = value;
}

void Infos::add_size(const char* key, size_t value) { add(key, PMIX_SIZE).data.size = value; }

void Infos::add_rank(const char* key, pmix_rank_t rank) {
  add(key, PMIX_PROC_RANK).data.rank = rank;
}

void Infos::add_process(const char* key, const pmix_proc_t& process) {
  add(key, PMIX_PROC).data.proc = processes_.emplace_back(1, process).data();
}

void Infos::add_processes(const char* key, std::vector<pmix_proc_t> processes) {
  std::vector<pmix_proc_t>& kept = processes_.emplace_back(std::move(processes));
  add(key, PMIX_DATA_ARRAY).data.darray =
      &arrays_.emplace_back(pmix_data_array_t{PMIX_PROC, kept.size(), kept.data()});
}

void Infos::add_infos(const char* key, Infos inner) {
  Infos& kept = inner_.emplace_back(std::move(inner));
  add(key, PMIX_DATA_ARRAY).data.darray =
      &arrays_.emplace_back(pmix_data_array_t{PMIX_INFO, kept.size(), kept.data()});
}

pmix_proc_t make_process(const std::string& name_space, pmix_rank_t rank) {
  pmix_proc_t process{.rank = rank};
  name_space.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

const pmix_value_t* find(InfoSpan infos, std::string_view key) {
  const auto found = std::ranges::find_if(infos, [&](const auto& it) { return it.key == key; });
  return found == infos.end() ? nullptr : &found->value;
}

std::optional<std::string> bytes_of(const pmix_value_t* value) {
  if (value == nullptr) return std::nullopt;
  if (value->type == PMIX_STRING && value->data.string != nullptr) return value->data.string;
  if (value->type != PMIX_BYTE_OBJECT) return std::nullopt;
  return std::string(std::string_view(value->data.bo.bytes, value->data.bo.size));
}

int64_t number_of(const pmix_value_t* value) {
  if (value == nullptr) return 0;
  switch (value->type) {
    case PMIX_UNDEF:  // a flag that is only named is set
      return 1;
    case PMIX_BOOL:
      return value->data.flag ? 1 : 0;
    case PMIX_UINT8:
    case PMIX_PERSIST:
      return value->data.uint8;
    case PMIX_INT:
    case PMIX_INT32:
      return value->data.int32;
    case PMIX_UINT:
    case PMIX_UINT32:
      return value->data.uint32;
    case PMIX_SIZE:
    case PMIX_INT64:
    case PMIX_UINT64:
      return value->data.int64;
    default:
      return 0;
  }
}

}  // namespace beo::pmix
