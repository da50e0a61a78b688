// GNU Unifont, which has a glyph for nearly every character below U+10000, control characters included.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { AC_GLYPH_HEIGHT = 16, AC_CELL_WIDTH = 8 };

typedef struct {
  uint16_t code;
  // One cell or two.
  uint8_t width;
  // Row by row, the leftmost pixel in the highest bit.
  uint8_t bits[2 * AC_GLYPH_HEIGHT + 1];
} AcGlyph;

// In order of code. The build makes them with font.awk.
extern const AcGlyph ac_glyphs[];
extern const size_t ac_glyph_count;

// Returns the replacement character's for one that the font lacks.
const AcGlyph *ac_glyph(uint32_t code);
// Whether the font has every character of a text.
bool ac_drawable(const char *text);
