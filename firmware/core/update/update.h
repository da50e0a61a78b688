// Downloads a release into the spare slot, a piece at a time, and starts it once it is proven ours.
#pragma once

#include "display/view.h"

enum { AC_VERSION_SIZE = 68 };

// Writes the view's note, if there is an update to tell of.
bool ac_note_update(AcView *view);
void ac_add_update_row(AcView *view);

// Its tasks.
bool ac_read_manifest(void);
bool ac_download(void);
