// A screen as a value. Views draw on it, and tests and `top --once` read it as text. Any text is
// safe to write: control characters and escape sequences never reach a cell.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace beo::tui {

// What a cell means. The palette gives it colours.
enum class Ink : uint8_t {
  plain,
  strong,
  faint,
  accent,
  good,
  warning,
  bad,
  job,
  other,
  system,
  iowait,
  memory,
  gpu,
  bar,
  tab,
  heading,
  sorted,
  selected,
  alarm,
  // A heat map's tiles, in four steps each.
  warning_tile,
  idle_tile,
  job_tile,
  other_tile = job_tile + 4,
  end = other_tile + 4,
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  // Each of these cuts a part off this one, as far as there is room, and returns it.
  Rect take_top(int rows);
  Rect take_bottom(int rows);
  Rect take_left(int columns);
  Rect take_right(int columns);

  [[nodiscard]] Rect inset(int columns, int rows) const;
  [[nodiscard]] bool contains(int column, int row) const;
  [[nodiscard]] bool is_empty() const { return width <= 0 || height <= 0; }
};

struct Cell {
  wchar_t letter = L' ';  // 0: the second half of a wide one
  wchar_t accent = 0;     // a combining character
  Ink ink = Ink::plain;

  bool operator==(const Cell&) const = default;
};

// What the terminal can show.
struct Look {
  bool unicode = true;
  int colours = 256;  // or 8, or 0
};

struct Span {
  std::string text;
  Ink ink = Ink::plain;
};
using Line = std::vector<Span>;

// In columns, by the locale.
[[nodiscard]] int width_of(std::string_view text);
[[nodiscard]] int width_of(const Line& line);

// In pieces of at most `width` columns. There is always one.
[[nodiscard]] std::vector<std::string> wrapped(std::string_view text, int width);

class Canvas {
 public:
  Canvas() = default;
  Canvas(int width, int height, Look look);

  // On the first row of `area`, with a mark where it is cut. Returns what is left of that row.
  Rect write(Rect area, std::string_view text, Ink ink = Ink::plain);
  Rect write(Rect area, const Line& line);
  void write_right(Rect area, const Line& line);

  void put(int x, int y, wchar_t letter, Ink ink);
  void fill(Rect area, wchar_t letter, Ink ink);
  void tint(Rect area, Ink ink);

  [[nodiscard]] Rect area() const { return {0, 0, width_, height_}; }
  [[nodiscard]] const Look& look() const { return look_; }
  [[nodiscard]] const Cell& at(int x, int y) const { return cells_[y * width_ + x]; }
  [[nodiscard]] wchar_t either(wchar_t fancy, char plain) const {
    return look_.unicode ? fancy : plain;
  }

  // UTF-8, without blanks at the ends of lines, or empty lines at the end.
  [[nodiscard]] std::string text() const;

 private:
  int width_ = 0;
  int height_ = 0;
  Look look_;
  std::vector<Cell> cells_;
};

}  // namespace beo::tui
