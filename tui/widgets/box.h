#pragma once

#include "tui/canvas.h"

namespace beo::tui {

// Clears the area and draws its border, in heavier lines if `is_marked`. Returns the inside.
Rect draw_box(Canvas& canvas, Rect area, bool is_marked, Ink ink);

// Lays a text over a horizontal line, with a blank on each side. Returns the rest of the line.
Rect draw_caption(Canvas& canvas, Rect row, Line caption);
void draw_caption_right(Canvas& canvas, Rect row, Line caption);

// A line with a caption, above a part of a view.
void draw_rule(Canvas& canvas, Rect row, Line caption);

}  // namespace beo::tui
