// What the owner has put on this controller to run: a layout of saved actions, or else the config's menu.
#pragma once

#include "display/view.h"

enum { AC_MAX_CONTROLS = 8 };

void ac_actions_screen(AcView *view);
// Adds the control that runs this action, if there is one.
void ac_add_suggestion(AcView *view, const char *action_id);

// Its task.
bool ac_read_controls(void);
