// Boxes, text and QR codes in the framebuffer. Nothing is drawn outside it.
#pragma once

#include "display/layout.h"
#include "display/wrap.h"

void ac_fill(AcBox box, AcColour colour);
void ac_outline(AcBox box, AcColour colour);
// Draws a line as it is, from a corner.
void ac_draw_line(int x, int y, AcLine line, bool verbatim, AcColour colour, AcSpanKind kind);
// Draws text at the left of a box, half-way down. What does not fit ends in an ellipsis.
void ac_draw_label(AcBox box, const char *text, AcColour colour, AcSpanKind kind);
// Draws as large a code as fits, or says that none does.
void ac_draw_qr(AcBox box, const char *text);
