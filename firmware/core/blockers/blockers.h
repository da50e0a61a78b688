// Holds, approvals and questions, from every thread. One card is kept at a time.
#pragma once

#include <stdbool.h>

void ac_open_blockers(int unused);
int ac_blockers_waiting(void);
void ac_forget_blockers(void);
// Whether a card has come that has not been shown.
bool ac_blocker_unseen(void);
bool ac_showing_blocker(void);
// Call it before covering the screen: a card that is in sight then comes back by itself.
void ac_shelve_blocker(void);
// Whether the last look for them failed.
bool ac_blockers_unknown(void);

// Its task.
bool ac_read_blockers(void);
