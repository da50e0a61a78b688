// Breaks text into lines of the font's cells.
#pragma once

#include "display/view.h"

typedef struct {
  const char *start, *end;
  // Where the following line starts.
  const char *next;
} AcLine;

// The width of a text that is drawn on one line.
int ac_cells(const char *text);
// The longest start of a text that is no wider than this.
const char *ac_fitting(const char *text, int cells);
AcLine ac_line(const char *text, int cells, AcBodyStyle style);
int ac_line_count(const char *text, int cells, AcBodyStyle style);
// What is drawn for a character of a line. Where it would be missed, white space gets a sign.
uint32_t ac_shown_as(uint32_t code, bool verbatim, bool at_edge);
