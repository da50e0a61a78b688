// What is shown while the link is not up.
#pragma once

#include "display/view.h"

// Returns NULL while it is up.
AcScreen ac_screen_in_the_way(void);
