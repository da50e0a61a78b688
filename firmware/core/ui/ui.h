// The screen that is shown: its cursor, its page, and whether a press can be trusted to mean it.
#pragma once

#include "display/view.h"

// What any screen or key may lead to. It belongs to higher layers, so ac_start fills it in.
typedef struct {
  AcScreen home, menu;
  // The screen that is shown in place of any other, or NULL.
  AcScreen (*in_the_way)(void);
  // What the talk key does.
  AcRow (*talk_row)(void);
  // The number for the corner.
  int (*waiting)(void);
  // Called by ac_cover, while the screen before is still showing.
  void (*before_cover)(void);
} AcShell;

extern AcShell ac_shell;

void ac_show(AcScreen screen);
// Shows a screen that its owner did not ask for. A card that it covers comes back by itself.
void ac_cover(AcScreen screen);
AcScreen ac_showing(void);
// Builds the view afresh, and draws it.
void ac_refresh(void);

// Rows are named by their place in the view that was last drawn.
int ac_cursor(void);
void ac_move_cursor(int rows);
// On a touch screen the cursor is seen only under a finger. -1 hides it.
void ac_point_at(int row);
// Turns the body's pages, or else moves the rows by a screenful.
void ac_swipe(int direction);
void ac_go_back(void);
// Returns -1 where there is none.
int ac_row_at(int x, int y);
// Returns NULL unless the row can be chosen, and was what it is now when the press began.
const AcRow *ac_row_pressed(int row, uint64_t pressed_at);
