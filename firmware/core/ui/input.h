// Turns keys and touches into choices.
#pragma once

#include "agentctl/port.h"

enum { AC_LONG_PRESS_MS = 1500, AC_ONE_KEY_PRESS_MS = 400 };

void ac_input(const AcEvent *event);
// Whether a key or a finger is down.
bool ac_pressing(void);
// When the press that is under way needs ac_input_tick, or UINT64_MAX.
uint64_t ac_input_due(void);
// Call it only while no event is queued: the key may have come up long ago.
void ac_input_tick(void);
// How long nobody has touched the controller.
uint64_t ac_untouched_for(void);
