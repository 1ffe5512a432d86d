#include "tui/widgets/meter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tui/labels.h"
#include "tui/model.h"

namespace beo::tui {
namespace {

// Without colour, the kinds of load differ by their letters, as in htop.
wchar_t letter_for(const Canvas& canvas, Ink ink) {
  if (canvas.look().colours != 0) return canvas.either(L'■', '|');
  if (ink == Ink::other) return L'#';
  if (ink == Ink::system) return L'*';
  return ink == Ink::iowait ? L'w' : L'|';
}

// Rises from the bottom of the area. Anything above nothing shows.
void draw_column(Canvas& canvas, Rect area, int x, double percent, Ink ink) {
  const int eighths =
      static_cast<int>(std::ceil(std::clamp(percent - 1, 0.0, 99.0) / 99 * 8 * area.height));
  for (int row = 0; row < area.height; ++row) {
    const int level = std::clamp(eighths - 8 * row, 0, 8);
    const int y = area.y + area.height - 1 - row;
    if (level > 0) {
      canvas.put(x, y, canvas.either(L'▁' + level - 1, level > 4 ? ':' : '.'), ink);
    } else if (row == 0) {
      canvas.put(x, y, canvas.either(L'▁', '_'), Ink::faint);
    }
  }
}

// Braille has two columns of four dots in a letter. The lowest dot marks that there was a reading.
void draw_dots(Canvas& canvas, Rect area, int x, std::array<int, 2> percents) {
  constexpr std::array<std::array<wchar_t, 5>, 2> dots{
      {{0, 0x40, 0x44, 0x46, 0x47}, {0, 0x80, 0xa0, 0xb0, 0xb8}}};
  const auto height = [&](int percent) {
    return percent > 100 ? 0 : 1 + (percent * (4 * area.height - 1) + 50) / 100;
  };
  const std::array heights{height(percents[0]), height(percents[1])};
  for (int row = 0; row < area.height; ++row) {
    const wchar_t pattern = dots[0][std::clamp(heights[0] - 4 * row, 0, 4)] |
                            dots[1][std::clamp(heights[1] - 4 * row, 0, 4)];
    if (pattern != 0)
      canvas.put(x, area.y + area.height - 1 - row, 0x2800 + pattern,
                 std::ranges::max(heights) > 1 ? Ink::accent : Ink::faint);
  }
}

}  // namespace

void draw_meter(Canvas& canvas, Rect row, std::string_view label,
                const std::vector<Segment>& segments, const std::string& value, int value_width) {
  if (row.is_empty()) return;
  row = canvas.write(row, label, Ink::accent);
  canvas.write_right(row.take_right(value.empty() ? 0 : std::max(value_width, width_of(value)) + 1),
                     {{value}});
  int filled = 0;
  double sum = 0;
  for (const Segment& segment : segments) {
    sum += segment.fraction;
    const int end = static_cast<int>(std::lround(std::clamp(sum, 0.0, 1.0) * row.width));
    for (; filled < end; ++filled)
      canvas.put(row.x + filled, row.y, letter_for(canvas, segment.ink), segment.ink);
  }
  for (; filled < row.width; ++filled)
    canvas.put(row.x + filled, row.y, canvas.either(L'·', '.'), Ink::faint);
}

std::vector<Segment> segments_of(const wire::CpuUse& use) {
  // A job's time in the kernel counts as the job's.
  const double job = std::min(use.job_percent(), busy_percent(use));
  const double other = std::max(0.0, use.user_percent() - job);
  return {{job / 100, Ink::job},
          {other / 100, Ink::other},
          {(busy_percent(use) - job - other) / 100, Ink::system},
          {use.iowait_percent() / 100, Ink::iowait}};
}

void draw_cpu_meter(Canvas& canvas, Rect row, std::string_view label, const wire::CpuUse& use) {
  draw_meter(canvas, row, label, segments_of(use), percent_label(busy_percent(use)));
}

void draw_cpu_strip(Canvas& canvas, Rect area, const std::vector<wire::CpuUse>& cpus) {
  if (area.is_empty()) return;
  const int count = static_cast<int>(cpus.size());
  const int together = (count + area.width - 1) / area.width;
  const int pitch = area.height > 1 && area.width >= 2 * count ? 2 : 1;
  for (int first = 0; first < count; first += together) {
    const wire::CpuUse use =
        mean_of({cpus.begin() + first, cpus.begin() + std::min(count, first + together)});
    draw_column(canvas, area, area.x + first / together * pitch, busy_percent(use),
                std::ranges::max(segments_of(use), {}, &Segment::fraction).ink);
  }
}

void draw_history(Canvas& canvas, Rect area, std::string_view history) {
  if (area.is_empty()) return;
  const auto ago = [&](size_t back) {
    return back > history.size() ? 255
                                 : int{static_cast<unsigned char>(history[history.size() - back])};
  };
  for (int column = 0; column < area.width; ++column) {
    const int x = area.x + area.width - 1 - column;
    if (canvas.look().unicode) {
      draw_dots(canvas, area, x, {ago(2 * column + 2), ago(2 * column + 1)});
    } else if (const int percent = ago(column + 1); percent <= 100) {
      draw_column(canvas, area, x, percent, Ink::accent);
    }
  }
}

Line legend(const Canvas& canvas) {
  Line line;
  for (const auto& [ink, word] :
       {std::pair(Ink::job, "jobs"), std::pair(Ink::other, "other"),
        std::pair(Ink::system, "system"), std::pair(Ink::iowait, "iowait")}) {
    const wchar_t letter = letter_for(canvas, ink);
    line.push_back({letter < 0x80 ? std::string(1, static_cast<char>(letter)) : "■", ink});
    line.push_back({std::string(" ") + word + "  ", Ink::faint});
  }
  return line;
}

}  // namespace beo::tui
