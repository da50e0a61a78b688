// The device's config, which its owner sets in the console or with a picker.
#pragma once

#include "base/json.h"

// Takes its machine, thread and menu.
void ac_take_config(const cJSON *config);
