#include "thread/outcome.h"

#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "gateway/feed.h"
#include "thread/thread.h"
#include "ui/dialog.h"

// After the polls, only events and the idle round bring news.
enum { POLL_MS = 3000, MOST_POLLS = 40 };

static struct {
  int polls;
  // Empty when nothing is followed.
  char id[AC_ID_SIZE];
  char label[AC_LABEL_SIZE];
  const char *word;
} outcome;

bool ac_awaiting_outcome(void) { return outcome.id[0]; }

static void take(const char *status, const char *reason, bool ended) {
  static const struct {
    const char *status, *word;
    bool bad;
  } words[] = {
      {"approval_required", "Held", false}, {"queued", "Queued", false},      {"dispatched", "Sent", false},
      {"failed", "Failed", true},           {"cancelled", "Cancelled", true}, {"blocked", "Refused", true},
      {"unknown", "Outcome unknown", true},
  };
  const char *was = outcome.word;
  outcome.word = NULL;
  for (size_t i = 0; i < AC_COUNT(words); i++) {
    if (!ac_same(status, words[i].status)) {
      continue;
    }
    if (words[i].bad) {
      ac_notice(words[i].word, *reason ? reason : outcome.label);
    } else if (!ended) {
      outcome.word = words[i].word;
    }
  }
  if (outcome.word != was || !outcome.word) {
    ac_want(AC_TASK_THREAD, 0);
  }
  if (!outcome.word) {
    outcome.id[0] = '\0';
    ac_expect_reply(false);
  } else if ((ac_same(status, "queued") || !ac_socket_live()) && outcome.polls++ < MOST_POLLS) {
    ac_want(AC_TASK_OUTCOME, POLL_MS);
  }
}

void ac_follow_command(const char *label, const char *command_id) {
  AC_COPY(outcome.id, command_id);
  AC_COPY(outcome.label, label);
  outcome.word = NULL;
  outcome.polls = 0;
  ac_want(AC_TASK_OUTCOME, 0);
}

bool ac_follow_outcome(const char *label, bool answer, const cJSON *reply) {
  const char *run = ac_string(reply, "macro.runId");
  const char *id = *run ? run : ac_string(reply, "command.id");
  if (!*id) {
    return false;
  }
  ac_follow_command(label, id);
  ac_expect_reply(!answer);
  take(ac_string(reply, *run ? "macro.status" : "command.status"), ac_string(reply, "command.result.reason"), false);
  return true;
}

bool ac_read_outcome(void) {
  char path[32 + 3 * AC_ID_SIZE];
  if (!ac_awaiting_outcome()) {
    return true;
  }
  ac_path(path, sizeof path, "/v1/device/outcomes/", outcome.id, "");
  AcReply reply = ac_get(path);
  const char *status = ac_string(reply.json, "outcome.status");
  // A hold that another sent is not ours to follow.
  if (*status || ac_refused(reply)) {
    take(status, ac_string(reply.json, "outcome.reason"), ac_flag(reply.json, "outcome.ended"));
  }
  return *status || ac_refused(reply);
}

bool ac_note_outcome(AcView *view) {
  if (outcome.word) {
    AC_FORMAT(view->note, "%s: %s", outcome.word, outcome.label);
    view->tone = AC_ACCENT;
  }
  return outcome.word != NULL;
}
