#include "tui/screen.h"

#include <langinfo.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstring>
#include <map>

#include "lib/base/error.h"
#include "lib/base/os/process.h"
#include "lib/client/terminal.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace beo::tui {
namespace {

struct Paint {
  short front = -1;  // the terminal's own
  short back = -1;
  attr_t attributes = A_NORMAL;
};

struct Paints {
  Paint rich;
  Paint basic;
  attr_t plain = A_NORMAL;
};

// Text on the terminal's own background has middle tones, which can be read on black and on white.
Paints paints_of(Ink ink) {
  static const std::map<Ink, Paints> all{
      {Ink::strong, {{-1, -1, A_BOLD}, {-1, -1, A_BOLD}, A_BOLD}},
      {Ink::faint, {{244}, {-1, -1, A_DIM}, A_DIM}},
      {Ink::accent, {{31}, {COLOR_CYAN}}},
      {Ink::good, {{34}, {COLOR_GREEN}}},
      {Ink::warning, {{172}, {COLOR_MAGENTA}, A_BOLD}},
      {Ink::bad, {{196, -1, A_BOLD}, {COLOR_RED, -1, A_BOLD}, A_BOLD}},
      {Ink::job, {{34}, {COLOR_GREEN}}},
      {Ink::other, {{33}, {COLOR_BLUE}}},
      {Ink::system, {{167}, {COLOR_RED}}},
      {Ink::iowait, {{172}, {COLOR_YELLOW}}},
      {Ink::memory, {{133}, {COLOR_MAGENTA}}},
      {Ink::gpu, {{36}, {COLOR_CYAN}}},
      {Ink::bar, {{231, 24}, {COLOR_WHITE, COLOR_BLUE}, A_REVERSE}},
      {Ink::tab, {{16, 153, A_BOLD}, {COLOR_BLACK, COLOR_WHITE}, A_BOLD | A_UNDERLINE}},
      {Ink::heading, {{16, 73}, {COLOR_BLACK, COLOR_CYAN}, A_REVERSE}},
      {Ink::sorted, {{16, 116, A_BOLD}, {COLOR_BLACK, COLOR_GREEN}, A_REVERSE | A_BOLD}},
      {Ink::selected, {{231, 25}, {COLOR_WHITE, COLOR_BLUE, A_BOLD}, A_REVERSE}},
      {Ink::alarm, {{231, 160, A_BOLD}, {COLOR_WHITE, COLOR_RED, A_BOLD}, A_REVERSE | A_BOLD}},
      {Ink::warning_tile, {{16, 179}, {COLOR_BLACK, COLOR_YELLOW}, A_BOLD}},
      {Ink::idle_tile, {{250, 240}, {-1, -1, A_DIM}, A_DIM}}};
  if (ink < Ink::job_tile) return all.contains(ink) ? all.at(ink) : Paints();
  constexpr auto heat = std::to_array<short>({22, 28, 34, 40, 60, 25, 32, 39});
  const int step = static_cast<int>(ink) - static_cast<int>(Ink::job_tile);
  return {{static_cast<short>(step % 4 < 2 ? 231 : 16), heat.at(step)},
          {static_cast<short>(ink < Ink::other_tile ? COLOR_GREEN : COLOR_CYAN)}};
}

Paint paint_of(Ink ink, const Look& look) {
  const Paints paints = paints_of(ink);
  return look.colours == 256 ? paints.rich
         : look.colours == 8 ? paints.basic
                             : Paint{-1, -1, paints.plain};
}

int start_colours(Look look) {
  if (variable("NO_COLOR") || !has_colors() || start_color() == ERR ||
      use_default_colors() == ERR || COLORS < 8)
    return 0;
  // A terminal with direct colour does not number its colours as the palette does.
  look.colours = COLORS == 256 ? 256 : 8;
  for (short pair = 1; pair < static_cast<short>(Ink::end); ++pair) {
    const Paint paint = paint_of(static_cast<Ink>(pair), look);
    init_pair(pair, paint.front, paint.back);
  }
  return look.colours;
}

std::string name_of_special(int code) {
  static const std::map<int, const char*> names{{KEY_UP, "Up"},
                                                {KEY_DOWN, "Down"},
                                                {KEY_LEFT, "Left"},
                                                {KEY_RIGHT, "Right"},
                                                {KEY_PPAGE, "PgUp"},
                                                {KEY_NPAGE, "PgDn"},
                                                {KEY_HOME, "Home"},
                                                {KEY_END, "End"},
                                                {KEY_BTAB, "Shift-Tab"},
                                                {KEY_ENTER, "Enter"},
                                                {KEY_BACKSPACE, "Backspace"}};
  if (code >= KEY_F(1) && code <= KEY_F(12)) return "F" + std::to_string(code - KEY_F0);
  return names.contains(code) ? names.at(code) : "";
}

std::string name_of_letter(wint_t letter) {
  static const std::map<wint_t, const char*> names{
      {'\n', "Enter"},     {'\r', "Enter"},     {'\t', "Tab"},    {'\033', "Esc"},
      {'\b', "Backspace"}, {0x7f, "Backspace"}, {'\f', "Ctrl-L"}, {3, "Ctrl-C"}};
  if (names.contains(letter)) return names.at(letter);
  std::array<char, MB_LEN_MAX> bytes{};
  return {bytes.data(),
          static_cast<size_t>(
              letter < ' ' ? 0 : std::max(0, wctomb(bytes.data(), static_cast<wchar_t>(letter))))};
}

// Alt-d, or a key that terminfo does not list, must not be taken for Esc and then commands.
bool skip_rest_of_sequence() {
  const int next = wgetch(stdscr);
  if (next == ERR) return false;
  if (next == '\033' || next > 0x7f) return ungetch(next) == ERR;
  if (next != '[' && next != 'O') return true;
  for (int byte = wgetch(stdscr); byte >= ' ' && byte < '@';) byte = wgetch(stdscr);
  return true;
}

// A press and its release may arrive together, and are then announced only once.
Key mouse_key(const Frame& frame) {
  Key key;
  for (MEVENT event{}; getmouse(&event) == OK;) {
    if ((event.bstate & BUTTON4_PRESSED) != 0) key = {"WheelUp"};
    if ((event.bstate & BUTTON5_PRESSED) != 0) key = {"WheelDown"};
    const Key* const hit =
        (event.bstate & BUTTON1_PRESSED) != 0 ? frame.key_at(event.x, event.y) : nullptr;
    if (hit != nullptr) key = *hit;
  }
  return key;
}

}  // namespace

Look plain_look(bool wants_ascii) {
  std::ignore = setlocale(LC_CTYPE, "");
  const bool unicode = !wants_ascii && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
  if (!unicode) std::ignore = setlocale(LC_CTYPE, "C");  // so that any other letter has one column
  return {unicode, 0};
}

Screen::Screen(Look look) : look_(look) {
  const std::string name = variable("TERM").value_or("");
  // Each of these would outrank the terminal's own size.
  unsetenv("LINES");
  unsetenv("COLUMNS");
  const bool has_started = !name.empty() && newterm(nullptr, stdout, stdin) != nullptr;
  if (!has_started || tigetstr("cup") == nullptr) {
    if (has_started) endwin();
    throw Error("cannot draw on a terminal of type '" + name + "'",
                "set TERM to xterm-256color, or use: beoctl top --once");
  }
  look_.colours = start_colours(look_);
  cbreak();
  noecho();
  nonl();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  leaveok(stdscr, true);
  idlok(stdscr, true);  // a log then scrolls, instead of being sent again
  if (!variable("ESCDELAY")) set_escdelay(50);
  mouseinterval(0);
  mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr);
}

Screen::~Screen() { leave(); }

void Screen::leave() { endwin(); }

void Screen::refit() {
  const auto size = client::window_size();
  if (size && size->rows() > 0 && size->columns() > 0)
    resize_term(static_cast<int>(size->rows()), static_cast<int>(size->columns()));
  clearok(curscr, true);
  shown_ = {};
}

Frame Screen::show(const Model& model, const State& state) {
  Frame frame = draw(model, state, COLS, LINES, look_);
  paint(frame.canvas);
  return frame;
}

void Screen::paint(const Canvas& canvas) {
  const Rect area = canvas.area();
  const bool is_comparable =
      shown_.area().width == area.width && shown_.area().height == area.height;
  std::array<attr_t, static_cast<size_t>(Ink::end)> attributes{};
  for (size_t ink = 0; ink < attributes.size(); ++ink)
    attributes[ink] = paint_of(static_cast<Ink>(ink), look_).attributes;
  std::vector<cchar_t> row;
  for (int y = 0; y < area.height && area.width > 0; ++y) {
    if (is_comparable &&
        std::equal(&canvas.at(0, y), &canvas.at(0, y) + area.width, &shown_.at(0, y)))
      continue;
    row.clear();
    for (int x = 0; x < area.width; ++x) {
      const Cell& cell = canvas.at(x, y);
      if (cell.letter == 0) continue;
      const std::array<wchar_t, 3> letters{cell.letter, cell.accent, 0};
      const auto ink = static_cast<short>(cell.ink);
      setcchar(&row.emplace_back(), letters.data(), attributes[ink],
               look_.colours == 0 ? short{0} : ink, nullptr);
    }
    mvwadd_wchnstr(stdscr, y, 0, row.data(), static_cast<int>(row.size()));
  }
  wrefresh(stdscr);
  shown_ = canvas;
}

std::optional<Key> Screen::next_key(const Frame& frame) const {
  for (;;) {
    wint_t code = 0;
    const int kind = wget_wch(stdscr, &code);
    if (kind == ERR) return std::nullopt;
    if (kind != KEY_CODE_YES && code == '\033' && skip_rest_of_sequence()) continue;
    Key key = kind != KEY_CODE_YES ? Key{name_of_letter(code)}
              : code == KEY_MOUSE  ? mouse_key(frame)
                                   : Key{name_of_special(static_cast<int>(code))};
    if (!key.name.empty()) return key;
  }
}

}  // namespace beo::tui
