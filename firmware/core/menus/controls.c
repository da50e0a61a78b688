#include "menus/controls.h"

#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "menus/configmenu.h"
#include "menus/menu.h"
#include "thread/commands.h"
#include "thread/thread.h"
#include "ui/dialog.h"
#include "ui/ui.h"
#include "voice/voice.h"

typedef enum { UNKNOWN, STATUS, RESET, RUN, RECORD } Kind;

typedef struct {
  Kind kind;
  bool enabled, confirm, on_thread;
  char action_id[AC_ID_SIZE], label[AC_LABEL_SIZE], reason[96];
} Control;

static struct {
  // 0 while the owner has saved no layout.
  int revision, acknowledged, count;
  Control controls[AC_MAX_CONTROLS];
} layout;

// The control that is being confirmed. The layout may change meanwhile.
static Control chosen;

static void run_chosen(int unused) {
  (void)unused;
  ac_run_action(chosen.label, chosen.action_id, "");
}

static void choose(int index) {
  chosen = layout.controls[index];
  char question[2 * AC_LABEL_SIZE];
  if (!chosen.enabled || chosen.kind == UNKNOWN) {
    ac_notice(chosen.label, chosen.reason[0] ? chosen.reason : "This controller cannot run it.");
  } else if (chosen.kind == RESET) {
    ac_show(ac_about_screen);
  } else if (chosen.kind == STATUS) {
    ac_want(AC_TASK_THREAD, 0);
    ac_show(ac_shell.home);
  } else if (chosen.confirm) {
    AC_FORMAT(question, chosen.on_thread ? "Run this in \"%s\"?" : "Run this?%.0s", ac_thread()->title);
    ac_confirm(chosen.label, question, AC_BODY_PROSE, (AcRow){.label = "Run", .act = run_chosen});
  } else {
    run_chosen(0);
  }
}

static void record_for(int index) { ac_record_for(layout.controls[index].action_id); }

static AcRow row_of(int index) {
  const Control *control = &layout.controls[index];
  AcRow row = {.label = control->label, .act = choose, .argument = index};
  if (!control->enabled || control->kind == UNKNOWN) {
    row.detail = "off";
  } else if (control->kind == RECORD) {
    row.detail = "hold";
    row.act = record_for;
    row.release = ac_stop_recording;
  }
  return row;
}

void ac_add_suggestion(AcView *view, const char *action_id) {
  for (int i = 0; *action_id && i < layout.count; i++) {
    if (ac_same(layout.controls[i].action_id, action_id)) {
      ac_add_row(view, row_of(i));
      return;
    }
  }
}

void ac_actions_screen(AcView *view) {
  view->title = "Actions";
  view->list = true;
  view->back = ac_shell.home;
  for (int i = 0; i < layout.count; i++) {
    ac_add_row(view, row_of(i));
  }
  if (!layout.revision) {
    ac_add_menu_rows(view);
  }
  if (!view->row_count) {
    view->body = "Add some to this controller's layout, in the console.";
  }
}

static Kind kind_of(const char *name) {
  static const struct {
    const char *name;
    Kind kind;
  } kinds[] = {{"status", STATUS}, {"reset", RESET}, {"stop", RUN}, {"remote_action", RUN}, {"capture_audio", RECORD}};
  for (size_t i = 0; i < AC_COUNT(kinds); i++) {
    if (ac_same(name, kinds[i].name) && (kinds[i].kind != RECORD || ac_setup.board->microphone)) {
      return kinds[i].kind;
    }
  }
  return UNKNOWN;
}

static void take_control(const cJSON *row, Control *control) {
  control->kind = AC_COPY(control->action_id, ac_string(row, "actionId")) ? kind_of(ac_string(row, "kind")) : UNKNOWN;
  control->enabled = ac_flag(row, "enabled");
  control->confirm = ac_flag(row, "requiresConfirmation");
  control->on_thread = ac_flag(row, "requiresThread");
  AC_COPY(control->label, ac_string(row, "label"));
  AC_COPY(control->reason, ac_string(row, "reason"));
}

static bool acknowledge(void) {
  cJSON *body = ac_json_new();
  cJSON_AddNumberToObject(body, "revision", layout.revision);
  cJSON_AddNumberToObject(body, "appliedCount", layout.count);
  AcReply reply = ac_post("/v1/device/controls/ack", body);
  if (ac_ok(reply) || ac_refused(reply)) {
    layout.acknowledged = layout.revision;
  }
  return layout.acknowledged == layout.revision;
}

bool ac_read_controls(void) {
  AcReply reply = ac_get("/v1/device/controls");
  const cJSON *rows = ac_ok(reply) ? ac_array(reply.json, "controls") : NULL;
  if (!rows) {
    return ac_refused(reply);
  }
  layout.revision = ac_number(reply.json, "revision");
  layout.count = ac_min(cJSON_GetArraySize(rows), AC_MAX_CONTROLS);
  for (int i = 0; i < layout.count; i++) {
    take_control(cJSON_GetArrayItem(rows, i), &layout.controls[i]);
  }
  return layout.acknowledged == layout.revision || acknowledge();
}
