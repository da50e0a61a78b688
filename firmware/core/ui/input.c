#include "ui/input.h"

#include "base/device.h"
#include "ui/ui.h"

#include <stdlib.h>

// A key that is down for longer is stuck, or its release was lost. It must not keep the controller from its work.
enum { SWIPE_PIXELS = 30, LONGEST_PRESS_MS = AC_MAX_RECORDING_MS };

static struct {
  bool down, spent;
  AcEvent start;
  int row;
  AcAction release;
} press;

static uint64_t last_input_at;

bool ac_pressing(void) { return press.down; }

uint64_t ac_untouched_for(void) { return press.down ? 0 : ac_port_now() - last_input_at; }

static const AcRow *pressed_row(void) { return press.spent ? NULL : ac_row_pressed(press.row, press.start.at); }

static void choose(const AcRow *row) {
  press.spent = true;
  if (row->opens) {
    ac_show(row->opens);
  }
  if (row->act) {
    row->act(row->argument);
  }
}

static void begin(const AcEvent *event, int row) {
  if (press.down) {
    return;
  }
  press.down = true;
  press.spent = false;
  press.start = *event;
  press.row = row;
  press.release = NULL;
  AcRow talk = ac_shell.talk_row();
  bool talk_key = event->kind == AC_EVENT_KEY_DOWN && event->key == AC_KEY_TALK && !ac_shell.in_the_way();
  const AcRow *found = talk_key ? &talk : pressed_row();
  if (found && (found->release || talk_key)) {
    press.release = found->release;
    choose(found);
  }
}

static void end(const AcEvent *event) {
  bool touch = event->kind == AC_EVENT_TOUCH_UP;
  if (!press.down || touch != (press.start.kind == AC_EVENT_TOUCH_DOWN) || (!touch && event->key != press.start.key)) {
    return;
  }
  press.down = false;
  ac_point_at(-1);
  int slid = touch ? press.start.y - event->y : 0;
  bool swiped = abs(slid) > SWIPE_PIXELS * ac_setup.board->scale;
  uint64_t held = event->at - press.start.at;
  const AcRow *row = pressed_row();
  if (press.release) {
    press.release(!swiped);
  } else if (press.spent) {
    return;
  } else if (swiped) {
    ac_swipe(slid > 0 ? 1 : -1);
  } else if (ac_setup.board->input == AC_INPUT_ONE_KEY && held < AC_ONE_KEY_PRESS_MS) {
    ac_move_cursor(1);
  } else if (row && (!row->hold || held >= AC_LONG_PRESS_MS) && (!touch || ac_row_at(event->x, event->y) == press.row)) {
    choose(row);
  }
}

static void key_down(const AcEvent *event) {
  if (press.down) {
    return;
  }
  switch (event->key) {
  case AC_KEY_UP:
    ac_move_cursor(-1);
    break;
  case AC_KEY_DOWN:
    ac_move_cursor(1);
    break;
  case AC_KEY_BACK:
    ac_go_back();
    break;
  case AC_KEY_MENU:
    ac_show(ac_showing() == ac_shell.menu ? ac_shell.home : ac_shell.menu);
    break;
  case AC_KEY_OK:
    begin(event, ac_cursor());
    break;
  case AC_KEY_TALK:
    begin(event, -1);
    break;
  }
}

void ac_input(const AcEvent *event) {
  last_input_at = ac_port_now();
  if (event->kind == AC_EVENT_KEY_DOWN) {
    key_down(event);
  } else if (event->kind == AC_EVENT_TOUCH_DOWN) {
    ac_point_at(ac_row_at(event->x, event->y));
    begin(event, ac_row_at(event->x, event->y));
  } else {
    end(event);
  }
}

// A long press acts while the key is still down, so that its owner need not count. A finger may
// have slid away, which is known only when it lifts.
static bool awaits_long_press(void) {
  const AcRow *row = pressed_row();
  return row && row->hold && press.start.kind == AC_EVENT_KEY_DOWN;
}

uint64_t ac_input_due(void) {
  if (!press.down) {
    return UINT64_MAX;
  }
  return press.start.at + (awaits_long_press() ? AC_LONG_PRESS_MS : LONGEST_PRESS_MS);
}

void ac_input_tick(void) {
  if (ac_port_now() < ac_input_due()) {
    return;
  }
  if (awaits_long_press()) {
    choose(pressed_row());
    return;
  }
  press.down = false;
  ac_point_at(-1);
  if (press.release) {
    press.release(1);
  }
}
