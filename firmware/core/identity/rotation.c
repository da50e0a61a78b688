#include "identity/rotation.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "identity/claim.h"

static struct {
  bool under_way, transfer;
  int version;
  char id[AC_ID_SIZE], secret[65];
} rotation;

bool ac_rotating(void) { return rotation.under_way; }

static cJSON *describe(bool with_secret) {
  cJSON *json = ac_json_new();
  cJSON_AddStringToObject(json, "rotationId", rotation.id);
  cJSON_AddNumberToObject(json, "credentialVersion", rotation.version);
  if (with_secret) {
    cJSON_AddStringToObject(json, "secret", rotation.secret);
  }
  return json;
}

void ac_resume_rotation(void) {
  const cJSON *stored = ac_port_load(AC_KEY_ROTATION, ac_body, sizeof ac_body) ? ac_json_parse(ac_body) : NULL;
  rotation.version = ac_number(stored, "credentialVersion");
  rotation.transfer = ac_flag(stored, "transfer");
  AC_COPY(rotation.id, ac_string(stored, "rotationId"));
  rotation.under_way = AC_COPY(rotation.secret, ac_string(stored, "secret")) && ac_is_token(rotation.secret);
  if (rotation.under_way) {
    ac_want(AC_TASK_ROTATION, 0);
  }
}

void ac_notice_rotation(const cJSON *asked) {
  const char *state = ac_string(asked, "state");
  bool transfer = ac_same(ac_string(asked, "purpose"), "transfer");
  // A transfer has no owner to start it again, so staging reopens it.
  bool wanted = ac_same(state, "pending") || (transfer && ac_same(state, "expired"));
  if (rotation.under_way || !wanted || !AC_COPY(rotation.id, ac_string(asked, "id"))) {
    return;
  }
  rotation.version = ac_number(asked, "pendingCredentialVersion");
  ac_random_hex(rotation.secret, sizeof rotation.secret);
  cJSON *record = describe(true);
  cJSON_AddBoolToObject(record, "transfer", transfer);
  if (ac_json_print(record, ac_body, sizeof ac_body) && ac_port_save(AC_KEY_ROTATION, ac_body)) {
    ac_resume_rotation();
  }
}

static bool finish(void) {
  rotation.under_way = !ac_port_save(AC_KEY_ROTATION, NULL);
  return !rotation.under_way;
}

static bool forget_owner(void) {
  return ac_port_save(AC_KEY_JOURNAL, NULL) && ac_forget_claim_code() && ac_port_save(AC_KEY_GATEWAY, NULL) && ac_forget_wifi();
}

static bool adopt(void) {
  if (rotation.transfer && !forget_owner()) {
    return false;
  }
  if (!ac_port_save(AC_KEY_SECRET, rotation.secret)) {
    return false;
  }
  AC_COPY(ac_device.secret, rotation.secret);
  if (!finish()) {
    return false;
  }
  if (rotation.transfer) {
    // Nothing of the last owner stays in memory either.
    ac_port_restart();
  }
  ac_want(AC_TASK_HEARTBEAT, 0);
  ac_want(AC_TASK_SOCKET, 0);
  return true;
}

static AcReply post_as(const char *secret, const char *path, cJSON *json) {
  return ac_call((AcCall){.method = "POST", .path = path, .json = json, .secret = secret});
}

static AcReply acknowledge(void) { return post_as(rotation.secret, "/v1/device/credentials/ack", describe(false)); }

static bool promoted(AcReply reply) { return ac_ok(reply) && ac_flag(reply.json, "promoted"); }

// The old secret is dead. Either the new one was promoted and its rotation has since been forgotten, or we are revoked.
static bool try_new_secret(void) {
  AcReply reply = post_as(rotation.secret, "/v1/device/heartbeat", ac_json_new());
  if (reply.status == 401) {
    ac_device.link = AC_REVOKED;
  }
  return ac_ok(reply) && ac_same(ac_string(reply.json, "device.id"), ac_device.id) && adopt();
}

bool ac_rotate(void) {
  // An earlier acknowledgement may have got through.
  AcReply reply = acknowledge();
  if (promoted(reply)) {
    return adopt();
  }
  if (!ac_refused(reply)) {
    return false;
  }
  reply = post_as(ac_device.secret, "/v1/device/credentials/stage", describe(true));
  if (ac_ok(reply)) {
    return promoted(acknowledge()) && adopt();
  }
  if (reply.status == 401) {
    return try_new_secret();
  }
  // The old secret has just been accepted, and this rotation is over.
  return (reply.status == 409 || reply.status == 410) && finish();
}
