// The commands that a controller sends, each through the journal.
#pragma once

// Sends an intent with one field to the chosen thread.
void ac_send_intent(const char *label, const char *type, const char *field, const char *value);
// Runs a saved action. media_id may be "".
void ac_run_action(const char *label, const char *action_id, const char *media_id);
