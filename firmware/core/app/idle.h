// The slow round of a controller that nothing happens to: one request every 37.5 s.
#pragma once

#include <stdbool.h>

// Its task.
bool ac_idle_tick(void);
