#include "thread/journal.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "thread/outcome.h"
#include "ui/dialog.h"
#include "ui/ui.h"

// Nobody expects an older press to act. It also keeps us far from the 24 hours after which the gateway forgets an id.
enum { SEND_WITHIN_SECONDS = 300 };

static struct {
  bool under_way, tried;
  // By the start-up clock. 0 for a write from before the restart.
  uint64_t deadline;
  char label[AC_LABEL_SIZE];
  AcUpload upload;
} journal;

const char *ac_journal_label(void) { return journal.under_way ? journal.label : NULL; }

bool ac_journal_untried(void) { return journal.under_way && !journal.tried; }

bool ac_refuse_if_busy(void) {
  if (journal.under_way) {
    ac_notice("Not sent", "The last one is still on its way. Try again in a moment.");
    ac_want(AC_TASK_JOURNAL, 0);
  }
  return journal.under_way;
}

void ac_write(AcWrite kind, const char *label, const char *path, cJSON *body) {
  if (ac_refuse_if_busy()) {
    return;
  }
  char id[4 + 32 + 1] = "dev:";
  ac_random_hex(id + 4, sizeof id - 4);
  cJSON_AddStringToObject(body, "clientRequestId", id);
  AC_COPY(journal.label, label);
  cJSON *entry = cJSON_CreateObject();
  cJSON_AddNumberToObject(entry, "kind", kind);
  cJSON_AddNumberToObject(entry, "at", (double)ac_port_wall_seconds());
  cJSON_AddStringToObject(entry, "label", journal.label);
  cJSON_AddStringToObject(entry, "path", path);
  cJSON_AddItemToObject(entry, "body", body);
  if (!ac_json_print(entry, ac_body, sizeof ac_body)) {
    ac_notice("Not sent", "It is too long for this controller. Use the console.");
  } else if (!ac_port_save(AC_KEY_JOURNAL, ac_body)) {
    ac_notice("Not sent", "This controller cannot write to its storage.");
  } else {
    journal.under_way = true;
    journal.tried = false;
    journal.deadline = ac_port_now() + (uint64_t)SEND_WITHIN_SECONDS * 1000;
    ac_show(ac_shell.home);
    ac_want(AC_TASK_JOURNAL, 0);
  }
}

static cJSON *load(void) { return ac_port_load(AC_KEY_JOURNAL, ac_body, sizeof ac_body) ? ac_json_parse(ac_body) : NULL; }

void ac_start_journal(AcUpload upload) {
  const cJSON *entry = load();
  journal.upload = upload;
  journal.under_way = entry != NULL;
  AC_COPY(journal.label, ac_string(entry, "label"));
}

static bool recent(const cJSON *entry) {
  if (journal.deadline) {
    return ac_port_now() < journal.deadline;
  }
  double at = cJSON_GetNumberValue(cJSON_GetObjectItem(entry, "at"));
  double age = (double)ac_port_wall_seconds() - at;
  return at > 0 && age >= 0 && age < SEND_WITHIN_SECONDS;
}

static bool close_journal(void) {
  journal.under_way = !ac_port_save(AC_KEY_JOURNAL, NULL);
  ac_want(AC_TASK_BLOCKERS, 0);
  return !journal.under_way;
}

bool ac_send_journal(void) {
  if (!journal.under_way) {
    return true;
  }
  journal.tried = true;
  cJSON *entry = load();
  char path[AC_PATH_SIZE];
  if (!recent(entry) || !AC_COPY(path, ac_string(entry, "path"))) {
    AC_FORMAT(path, "\"%s\" may or may not have arrived. Look at the thread before you repeat it.", journal.label);
    ac_notice("Not confirmed", path);
    return close_journal();
  }
  int kind = ac_number(entry, "kind");
  AcReply reply = ac_post(path, cJSON_GetObjectItem(entry, "body"));
  bool taken = false;
  if (ac_ok(reply)) {
    taken = kind == AC_WRITE_RECORDING ? journal.upload(&reply)
                                       : ac_follow_outcome(journal.label, kind == AC_WRITE_ANSWER, reply.json);
  }
  // A 401 may be the middle of a rotation, and says nothing of an earlier attempt.
  if (!taken && (!ac_refused(reply) || reply.status == 401)) {
    return false;
  }
  if (!taken) {
    ac_notice("Refused", ac_reason(reply));
  }
  return close_journal();
}
