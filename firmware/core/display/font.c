#include "display/font.h"

#include "base/text.h"

#include <stdlib.h>

static int compare(const void *code, const void *glyph) { return *(const int *)code - ((const AcGlyph *)glyph)->code; }

static const AcGlyph *find(int code) { return bsearch(&code, ac_glyphs, ac_glyph_count, sizeof(AcGlyph), compare); }

const AcGlyph *ac_glyph(uint32_t code) {
  const AcGlyph *glyph = find((int)code);
  return glyph ? glyph : find(AC_REPLACEMENT);
}

bool ac_drawable(const char *text) {
  while (*text) {
    if (ac_glyph(ac_next_character(&text))->code == AC_REPLACEMENT) {
      return false;
    }
  }
  return true;
}
