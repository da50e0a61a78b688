#include "identity/claim.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "ui/input.h"

// An unclaimed controller has no socket. It asks often while someone is likely to be claiming it.
enum { EAGER_POLL_MS = 3000, EAGER_FOR_MS = 5 * 60 * 1000, CHECK_CODE_EVERY_MS = 60 * 60 * 1000 };

static struct {
  bool checked, replace;
  char code[16], link[AC_ORIGIN_SIZE + 32];
} claim;

void ac_await_claim(const cJSON *device) {
  char expiry[32];
  ac_port_load(AC_KEY_CLAIM_EXPIRY, expiry, sizeof expiry);
  if (claim.code[0] && !ac_same(expiry, ac_string(device, "claimCodeExpiresAt"))) {
    ac_want(AC_TASK_CLAIM_CODE, 0);
  }
  if (ac_untouched_for() < EAGER_FOR_MS) {
    ac_want(AC_TASK_HEARTBEAT, EAGER_POLL_MS);
  }
}

bool ac_forget_claim_code(void) {
  char stored[sizeof claim.code];
  claim.checked = false;
  claim.code[0] = '\0';
  return !ac_port_load(AC_KEY_CLAIM_CODE, stored, sizeof stored) || ac_port_save(AC_KEY_CLAIM_CODE, NULL);
}

// A new code voids the printed label, so one is asked for only by hand. The expiry tells whether ours is the live one.
bool ac_read_claim_code(void) {
  if (ac_device.link != AC_UNCLAIMED) {
    return true;
  }
  cJSON *body = ac_json_new();
  cJSON_AddBoolToObject(body, "rotate", claim.replace);
  AcReply reply = ac_post("/v1/device/setup-code", body);
  const cJSON *setup = ac_ok(reply) ? ac_object(reply.json, "setup") : NULL;
  if (!setup) {
    return false;
  }
  const char *minted = ac_string(setup, "claimCode");
  const char *live_until = ac_string(setup, "claimCodeExpiresAt");
  char expiry[32];
  if (*minted) {
    AC_COPY(claim.code, minted);
    if (ac_port_save(AC_KEY_CLAIM_CODE, claim.code) && AC_COPY(expiry, live_until)) {
      ac_port_save(AC_KEY_CLAIM_EXPIRY, expiry);
    }
  } else if (!ac_port_load(AC_KEY_CLAIM_EXPIRY, expiry, sizeof expiry) || !ac_same(expiry, live_until) ||
             !ac_port_load(AC_KEY_CLAIM_CODE, claim.code, sizeof claim.code)) {
    claim.code[0] = '\0';
  }
  claim.checked = true;
  claim.replace = false;
  ac_want(AC_TASK_CLAIM_CODE, CHECK_CODE_EVERY_MS);
  return true;
}

static void replace_code(int unused) {
  (void)unused;
  claim.replace = true;
  claim.checked = false;
  ac_want(AC_TASK_CLAIM_CODE, 0);
}

void ac_claim_screen(AcView *view) {
  view->title = "Claim me";
  view->style = AC_BODY_PREVIEW;
  if (!claim.checked) {
    view->body = "Getting a code…";
  } else if (claim.code[0]) {
    AC_COPY(view->note, claim.code);
    view->tone = AC_ACCENT;
    view->body = "Scan this, or type the code in the console.";
    view->qr = AC_FORMAT(claim.link, "%s/claim?code=%s", ac_device.origin, claim.code) ? claim.link : NULL;
  } else {
    view->body = "Use the code on the label. A new code voids that one.";
    ac_add_row(view, (AcRow){.label = "New code", .act = replace_code});
  }
}
