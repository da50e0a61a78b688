#include "thread/commands.h"

#include "base/device.h"
#include "base/text.h"
#include "thread/journal.h"

void ac_send_intent(const char *label, const char *type, const char *field, const char *value) {
  cJSON *body = ac_json_new();
  // Named, so that a repeat goes where the first was meant to.
  cJSON_AddStringToObject(body, "environmentId", ac_device.environment_id);
  cJSON_AddStringToObject(body, "threadId", ac_device.thread_id);
  cJSON *intent = cJSON_AddObjectToObject(body, "intent");
  cJSON_AddStringToObject(intent, "type", type);
  cJSON_AddStringToObject(intent, field, value);
  ac_write(AC_WRITE_COMMAND, label, "/v1/device/intents", body);
}

void ac_run_action(const char *label, const char *action_id, const char *media_id) {
  char path[32 + 3 * AC_ID_SIZE];
  cJSON *body = ac_json_new();
  if (*media_id) {
    cJSON_AddStringToObject(body, "mediaUploadId", media_id);
  }
  ac_path(path, sizeof path, "/v1/device/actions/", action_id, "/run");
  ac_write(AC_WRITE_COMMAND, label, path, body);
}
