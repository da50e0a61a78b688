#include "display/canvas.h"

#include "base/device.h"
#include "base/text.h"
#include "display/font.h"

#include <qrcodegen.h>
#include <string.h>

// Version 10 holds 271 bytes. The standard asks for a margin of four modules; a small screen can spare two.
enum { MAX_QR_VERSION = 10, QR_MARGIN = 2, ELLIPSIS = 0x2026 };

static void paint(AcBox box, uint8_t pixel) {
  const AcBoard *board = ac_setup.board;
  int left = ac_max(box.x, 0);
  int width = ac_min(box.x + box.width, board->width) - left;
  for (int y = ac_max(box.y, 0); width > 0 && y < ac_min(box.y + box.height, board->height); y++) {
    memset(ac_setup.pixels + (ptrdiff_t)y * board->width + left, pixel, (size_t)width);
  }
}

void ac_fill(AcBox box, AcColour colour) {
  bool light = colour == AC_PAPER || colour == AC_PANEL;
  paint(box, (uint8_t)(ac_setup.board->colour ? colour : light ? AC_PAPER : AC_INK));
}

void ac_outline(AcBox box, AcColour colour) {
  ac_fill((AcBox){box.x + 1, box.y, box.width - 2, 1}, colour);
  ac_fill((AcBox){box.x + 1, box.y + box.height - 1, box.width - 2, 1}, colour);
  ac_fill((AcBox){box.x, box.y + 1, 1, box.height - 2}, colour);
  ac_fill((AcBox){box.x + box.width - 1, box.y + 1, 1, box.height - 2}, colour);
}

// Returns how far it moves on.
static int draw_glyph(int x, int y, uint32_t code, AcColour colour) {
  const AcGlyph *glyph = ac_glyph(code);
  int scale = ac_setup.board->scale;
  for (int bit = 0; bit < glyph->width * AC_GLYPH_HEIGHT; bit++) {
    if (glyph->bits[bit / 8] & (0x80U >> (unsigned)(bit % 8))) {
      ac_fill((AcBox){x + bit % glyph->width * scale, y + bit / glyph->width * scale, scale, scale}, colour);
    }
  }
  return glyph->width * scale;
}

static void tell(AcSpanKind kind, int x, int y, const char *text, size_t size) {
  if (ac_setup.on_span) {
    ac_setup.on_span(&(AcSpan){kind, x, y, text, size});
  }
}

static int draw_run(int x, int y, AcLine line, bool verbatim, AcColour colour) {
  for (const char *at = line.start; at < line.end;) {
    bool first = at == line.start;
    uint32_t code = ac_next_character(&at);
    x += draw_glyph(x, y, ac_shown_as(code, verbatim, first || at == line.end), colour);
  }
  return x;
}

void ac_draw_line(int x, int y, AcLine line, bool verbatim, AcColour colour, AcSpanKind kind) {
  tell(kind, x, y, line.start, (size_t)(line.end - line.start));
  draw_run(x, y, line, verbatim, colour);
}

void ac_draw_label(AcBox box, const char *text, AcColour colour, AcSpanKind kind) {
  int scale = ac_setup.board->scale;
  int cells = box.width / (AC_CELL_WIDTH * scale);
  int y = box.y + (box.height - AC_GLYPH_HEIGHT * scale) / 2;
  bool cut = ac_cells(text) > cells;
  const char *end = ac_fitting(text, cells - cut);
  tell(kind, box.x, y, text, (size_t)(end - text));
  int x = draw_run(box.x, y, (AcLine){text, end, end}, false, colour);
  if (cut) {
    tell(AC_SPAN_TEXT, x, y, "…", strlen("…"));
    draw_glyph(x, y, ELLIPSIS, colour);
  }
}

void ac_draw_qr(AcBox box, const char *text) {
  uint8_t code[qrcodegen_BUFFER_LEN_FOR_VERSION(MAX_QR_VERSION)];
  uint8_t scratch[sizeof code];
  if (!qrcodegen_encodeText(text, scratch, code, qrcodegen_Ecc_LOW, 1, MAX_QR_VERSION, qrcodegen_Mask_AUTO, true)) {
    ac_draw_label(box, "Link too long", AC_DANGER, AC_SPAN_TEXT);
    return;
  }
  bool colour = ac_setup.board->colour;
  int modules = qrcodegen_getSize(code);
  int dot = ac_min(box.width, box.height) / (modules + 2 * QR_MARGIN);
  int side = dot * (modules + 2 * QR_MARGIN);
  AcBox square = {box.x + (box.width - side) / 2, box.y + (box.height - side) / 2, side, side};
  tell(AC_SPAN_QR, square.x, square.y, text, strlen(text));
  paint(square, colour ? AC_WHITE : AC_PAPER);
  for (int y = 0; y < modules; y++) {
    for (int x = 0; x < modules; x++) {
      if (qrcodegen_getModule(code, x, y)) {
        paint((AcBox){square.x + (QR_MARGIN + x) * dot, square.y + (QR_MARGIN + y) * dot, dot, dot}, colour ? AC_PAPER : AC_INK);
      }
    }
  }
}
