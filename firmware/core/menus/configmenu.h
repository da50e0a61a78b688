// Plain intents, which the config's menu offers on a controller that has no layout.
#pragma once

#include "base/json.h"
#include "display/view.h"

void ac_take_menu(const cJSON *config);
void ac_add_menu_rows(AcView *view);
