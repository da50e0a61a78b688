// What has become of the last thing that this controller sent.
#pragma once

#include "base/json.h"
#include "display/view.h"

// Takes the reply to a write. False if it names no command or run.
bool ac_follow_outcome(const char *label, bool answer, const cJSON *reply);
void ac_follow_command(const char *label, const char *command_id);
bool ac_awaiting_outcome(void);
// Writes the view's note, if there is news.
bool ac_note_outcome(AcView *view);

// Its task.
bool ac_read_outcome(void);
