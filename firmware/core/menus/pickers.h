// Lists to choose from. One is kept at a time, and read when it is opened.
#pragma once

#include <stdbool.h>

typedef enum { AC_PICK_THREAD, AC_PICK_PROJECT, AC_PICK_ENVIRONMENT, AC_PICK_MACRO, AC_PICK_GATEWAY } AcPicker;

void ac_open_picker(int kind);

// Its task.
bool ac_read_picker(void);
