// The menu, and the screen about the controller itself.
#pragma once

#include "display/view.h"

void ac_menu_screen(AcView *view);
void ac_about_screen(AcView *view);
// Forgetting Wi-Fi, where the port has any.
void ac_add_wifi_row(AcView *view);
