#include "lib/base/os/file_hash.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace beo {

struct FileHash::State {
  XXH3_state_t hash;
};

FileHash::FileHash() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }

FileHash::~FileHash() = default;

void FileHash::add(std::string_view data) {
  XXH3_128bits_update(&state_->hash, data.data(), data.size());
}

std::string FileHash::finish() {
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&state_->hash));
  XXH3_128bits_reset(&state_->hash);
  return {std::begin(digest.digest), std::end(digest.digest)};
}

std::string hash_of_start(int file, off_t bytes) {
  FileHash hash;
  std::array<char, 65536> block;
  for (off_t offset = 0; offset < bytes;) {
    const ssize_t count =
        pread(file, block.data(), std::min<off_t>(block.size(), bytes - offset), offset);
    if (count <= 0) break;
    hash.add({block.data(), static_cast<size_t>(count)});
    offset += count;
  }
  return hash.finish();
}

}  // namespace beo
