#include "daemon/preload/build.h"

#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace beo {
namespace {

// For one of configure's --with-pmi, --with-pmilib and --with-pmix.
bool keeps_own_pmi_client(const char* option) {
  const char* value = option + strcspn(option, "= '\n");
  if (*value++ != '=') return false;
  const size_t length = strcspn(value, " '\n");
  for (const char* known : {"no", "default", "simple", "pmi1", "mpich", "install"}) {
    if (length == strlen(known) && strncmp(value, known, length) == 0) return true;
  }
  return false;
}

}  // namespace

bool is_affected_build(const char* description) {
  int major = 0;
  int minor = 0;
  if (sscanf(description, "MPICH Version: %4d.%4d", &major, &minor) != 2) return false;
  if (major > 4 || (major == 4 && minor >= 2)) return false;
  for (const char* rest = description; (rest = strstr(rest, "--with-pmi")) != nullptr; ++rest) {
    if (!keeps_own_pmi_client(rest)) return false;
  }
  return true;
}

}  // namespace beo
