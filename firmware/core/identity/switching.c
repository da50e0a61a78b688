#include "identity/switching.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "gateway/feed.h"
#include "ui/dialog.h"

void ac_notice_gateway_choice(const cJSON *device) {
  static uint64_t seen;
  uint64_t choice =
      ac_hash_text((uint64_t)ac_number(device, "gatewaySelection.revision"), ac_string(device, "config.gatewayUrl"));
  if (choice != seen) {
    seen = choice;
    ac_want(AC_TASK_GATEWAY, 0);
  }
}

bool ac_switched(void) {
  char first[AC_ORIGIN_SIZE];
  return ac_load_origin(first, AC_KEY_FIRST_GATEWAY) && !ac_same(first, ac_device.origin);
}

void ac_use_first_gateway(void) {
  if (ac_port_save(AC_KEY_GATEWAY, NULL)) {
    ac_load_identity();
  }
}

static bool move_to(const char *origin) {
  if (ac_same(origin, ac_device.origin)) {
    return true;
  }
  AcReply probe = ac_call((AcCall){.method = "GET", .path = "/v1/device/config", .origin = origin});
  if (!ac_ok(probe) || !ac_same(ac_string(probe.json, "deviceId"), ac_device.id) || !ac_port_save(AC_KEY_GATEWAY, origin)) {
    return false;
  }
  AC_COPY(ac_device.origin, origin);
  ac_close_socket();
  ac_want(AC_TASK_SOCKET, 0);
  ac_want(AC_TASK_HEARTBEAT, 0);
  return true;
}

static bool report(int revision, const char *profile_id, bool moved) {
  cJSON *body = ac_json_new();
  cJSON_AddNumberToObject(body, "revision", revision);
  cJSON_AddStringToObject(body, "profileId", profile_id);
  cJSON_AddStringToObject(body, "status", moved ? "applied" : "failed");
  if (!moved) {
    cJSON_AddStringToObject(body, "detail", "The controller got no answer as itself at that address.");
  }
  AcReply reply = ac_post("/v1/device/gateway/switch", body);
  if (ac_ok(reply) && !moved) {
    ac_notice("Not switched", "The other gateway did not answer, so this one stays.");
  }
  return ac_ok(reply) || ac_refused(reply);
}

bool ac_follow_gateway(void) {
  static const char *const choices[] = {"gatewaySelection.pendingProfile.url", "gatewaySelection.activeProfile.url",
                                        "gatewayUrl"};
  AcReply reply = ac_get("/v1/device/config");
  const cJSON *config = ac_ok(reply) ? ac_object(reply.json, "config") : NULL;
  if (!config) {
    return ac_refused(reply);
  }
  const char *url = "";
  for (size_t i = 0; !*url && i < AC_COUNT(choices); i++) {
    url = ac_string(config, choices[i]);
  }
  char origin[AC_ORIGIN_SIZE];
  char pending[AC_ID_SIZE];
  int revision = ac_number(config, "gatewaySelection.revision");
  AC_COPY(pending, ac_string(config, "gatewaySelection.pendingProfile.id"));
  bool moved = (*url ? ac_copy_origin(origin, url) : ac_load_origin(origin, AC_KEY_FIRST_GATEWAY)) && move_to(origin);
  return !pending[0] || report(revision, pending, moved);
}
