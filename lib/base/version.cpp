#include "lib/base/version.h"

namespace beo {

std::string_view version() { return BEO_VERSION; }

}  // namespace beo
