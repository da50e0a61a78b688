#include "update/trial.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "update/update.h"

enum { TRIAL_MS = 5 * 60 * 1000 };

static bool on_trial;

static struct {
  const char *state, *detail;
  char version[AC_VERSION_SIZE];
} result;

static AcReply report(const char *state, const char *version, int percent, const char *detail) {
  cJSON *body = ac_json_new();
  cJSON_AddStringToObject(body, "state", state);
  cJSON_AddStringToObject(body, "version", ac_setup.version);
  cJSON_AddStringToObject(body, "targetVersion", version);
  cJSON_AddNumberToObject(body, "progress", percent);
  if (detail) {
    cJSON_AddStringToObject(body, "detail", detail);
  }
  return ac_post("/v1/device/firmware/status", body);
}

void ac_report_progress(const char *state, const char *version, int percent) { report(state, version, percent, NULL); }

void ac_report_result(const char *state, const char *version, const char *detail) {
  result.state = state;
  result.detail = detail;
  AC_COPY(result.version, version);
  ac_want(AC_TASK_UPDATE_REPORT, 0);
}

bool ac_result_unreported(void) { return result.state != NULL; }

bool ac_send_update_report(void) {
  AcReply reply = report(result.state, result.version, result.detail ? 0 : 100, result.detail);
  if (!(ac_ok(reply) && ac_flag(reply.json, "accepted")) && !ac_refused(reply)) {
    return false;
  }
  result.state = NULL;
  ac_port_save(AC_KEY_DOWNLOAD, NULL);
  ac_port_save(AC_KEY_TRIAL, NULL);
  return true;
}

static const char *without_v(const char *version) { return version + (*version == 'v' || *version == 'V'); }

// The image before has left its board's id. The seed's model would not do, since an owner may name their own.
static bool for_another_board(void) {
  char board[AC_ID_SIZE];
  return ac_port_load(AC_KEY_TRIAL_BOARD, board, sizeof board) && !ac_same(board, ac_setup.board->id);
}

void ac_judge_boot(void) {
  char tried[AC_VERSION_SIZE];
  bool updated = ac_port_load(AC_KEY_TRIAL, tried, sizeof tried);
  bool running_it = updated && ac_same(without_v(tried), without_v(ac_setup.version));
  AcBoot boot = ac_port_boot();
  on_trial = boot == AC_BOOT_ON_TRIAL;
  if (on_trial) {
    // An image that calls itself by another version would be offered for ever, and another board's has a dead screen.
    if (updated && (!running_it || for_another_board())) {
      ac_port_restart();
    }
    ac_want(AC_TASK_TRIAL, TRIAL_MS);
  }
  if (running_it) {
    ac_report_result("verified", tried, NULL);
  } else if (updated && boot == AC_BOOT_ROLLED_BACK) {
    ac_report_result("rolled_back", tried,
                     "The new image did not start, was another version or board's, or did not reach the gateway.");
  }
}

void ac_pass_trial(void) {
  if (on_trial) {
    on_trial = false;
    ac_cancel(AC_TASK_TRIAL);
    // Otherwise we would report a success that the next start undoes.
    if (!ac_port_confirm_boot()) {
      ac_port_restart();
    }
  }
}

bool ac_give_up_trial(void) {
  ac_port_restart();
  return true;
}
