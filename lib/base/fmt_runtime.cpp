// Debian has no static fmt, and its header-only mode adds seconds to every file's compile time.
// So the part that a static archive would hold is compiled here, once. Which templates that needs
// differs by version; later ones use the header-only mode.
#ifndef FMT_HEADER_ONLY
#include <fmt/format-inl.h>

namespace fmt::detail {
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
}  // namespace fmt::detail
#endif
