// The home screen, which follows the chosen thread and leads to all the others.
#pragma once

#include "display/view.h"

void ac_home_screen(AcView *view);
