#include "daemon/pmix/infos.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "lib/base/text.h"

namespace beo::pmix {
namespace {

using RanksByNode = std::map<uint32_t, std::vector<std::string>>;

// `local_rank` counts this world's ranks on the node, and a node rank those of all worlds.
Infos rank_info(const pmi::World& world, const wire::PmixSetup& setup, uint32_t rank,
                size_t local_rank) {
  Infos info;
  info.add_rank(PMIX_RANK, rank);  // must come first
  info.add_rank(PMIX_GLOBAL_RANK, world.job_rank(rank));
  info.add_uint32(PMIX_APPNUM, world.app_of(rank));
  info.add_uint16(PMIX_LOCAL_RANK, local_rank);
  info.add_uint16(PMIX_NODE_RANK, world.job_rank(local_rank));
  info.add_uint32(PMIX_NODEID, world.node_of(rank));
  info.add_text(PMIX_HOSTNAME, setup.nodes(static_cast<int>(world.node_of(rank))));
  if (world.is_spawned()) {
    const wire::Process& parent = world.description().origin().parent();
    info.add_flag(PMIX_SPAWNED);
    info.add_process(
        PMIX_PARENT_ID,
        make_process(pmi::namespace_of(setup.namespace_start(), parent.world()), parent.rank()));
  }
  return info;
}

void add_maps(Infos& info, const RanksByNode& ranks, const wire::PmixSetup& setup) {
  std::vector<std::string> names;
  std::vector<std::string> lists;
  for (const auto& [node, on_it] : ranks) {
    names.push_back(setup.nodes(static_cast<int>(node)));
    lists.push_back(join(on_it, ","));
  }
  info.add_uint32(PMIX_NUM_NODES, names.size());
  info.add_text(PMIX_NODE_MAP, join(names, ","));
  info.add_text(PMIX_PROC_MAP, join(lists, ";"));
}

}  // namespace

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

Infos job_info(const pmi::World& world, const wire::PmixSetup& setup) {
  Infos info;
  info.add_text(PMIX_JOBID, pmi::namespace_of(setup.namespace_start(), world.number()));
  info.add_uint32(PMIX_JOB_SIZE, world.size());
  info.add_uint32(PMIX_MAX_PROCS, world.job_rank(world.size()));
  info.add_uint32(PMIX_UNIV_SIZE, world.universe_size());
  info.add_uint32(PMIX_JOB_NUM_APPS, std::max(1, world.description().origin().apps_size()));
  info.add_text(PMIX_ANL_MAP, world.process_mapping());
  info.add_text(PMIX_TMPDIR, setup.folder());
  info.add_text(PMIX_NSDIR, folder_of(world, setup));
  info.add_flag(PMIX_TDIR_RMCLEAN);

  RanksByNode ranks;
  std::vector<Infos> of_ranks;
  for (uint32_t rank = 0; rank < world.size(); ++rank) {
    std::vector<std::string>& neighbours = ranks[world.node_of(rank)];
    of_ranks.push_back(rank_info(world, setup, rank, neighbours.size()));
    neighbours.push_back(std::to_string(rank));
  }
  add_maps(info, ranks, setup);
  for (Infos& of_rank : of_ranks) info.add_infos(PMIX_PROC_DATA, std::move(of_rank));
  return info;
}

std::string folder_of(const pmi::World& world, const wire::PmixSetup& setup) {
  return setup.folder() + "/" + std::to_string(world.number());
}

}  // namespace beo::pmix
