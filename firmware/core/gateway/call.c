#include "gateway/call.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"

#include <string.h>

enum { MAX_REPLY_BYTES = 8192, TIMEOUT_MS = 8000, UPLOAD_TIMEOUT_MS = 45000, LONGEST_PAUSE_SECONDS = 60 };

char ac_body[AC_BODY_SIZE];

static struct {
  char text[MAX_REPLY_BYTES + 1];
  size_t size;
} received;

static bool collect(int status, const uint8_t *bytes, size_t size) {
  (void)status;
  if (size > MAX_REPLY_BYTES - received.size || memchr(bytes, 0, size)) {
    return false;
  }
  memcpy(received.text + received.size, bytes, size);
  received.size += size;
  return true;
}

static AcReply exchange(const AcCall *call) {
  char url[AC_ORIGIN_SIZE + AC_PATH_SIZE];
  if (!AC_FORMAT(url, "%s%s", call->origin ? call->origin : ac_device.origin, call->path) ||
      (call->json && !ac_json_print(call->json, ac_body, sizeof ac_body))) {
    return (AcReply){0};
  }
  const AcHeader headers[] = {
      {"x-device-id", ac_device.id},
      {"x-device-secret", call->secret ? call->secret : ac_device.secret},
      {"content-type", call->wav ? "audio/wav" : "application/json"},
      {"prefer", "respond-async"},
  };
  AcRequest request = {
      .method = call->method,
      .url = url,
      .headers = headers,
      .header_count = AC_COUNT(headers),
      .sink = collect,
      .body = call->json ? (const uint8_t *)ac_body : call->wav,
      .body_size = call->json ? strlen(ac_body) : call->wav_size,
      .timeout_ms = call->wav ? UPLOAD_TIMEOUT_MS : TIMEOUT_MS,
  };
  AcResponse response = {0};
  received.size = 0;
  if (!ac_port_http(&request, &response)) {
    return (AcReply){0};
  }
  if (response.status == 429 && !call->origin) {
    uint32_t seconds =
        response.retry_after_seconds < LONGEST_PAUSE_SECONDS ? response.retry_after_seconds : LONGEST_PAUSE_SECONDS;
    ac_pause(1000 * (seconds ? seconds : 1));
  }
  received.text[received.size] = '\0';
  AcReply reply = {response.status, ac_json_parse(received.text)};
  return reply.json && (ac_ok(reply) || ac_object(reply.json, "error")) ? reply : (AcReply){0};
}

AcReply ac_call(AcCall call) {
  AcReply reply = exchange(&call);
  // Only a heartbeat decides how the link stands.
  if (!call.origin && !call.secret && (reply.status == 0 || reply.status == 401 || reply.status == 403)) {
    ac_want(AC_TASK_HEARTBEAT, 0);
  }
  return reply;
}

AcReply ac_get(const char *path) { return ac_call((AcCall){.method = "GET", .path = path}); }

AcReply ac_post(const char *path, cJSON *json) { return ac_call((AcCall){.method = "POST", .path = path, .json = json}); }

bool ac_ok(AcReply reply) { return reply.status >= 200 && reply.status < 300; }

bool ac_refused(AcReply reply) {
  // The one 5xx of which we know that nothing ran.
  bool machine_away = reply.status == 502 && ac_same(ac_string(reply.json, "error.details.code"), "connector_offline");
  return machine_away || (reply.status >= 400 && reply.status < 500 && reply.status != 408 && reply.status != 429);
}

const char *ac_reason(AcReply reply) {
  const char *message = ac_string(reply.json, "error.message");
  return *message ? message : "The gateway did not answer.";
}
