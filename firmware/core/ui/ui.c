#include "ui/ui.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/text.h"
#include "display/draw.h"
#include "display/layout.h"

#include <string.h>

// Longer than it takes to notice that a screen has changed.
enum { GUARD_MS = 700 };

AcShell ac_shell;

static struct {
  AcScreen screen, built_by;
  AcView view;
  AcLayout layout;
  int cursor, page, furthest_page;
  bool pointed;
  uint64_t body_hash, meaning, changed_at;
} ui;

void ac_show(AcScreen screen) {
  ui.screen = screen;
  ui.built_by = NULL;
}

void ac_cover(AcScreen screen) {
  ac_shell.before_cover();
  ac_show(screen);
}

AcScreen ac_showing(void) { return ui.screen; }

static void turn_page(int pages) { ui.page = (ui.page + pages + ui.layout.pages) % ui.layout.pages; }

static void lay_out(void) {
  ui.cursor = ac_max(ac_min(ui.cursor, ui.view.row_count - 1), 0);
  ac_lay_out(ac_setup.board, &ui.view, ui.cursor, ui.layout.first_line, &ui.layout);
}

// Adds the rows that no screen need think of.
static void complete(AcView *view) {
  if (view->back && (ac_setup.board->input != AC_INPUT_KEYS || view->back_label || !view->row_count)) {
    ac_add_row(view, (AcRow){.label = view->back_label ? view->back_label : "Back", .opens = view->back});
  }
  ac_lay_out(ac_setup.board, view, 0, 0, &ui.layout);
  if (ui.layout.pages > 1 && view->row_count < AC_MAX_ROWS) {
    memmove(view->rows + 1, view->rows, (size_t)view->row_count++ * sizeof(AcRow));
    view->rows[0] = (AcRow){.label = "More", .act = turn_page, .argument = 1};
  }
}

// What a press would do, and to what.
static uint64_t meaning_of(const AcView *view) {
  uint64_t hash = ac_hash(view->guarded ? ac_hash_text(ui.body_hash, view->title) : 0, &view->subject, sizeof view->subject);
  for (int i = 0; i < view->row_count; i++) {
    hash = ac_hash_text(hash + view->rows[i].hold, view->rows[i].label);
  }
  return hash;
}

// Keeps the cursor on its row when others come and go around it.
static void follow(const AcRow *was) {
  for (int i = 0; i < ui.view.row_count; i++) {
    const AcRow *row = &ui.view.rows[i];
    if (was ? row->act == was->act && row->opens == was->opens && row->argument == was->argument : row->marked) {
      ui.cursor = i;
      return;
    }
  }
}

void ac_refresh(void) {
  AcView *view = &ui.view;
  AcScreen in_the_way = ac_shell.in_the_way();
  AcScreen screen = in_the_way ? in_the_way : ui.screen;
  AcRow was = view->rows[ui.cursor];
  uint64_t subject = view->subject;
  int first_line = ui.layout.first_line;
  *view = (AcView){.title = "", .tone = AC_FAINT, .waiting = ac_shell.waiting()};
  screen(view);
  complete(view);

  uint64_t body_hash = view->body ? ac_hash_text(0, view->body) : 0;
  bool fresh = screen != ui.built_by || subject != view->subject;
  if (fresh || body_hash != ui.body_hash) {
    ui.page = ui.furthest_page = 0;
  }
  if (fresh) {
    ui.cursor = first_line = 0;
  }
  if (fresh || was.act || was.opens) {
    follow(fresh ? NULL : &was);
  }
  ui.built_by = screen;
  ui.body_hash = body_hash;
  ui.layout.first_line = first_line;
  lay_out();
  ui.page = ac_min(ui.page, ui.layout.pages - 1);
  ui.furthest_page += ui.page == ui.furthest_page + 1;
  for (int i = 0; i < view->row_count; i++) {
    if (view->rows[i].after_reading && ui.furthest_page < ui.layout.pages - 1) {
      view->rows[i].act = NULL;
    }
  }

  ac_draw(view, &ui.layout, ac_setup.board->input != AC_INPUT_TOUCH || ui.pointed ? ui.cursor : -1, ui.page);
  // The clock is read after drawing, which takes e-paper a while.
  uint64_t meaning = meaning_of(view);
  if (fresh || meaning != ui.meaning) {
    ui.meaning = meaning;
    ui.changed_at = ac_port_now();
  }
}

void ac_announce(const char *title, const char *text, const char *qr) {
  ui.view = (AcView){.title = title, .body = text, .style = AC_BODY_PREVIEW, .qr = qr};
  ui.built_by = NULL;
  lay_out();
  ac_draw(&ui.view, &ui.layout, -1, 0);
}

int ac_cursor(void) { return ui.cursor; }

void ac_move_cursor(int rows) {
  if (ui.view.row_count) {
    ui.cursor = (ui.cursor + rows + ui.view.row_count) % ui.view.row_count;
  }
}

void ac_point_at(int row) {
  ui.pointed = row >= 0;
  ui.cursor = ui.pointed ? row : ui.cursor;
}

void ac_swipe(int direction) {
  const AcLayout *layout = &ui.layout;
  if (layout->row_lines == layout->visible_lines) {
    turn_page(direction);
    return;
  }
  int line = direction > 0 ? layout->first_line + 2 * layout->visible_lines - 1 : layout->first_line - layout->visible_lines;
  for (ui.cursor = 0; ui.cursor < ui.view.row_count - 1 && layout->places[ui.cursor].line < line;) {
    ui.cursor++;
  }
}

void ac_go_back(void) {
  if (ui.view.back) {
    ac_show(ui.view.back);
  }
}

int ac_row_at(int x, int y) {
  for (int i = 0; i < ui.view.row_count; i++) {
    AcBox box = ac_row_box(ac_setup.board, &ui.layout, i);
    if (x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height) {
      return i;
    }
  }
  return -1;
}

const AcRow *ac_row_pressed(int row, uint64_t pressed_at) {
  if (row < 0 || row >= ui.view.row_count || pressed_at < ui.changed_at + (ui.view.guarded ? GUARD_MS : 0)) {
    return NULL;
  }
  const AcRow *found = &ui.view.rows[row];
  return found->act || found->opens ? found : NULL;
}
