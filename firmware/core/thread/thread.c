#include "thread/thread.h"

#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"

#include <ctype.h>

static AcThread thread;

const AcThread *ac_thread(void) { return &thread; }

void ac_forget_thread(void) {
  thread.read = false;
  thread.title[0] = thread.reply[0] = '\0';
  thread.suggestions[0][0] = thread.suggestions[1][0] = '\0';
}

void ac_expect_reply(bool expected) { thread.outdated = expected ? thread.message : 0; }

bool ac_read_thread(void) {
  if (!ac_device.thread_id[0]) {
    return true;
  }
  AcReply reply = ac_get("/v1/device/thread-output?whole=1");
  if (ac_refused(reply)) {
    ac_forget_thread();
    AC_COPY(thread.reply, ac_reason(reply));
    return true;
  }
  if (!ac_ok(reply) || !ac_same(ac_string(reply.json, "thread.id"), ac_device.thread_id)) {
    // Perhaps the owner has chosen another.
    ac_want(AC_TASK_HEARTBEAT, 0);
    return false;
  }
  const char *state = ac_string(reply.json, "response.state");
  thread.read = true;
  thread.message = ac_hash_text(0, ac_string(reply.json, "response.messageId"));
  thread.stale = ac_flag(reply.json, "stale");
  thread.active = ac_same(state, "streaming") || ac_same(state, "waiting");
  AC_COPY(thread.reply, ac_string(reply.json, "response.text"));
  AC_COPY(thread.title, ac_string(reply.json, "thread.title"));
  AC_COPY(thread.status, ac_string(reply.json, "thread.status"));
  thread.status[0] = (char)toupper((uint8_t)thread.status[0]);
  for (int i = 0; i < AC_MAX_SUGGESTIONS; i++) {
    AC_COPY(thread.suggestions[i], ac_string(cJSON_GetArrayItem(ac_array(reply.json, "suggestions"), i), "actionId"));
  }
  return true;
}
