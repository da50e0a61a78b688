// The heartbeat, whose reply decides the link's state and tells of all that the owner has set.
#pragma once

#include <stdbool.h>

// Its task.
bool ac_heartbeat(void);
