// Push-to-talk: record, upload, and follow the recording to its prompt.
#pragma once

#include "display/view.h"
#include "gateway/call.h"

// Push-to-talk, or on a board with no microphone, the handoff to a phone.
AcRow ac_talk_row(void);
// Starts recording for a saved action, or with "", for a plain prompt.
void ac_record_for(const char *action_id);
void ac_stop_recording(int send);
// The journal's AcUpload.
bool ac_upload_recording(AcReply *reply);
// Shows what becomes of a recording that the gateway has.
void ac_follow_transcription(const char *transcription_id);
// Whether a screen of the microphone or the handoff is in sight.
bool ac_speaking(void);

// Its task.
bool ac_read_transcription(void);
