#pragma once

#include "display/layout.h"

// Draws a view, and shows it if any pixel differs from what is shown. With a cursor of -1 no row stands out.
void ac_draw(const AcView *view, const AcLayout *layout, int cursor, int page);
