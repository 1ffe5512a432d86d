#include "tui/widgets/box.h"

namespace beo::tui {
namespace {

Line padded(Line line) {
  line.insert(line.begin(), {" "});
  line.push_back({" "});
  return line;
}

}  // namespace

Rect draw_box(Canvas& canvas, Rect area, bool is_marked, Ink ink) {
  if (area.width < 2 || area.height < 2) return {};
  const std::wstring_view parts = canvas.look().unicode ? (is_marked ? L"━┃┏┓┗┛" : L"─│╭╮╰╯")
                                                        : (is_marked ? L"=|####" : L"-|++++");
  canvas.fill(area, parts[0], ink);
  canvas.fill(area.inset(0, 1), parts[1], ink);
  canvas.fill(area.inset(1, 1), L' ', Ink::plain);
  for (int corner = 0; corner < 4; ++corner)
    canvas.put(area.x + corner % 2 * (area.width - 1), area.y + corner / 2 * (area.height - 1),
               parts[2 + corner], ink);
  return area.inset(2, 1);
}

Rect draw_caption(Canvas& canvas, Rect row, Line caption) {
  return width_of(caption) == 0 ? row : canvas.write(row, padded(std::move(caption)));
}

void draw_caption_right(Canvas& canvas, Rect row, Line caption) {
  const int width = width_of(caption);
  if (width > 0 && width + 2 <= row.width) canvas.write_right(row, padded(std::move(caption)));
}

void draw_rule(Canvas& canvas, Rect row, Line caption) {
  canvas.fill(row, canvas.either(L'─', '-'), Ink::faint);
  draw_caption(canvas, row.inset(1, 0), std::move(caption));
}

}  // namespace beo::tui
