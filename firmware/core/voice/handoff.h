// A controller with no microphone shows a QR code, and a phone records for it.
#pragma once

#include <stdbool.h>

void ac_start_handoff(int unused);
bool ac_showing_handoff(void);

// Its task.
bool ac_read_handoff(void);
