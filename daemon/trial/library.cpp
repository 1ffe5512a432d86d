#include "daemon/trial/library.h"

#include <dlfcn.h>

#include <array>
#include <vector>

#include "lib/base/error.h"
#include "lib/base/os/files.h"

namespace beo::trial {
namespace {

constexpr size_t longest_version = 8192;

}  // namespace

Mpi::Mpi(const std::string& library) {
  const bool is_open_mpi = name_of(library) == "libmpi.so.40";
  std::vector<std::string> names{library};
  if (library == "libmpich.so.12") names.emplace_back("libmpi.so.12");  // outside Debian
  std::string failure;
  for (const std::string& name : names) {
    if (dlopen(name.c_str(), RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
      if (failure.empty()) failure = dlerror();
      continue;
    }
    if (!is_open_mpi) return;
    world_ = reinterpret_cast<intptr_t>(dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"));
    byte_ = reinterpret_cast<intptr_t>(dlsym(RTLD_DEFAULT, "ompi_mpi_byte"));
    return;
  }
  throw Error(failure);
}

// Through the global scope, where a linked program would find it, and any preloaded wrapper first.
template <typename... Arguments>
void Mpi::call(const char* name, Arguments... arguments) const {
  void*& function = functions_[name];
  if (function == nullptr) function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) throw Error(std::string("the MPI library has no ") + name);
  if (reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0)
    throw Error(std::string(name) + " failed");
}

std::string Mpi::version() const {
  std::array<char, longest_version + 1> text{};
  int length = 0;
  call("MPI_Get_library_version", text.data(), &length);
  return text.data();
}

void Mpi::init() {
  call<int*, char***>("MPI_Init", nullptr, nullptr);
  call("MPI_Comm_rank", world_, &rank);
  call("MPI_Comm_size", world_, &size);
}

void Mpi::finalize() const { call("MPI_Finalize"); }

Mpi::Request Mpi::start_send(std::span<const char> data, int peer, int tag) const {
  Request request = 0;
  call("MPI_Isend", data.data(), static_cast<int>(data.size()), byte_, peer, tag, world_, &request);
  return request;
}

Mpi::Request Mpi::start_receive(std::span<char> data, int peer, int tag) const {
  Request request = 0;
  call("MPI_Irecv", data.data(), static_cast<int>(data.size()), byte_, peer, tag, world_, &request);
  return request;
}

Mpi::Request Mpi::start_barrier() const {
  Request request = 0;
  call("MPI_Ibarrier", world_, &request);
  return request;
}

bool Mpi::is_done(Request& request) const {
  int done = 0;
  std::array<int, 8> status{};  // larger than any MPI_Status
  call("MPI_Test", &request, &done, status.data());
  return done != 0;
}

}  // namespace beo::trial
