// Calls to the gateway's device API.
#pragma once

#include "base/json.h"

#include <stdint.h>

enum { AC_PATH_SIZE = 840, AC_BODY_SIZE = 3072 };

typedef struct {
  // 0 unless the gateway itself has answered in full. A proxy's error page or a captive portal has not.
  int status;
  // Valid until the next call, or the next JSON document.
  const cJSON *json;
} AcReply;

typedef struct {
  const char *method, *path;
  // One of these, or neither.
  cJSON *json;
  const uint8_t *wav;
  size_t wav_size;
  // In place of the device's own. Such a call says nothing about the link.
  const char *origin, *secret;
} AcCall;

AcReply ac_call(AcCall call);
AcReply ac_get(const char *path);
AcReply ac_post(const char *path, cJSON *json);

bool ac_ok(AcReply reply);
// The gateway has said no, and would say so again.
bool ac_refused(AcReply reply);
// The gateway's words for a refusal.
const char *ac_reason(AcReply reply);

// Room for a request's text. It is overwritten by the next call.
extern char ac_body[AC_BODY_SIZE];
