// What each task runs, and how often it may.
#pragma once

#include "base/tasks.h"

extern const AcTaskKind ac_schedule[AC_TASK_COUNT];
