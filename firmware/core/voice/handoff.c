#include "voice/handoff.h"

#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "gateway/feed.h"
#include "ui/dialog.h"
#include "ui/ui.h"
#include "voice/voice.h"

// No event tells of expiry, so it is polled for even with a socket.
enum { POLL_MS = 3000, POLL_WITH_SOCKET_MS = 30000 };

static struct {
  bool claimed;
  char path[40 + 3 * AC_ID_SIZE], link[272];
} handoff;

static void handoff_screen(AcView *view) {
  view->title = "Talk by phone";
  view->body = handoff.claimed ? "Speak into the phone." : "Scan this, and speak.";
  view->style = AC_BODY_PREVIEW;
  view->qr = handoff.claimed ? NULL : handoff.link;
  view->back = ac_shell.home;
}

bool ac_showing_handoff(void) { return ac_showing() == handoff_screen; }

static void poll_again(void) { ac_want(AC_TASK_HANDOFF, ac_socket_live() ? POLL_WITH_SOCKET_MS : POLL_MS); }

void ac_start_handoff(int unused) {
  (void)unused;
  cJSON *body = ac_json_new();
  cJSON_AddStringToObject(body, "action", "record_audio");
  AcReply reply = ac_post("/v1/device/companion-handoffs", body);
  const char *id = ac_string(reply.json, "handoff.id");
  if (!*id || !ac_path(handoff.path, sizeof handoff.path, "/v1/device/companion-handoffs/", id, "")) {
    handoff.path[0] = '\0';
    ac_notice("No code", ac_reason(reply));
  } else if (!AC_COPY(handoff.link, ac_string(reply.json, "qrPayload"))) {
    ac_notice("No code", "The gateway's address is too long for this screen.");
  } else {
    handoff.claimed = false;
    ac_show(handoff_screen);
    poll_again();
  }
}

bool ac_read_handoff(void) {
  if (!handoff.path[0]) {
    return true;
  }
  AcReply reply = ac_get(handoff.path);
  const char *status = ac_string(reply.json, "handoff.status");
  bool waiting = ac_same(status, "waiting");
  if (!*status && !ac_refused(reply)) {
    return false;
  }
  handoff.claimed = ac_same(status, "claimed");
  if (waiting && !ac_showing_handoff()) {
    // Nobody can scan it now. If this fails it expires by itself.
    ac_call((AcCall){.method = "DELETE", .path = handoff.path});
  } else if (waiting || handoff.claimed) {
    poll_again();
    return true;
  } else if (*ac_string(reply.json, "handoff.jobId")) {
    ac_follow_transcription(ac_string(reply.json, "handoff.jobId"));
  } else if (ac_showing_handoff()) {
    ac_notice("No recording", "The code has expired, or was cancelled.");
  }
  handoff.path[0] = '\0';
  return true;
}
