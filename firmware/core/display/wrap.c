#include "display/wrap.h"

#include "base/text.h"
#include "display/font.h"

#include <string.h>

enum { OPEN_BOX = 0x2423, RETURN_ARROW = 0x21B5, TAB_ARROW = 0x21E5 };

uint32_t ac_shown_as(uint32_t code, bool verbatim, bool at_edge) {
  switch (code) {
  case '\n':
    return verbatim ? RETURN_ARROW : ' ';
  case '\t':
    return verbatim ? TAB_ARROW : ' ';
  case ' ':
    return verbatim && at_edge ? OPEN_BOX : ' ';
  default:
    return code;
  }
}

static int next_width(const char **text) {
  return ac_glyph(ac_shown_as(ac_next_character(text), false, false))->width / AC_CELL_WIDTH;
}

int ac_cells(const char *text) {
  int cells = 0;
  while (*text) {
    cells += next_width(&text);
  }
  return cells;
}

const char *ac_fitting(const char *text, int cells) {
  for (const char *next = text; *text; text = next) {
    cells -= next_width(&next);
    if (cells < 0) {
      break;
    }
  }
  return text;
}

AcLine ac_line(const char *text, int cells, AcBodyStyle style) {
  // Two cells hold any character, so that every line moves on.
  const char *end = ac_fitting(text, ac_max(cells, 2));
  const char *line_end = memchr(text, '\n', (size_t)(end - text));
  if (style == AC_BODY_VERBATIM) {
    end = line_end ? line_end + 1 : end;
    return (AcLine){text, end, end};
  }
  if (line_end) {
    return (AcLine){text, line_end, line_end + 1};
  }
  for (const char *at = end; *end && at > text; at--) {
    if (*at == ' ' || *at == '\n') {
      return (AcLine){text, at, at + 1};
    }
  }
  return (AcLine){text, end, end};
}

int ac_line_count(const char *text, int cells, AcBodyStyle style) {
  int count = 0;
  for (; *text; count++) {
    text = ac_line(text, cells, style).next;
  }
  return count;
}
