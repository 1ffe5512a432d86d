#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/wire/sample.pb.h"
#include "tui/canvas.h"

namespace beo::tui {

struct Segment {
  double fraction = 0;
  Ink ink = Ink::plain;
};

// "label ■■■■···· value". The value gets at least `value_width` columns, so that bars line up.
void draw_meter(Canvas& canvas, Rect row, std::string_view label,
                const std::vector<Segment>& segments, const std::string& value,
                int value_width = 4);

// Jobs, other programs, the kernel, and waiting for I/O.
[[nodiscard]] std::vector<Segment> segments_of(const wire::CpuUse& use);
void draw_cpu_meter(Canvas& canvas, Rect row, std::string_view label, const wire::CpuUse& use);

// A column for each CPU, or for several if there are more than fit.
void draw_cpu_strip(Canvas& canvas, Rect area, const std::vector<wire::CpuUse>& cpus);

// Percentages, a byte each and the newest at the right. Anything over 100 is a gap.
void draw_history(Canvas& canvas, Rect area, std::string_view history);

[[nodiscard]] Line legend(const Canvas& canvas);

}  // namespace beo::tui
