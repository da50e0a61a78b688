#include "voice/voice.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "thread/commands.h"
#include "thread/journal.h"
#include "thread/outcome.h"
#include "thread/thread.h"
#include "ui/dialog.h"
#include "ui/ui.h"
#include "voice/handoff.h"

// After the polls, only events bring news of a transcription.
enum { SHORTEST_MS = 500, POLL_MS = 2000, MOST_POLLS = 90 };

static struct {
  bool recording;
  uint64_t started_at;
  const uint8_t *wav;
  size_t size;
  int polls;
  char action_id[AC_ID_SIZE], transcription_id[AC_ID_SIZE], media_id[AC_ID_SIZE], stage[24];
} voice;

static void listening_screen(AcView *view) {
  view->title = "Listening";
  AC_COPY(view->note, "● Recording");
  view->tone = AC_DANGER;
  view->body = "Let go to send. Slide up to discard.";
}

static void transcription_screen(AcView *view) {
  view->title = "Your recording";
  view->body = voice.stage;
  view->back = ac_shell.home;
}

bool ac_speaking(void) { return voice.recording || ac_showing_handoff(); }

void ac_record_for(const char *action_id) {
  if (ac_refuse_if_busy()) {
    return;
  }
  voice.wav = NULL;
  voice.recording = ac_port_record_start();
  if (!voice.recording) {
    ac_notice("No microphone", "It could not be started.");
    return;
  }
  voice.started_at = ac_port_now();
  AC_COPY(voice.action_id, action_id);
  ac_show(listening_screen);
}

static void record_prompt(int unused) {
  (void)unused;
  ac_record_for("");
}

AcRow ac_talk_row(void) {
  if (ac_setup.board->microphone) {
    return (AcRow){.label = "Hold to talk", .act = record_prompt, .release = ac_stop_recording};
  }
  return (AcRow){.label = "Talk", .act = ac_start_handoff};
}

static void open_upload(void) {
  uint8_t digest[AC_SHA256_BYTES];
  char sha256[2 * AC_SHA256_BYTES + 1];
  ac_port_sha256_start();
  ac_port_sha256_add(voice.wav, voice.size);
  ac_port_sha256_finish(digest);
  ac_to_hex(sha256, digest, sizeof digest);
  cJSON *body = ac_json_new();
  cJSON_AddStringToObject(body, "kind", "audio");
  cJSON_AddStringToObject(body, "contentType", "audio/wav");
  cJSON_AddStringToObject(body, "sha256", sha256);
  cJSON_AddNumberToObject(body, "sizeBytes", (double)voice.size);
  ac_write(AC_WRITE_RECORDING, "Speech", "/v1/device/media/uploads", body);
}

void ac_stop_recording(int send) {
  if (!voice.recording) {
    return;
  }
  voice.recording = false;
  voice.wav = ac_port_record_stop(&voice.size);
  if (!send) {
    ac_show(ac_shell.home);
  } else if (ac_port_now() - voice.started_at < SHORTEST_MS) {
    ac_notice("Too short", "Keep it pressed while you speak.");
  } else if (!voice.wav) {
    ac_notice("Not sent", "The microphone gave nothing.");
  } else {
    open_upload();
  }
}

void ac_follow_transcription(const char *transcription_id) {
  AC_COPY(voice.transcription_id, transcription_id);
  AC_COPY(voice.stage, "Transcribing");
  voice.polls = 0;
  ac_cover(transcription_screen);
  ac_want(AC_TASK_VOICE, 0);
}

// The paths are made here, and not taken from the reply, so that the secret goes only to our own gateway.
bool ac_upload_recording(AcReply *reply) {
  char session[AC_ID_SIZE];
  char path[48 + 3 * AC_ID_SIZE];
  if (!AC_COPY(session, ac_string(reply->json, "session.id")) || !session[0]) {
    return false;
  }
  if (ac_same(ac_string(reply->json, "session.status"), "pending")) {
    if (!voice.wav) {
      ac_notice("Not sent", "The recording was lost in a restart. Say it again.");
      return true;
    }
    ac_path(path, sizeof path, "/v1/device/media/uploads/", session, "/content");
    *reply = ac_call((AcCall){.method = "PUT", .path = path, .wav = voice.wav, .wav_size = voice.size});
    if (!ac_ok(*reply)) {
      return false;
    }
  }
  ac_path(path, sizeof path, "/v1/device/media/uploads/", session, "/finalize");
  *reply = ac_post(path, ac_json_new());
  if (!ac_ok(*reply) || !*ac_string(reply->json, "job.jobId")) {
    return false;
  }
  ac_follow_transcription(ac_string(reply->json, "job.jobId"));
  return true;
}

static void send_transcript(int unused) {
  (void)unused;
  if (voice.action_id[0]) {
    ac_run_action("Speech", voice.action_id, voice.media_id);
  } else {
    ac_send_intent("Speech", "audio_prompt", "mediaUploadId", voice.media_id);
  }
}

static void finish_transcription(const cJSON *transcription) {
  const char *milestone = ac_string(transcription, "milestone");
  const char *transcript = ac_string(transcription, "transcript");
  AC_COPY(voice.media_id, ac_string(transcription, "mediaId"));
  if (ac_same(milestone, "failed")) {
    ac_notice("Speech failed", ac_string(transcription, "error"));
  } else if (*ac_string(transcription, "commandId")) {
    ac_follow_command(transcript, ac_string(transcription, "commandId"));
    ac_expect_reply(true);
    if (ac_showing() == transcription_screen) {
      ac_show(ac_shell.home);
    }
  } else if (ac_same(milestone, "ready")) {
    ac_confirm("Send this?", transcript, AC_BODY_PROSE, (AcRow){.label = "Send", .act = send_transcript});
  } else {
    ac_notice("Review in the console", transcript);
  }
}

bool ac_read_transcription(void) {
  char path[32 + 3 * AC_ID_SIZE];
  if (!voice.transcription_id[0]) {
    return true;
  }
  ac_path(path, sizeof path, "/v1/device/media/jobs/", voice.transcription_id, "");
  AcReply reply = ac_get(path);
  const cJSON *transcription = ac_ok(reply) ? ac_object(reply.json, "job") : NULL;
  if (ac_refused(reply)) {
    voice.transcription_id[0] = '\0';
    ac_notice("Speech failed", ac_reason(reply));
  } else if (!transcription) {
    return false;
  } else if (ac_flag(transcription, "done")) {
    voice.transcription_id[0] = '\0';
    finish_transcription(transcription);
  } else {
    AC_COPY(voice.stage, ac_string(transcription, "label"));
    if (voice.polls++ < MOST_POLLS) {
      ac_want(AC_TASK_VOICE, POLL_MS);
    }
  }
  return true;
}
