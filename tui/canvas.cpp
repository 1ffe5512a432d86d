#include "tui/canvas.h"

#include <algorithm>
#include <cwchar>

#include "lib/base/text.h"

namespace beo::tui {
namespace {

std::wstring letters_of(std::string_view raw) {
  if (std::ranges::all_of(raw, [](char it) { return it >= ' ' && it <= '~'; }))
    return {raw.begin(), raw.end()};
  std::wstring letters;
  for (const unsigned char byte : printable(raw)) {
    if ((byte & 0xc0) == 0x80) {
      letters.back() = letters.back() << 6 | (byte & 0x3f);
    } else {
      letters += static_cast<wchar_t>(byte & (byte < 0x80   ? 0x7f
                                              : byte < 0xe0 ? 0x1f
                                              : byte < 0xf0 ? 0x0f
                                                            : 0x07));
    }
  }
  return letters;
}

// One that the locale does not know is shown as a question mark.
int columns_of(wchar_t letter) { return letter < 0x7f ? 1 : std::abs(wcwidth(letter)); }

}  // namespace

Rect Rect::take_top(int rows) {
  rows = std::clamp(rows, 0, std::max(0, height));
  y += rows;
  height -= rows;
  return {x, y - rows, width, rows};
}

Rect Rect::take_bottom(int rows) {
  rows = std::clamp(rows, 0, std::max(0, height));
  height -= rows;
  return {x, y + height, width, rows};
}

Rect Rect::take_left(int columns) {
  columns = std::clamp(columns, 0, std::max(0, width));
  x += columns;
  width -= columns;
  return {x - columns, y, columns, height};
}

Rect Rect::take_right(int columns) {
  columns = std::clamp(columns, 0, std::max(0, width));
  width -= columns;
  return {x + width, y, columns, height};
}

Rect Rect::inset(int columns, int rows) const {
  return {x + columns, y + rows, std::max(0, width - 2 * columns), std::max(0, height - 2 * rows)};
}

bool Rect::contains(int column, int row) const {
  return column >= x && column < x + width && row >= y && row < y + height;
}

int width_of(std::string_view text) {
  int width = 0;
  for (const wchar_t letter : letters_of(text)) width += columns_of(letter);
  return width;
}

int width_of(const Line& line) {
  int width = 0;
  for (const Span& span : line) width += width_of(span.text);
  return width;
}

std::vector<std::string> wrapped(std::string_view text, int width) {
  std::vector<std::string> pieces(1);
  int used = 0;
  for (const wchar_t letter : letters_of(text)) {
    used += columns_of(letter);
    if (used > std::max(width, 8)) {
      pieces.emplace_back();
      used = columns_of(letter);
    }
    append_utf8(pieces.back(), letter);
  }
  return pieces;
}

Canvas::Canvas(int width, int height, Look look)
    : width_(width), height_(height), look_(look), cells_(static_cast<size_t>(width) * height) {}

void Canvas::put(int x, int y, wchar_t letter, Ink ink) {
  if (!area().contains(x, y)) return;
  Cell* const cell = &cells_[y * width_ + x];
  // Half of a wide letter cannot be shown.
  if (cell->letter == 0 && x > 0) cell[-1] = {L' ', 0, cell[-1].ink};
  if (x + 1 < width_ && cell[1].letter == 0) cell[1].letter = L' ';
  *cell = {letter, 0, ink};
}

Rect Canvas::write(Rect area, std::string_view text, Ink ink) {
  area.height = std::min(area.height, 1);
  area.width = std::min(area.width, width_ - area.x);
  if (area.is_empty() || !this->area().contains(area.x, area.y)) return {};
  Cell* last = nullptr;
  for (const wchar_t given : letters_of(text)) {
    const wchar_t letter = given < 0x7f || (look_.unicode && wcwidth(given) >= 0) ? given : L'?';
    const int columns = columns_of(letter);
    if (columns > area.width) {
      put(area.x + area.width - 1, area.y, either(L'…', '~'), ink);
      return {};
    }
    if (columns == 0) {
      // Joiners and selectors would make the terminal disagree about widths.
      if (last != nullptr && (given < 0x2000 || (given >= 0x3000 && given < 0xfe00)))
        last->accent = letter;
      continue;
    }
    if (columns == 2) put(area.x + 1, area.y, L' ', ink);
    put(area.x, area.y, letter, ink);
    last = &cells_[area.y * width_ + area.x];
    if (columns == 2) last[1].letter = 0;
    area.take_left(columns);
  }
  return area;
}

Rect Canvas::write(Rect area, const Line& line) {
  for (const Span& span : line) area = write(area, span.text, span.ink);
  return area;
}

void Canvas::write_right(Rect area, const Line& line) {
  write(area.take_right(width_of(line)), line);
}

void Canvas::fill(Rect area, wchar_t letter, Ink ink) {
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x) put(x, y, letter, ink);
  }
}

void Canvas::tint(Rect area, Ink ink) {
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x) {
      if (this->area().contains(x, y)) cells_[y * width_ + x].ink = ink;
    }
  }
}

std::string Canvas::text() const {
  std::string all;
  for (int y = 0; y < height_; ++y) {
    std::string line;
    for (int x = 0; x < width_; ++x) {
      for (const wchar_t letter : {at(x, y).letter, at(x, y).accent}) {
        if (letter != 0) append_utf8(line, letter);
      }
    }
    all += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return all.substr(0, all.find_last_not_of('\n') + 1) + "\n";
}

}  // namespace beo::tui
