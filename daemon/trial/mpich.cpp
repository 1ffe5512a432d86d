#include "daemon/trial/mpich.h"

#include <dlfcn.h>

#include <array>
#include <vector>

#include "lib/base/error.h"
#include "lib/base/files.h"

namespace beo::trial {
namespace {

constexpr int comm_world = 0x44000000;
constexpr int byte_type = 0x4c00010d;
constexpr size_t longest_version = 8192;

}  // namespace

Mpich::Mpich(const std::string& mpirun) {
  const std::string prefix = parent_of(parent_of(mpirun));
  std::vector<std::string> names;
  for (const char* folder : {"/lib", "/lib64"}) {
    if (std::string path = prefix + folder + "/libmpi.so.12"; file_exists(path))
      names.push_back(std::move(path));
  }
  names.insert(names.end(), {"libmpich.so.12", "libmpi.so.12"});
  std::string failure;
  for (const std::string& name : names) {
    if (dlopen(name.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
    if (failure.empty()) failure = dlerror();
  }
  throw Error(failure);
}

// Through the global scope, where a linked program would find it, and any preloaded wrapper first.
template <typename... Arguments>
void Mpich::call(const char* name, Arguments... arguments) const {
  void*& function = functions_[name];
  if (function == nullptr) function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) throw Error(std::string("the MPI library has no ") + name);
  if (reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0)
    throw Error(std::string(name) + " failed");
}

std::string Mpich::version() const {
  std::array<char, longest_version + 1> text{};
  int length = 0;
  call("MPI_Get_library_version", text.data(), &length);
  return text.data();
}

void Mpich::init() {
  call<int*, char***>("MPI_Init", nullptr, nullptr);
  call("MPI_Comm_rank", comm_world, &rank);
  call("MPI_Comm_size", comm_world, &size);
}

void Mpich::finalize() const { call("MPI_Finalize"); }

Mpich::Request Mpich::start_send(std::span<const char> data, int peer, int tag) const {
  Request request = 0;
  call("MPI_Isend", data.data(), static_cast<int>(data.size()), byte_type, peer, tag, comm_world,
       &request);
  return request;
}

Mpich::Request Mpich::start_receive(std::span<char> data, int peer, int tag) const {
  Request request = 0;
  call("MPI_Irecv", data.data(), static_cast<int>(data.size()), byte_type, peer, tag, comm_world,
       &request);
  return request;
}

Mpich::Request Mpich::start_barrier() const {
  Request request = 0;
  call("MPI_Ibarrier", comm_world, &request);
  return request;
}

bool Mpich::is_done(Request& request) const {
  int done = 0;
  std::array<int, 8> status{};  // larger than any MPI_Status
  call("MPI_Test", &request, &done, status.data());
  return done != 0;
}

}  // namespace beo::trial
