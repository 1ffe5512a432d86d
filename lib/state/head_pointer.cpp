#include "lib/state/head_pointer.h"

#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/system/account.h"

namespace beo {
namespace {

std::string named_head() { return printable(read_value(head_pointer_path())); }

}  // namespace

std::string head_pointer_path() { return home_folder() + "/.config/beo/head"; }

void write_head_pointer() {
  if (!file_exists(home_folder()) || named_head() == host_name()) return;
  try {
    make_folders(parent_of(head_pointer_path()));
    replace_file(head_pointer_path(), host_name() + "\n", 0644);
  } catch (const Error&) {
    return;  // the cluster works without it
  }
}

void remove_head_pointer() {
  if (named_head() == host_name()) unlink(head_pointer_path().c_str());
}

std::optional<std::string> other_head() {
  std::string head = named_head();
  if (head.empty() || head == host_name()) return std::nullopt;
  return head;
}

}  // namespace beo
