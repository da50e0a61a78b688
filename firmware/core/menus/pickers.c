#include "menus/pickers.h"

#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "menus/config.h"
#include "menus/menu.h"
#include "thread/journal.h"
#include "ui/dialog.h"
#include "ui/ui.h"

#include <string.h>

enum { MAX_PICKS = 24 };

static const struct {
  const char *title, *path, *list, *label, *detail;
  // Where a choice of config is posted, and under which name.
  const char *choose_at, *field;
} kinds[] = {
    [AC_PICK_THREAD] = {"Threads", "/v1/device/threads", "threads", "title", "status", "/v1/device/config/thread", "threadId"},
    [AC_PICK_PROJECT] = {"Projects", "/v1/device/projects", "projects", "title", NULL, "/v1/device/config/project", "projectId"},
    [AC_PICK_ENVIRONMENT] = {"Machines", "/v1/device/environments", "environments", "label", "health.connector",
                             "/v1/device/config/environment", "environmentId"},
    [AC_PICK_MACRO] = {"Macros", "/v1/device/macros", "macros", "label", NULL, NULL, NULL},
    [AC_PICK_GATEWAY] = {"Gateways", "/v1/device/gateway", "profiles", "label", "mode", NULL, NULL},
};

typedef struct {
  const char *id, *label, *detail;
  bool selected;
} Pick;

static struct {
  AcPicker kind;
  bool read, more;
  int count, revision;
  Pick picks[MAX_PICKS];
  // The picks' texts, end to end: most ids are short, but any may be long.
  char texts[3072];
  size_t used;
} picker;

static void picker_screen(AcView *view);

void ac_open_picker(int kind) {
  bool needs_machine = kind == AC_PICK_THREAD || kind == AC_PICK_PROJECT;
  picker.kind = needs_machine && !ac_device.environment_id[0] ? AC_PICK_ENVIRONMENT : (AcPicker)kind;
  picker.read = false;
  picker.count = 0;
  ac_show(picker_screen);
  ac_want(AC_TASK_PICKER, 0);
}

// Returns NULL when there is no room.
static const char *keep(const char *text, size_t most) {
  char *kept = picker.texts + picker.used;
  size_t size = strlen(text) < most ? strlen(text) + 1 : most;
  if (size > sizeof picker.texts - picker.used) {
    return NULL;
  }
  picker.used += size;
  ac_format(kept, size, "%s", text);
  return kept;
}

static bool take_pick(const cJSON *row, const char *active_id) {
  const char *detail = kinds[picker.kind].detail ? ac_string(row, kinds[picker.kind].detail) : "";
  Pick pick = {
      .id = keep(ac_string(row, "id"), AC_T3_ID_SIZE),
      .label = keep(ac_string(row, kinds[picker.kind].label), AC_LABEL_SIZE),
      .detail = ac_number(row, "waiting")
                    ? "waits"
                    : keep(ac_same(detail, "completed") || ac_same(detail, "not_applicable") ? "" : detail, 16),
      .selected = ac_flag(row, "selected") || (*active_id && ac_same(active_id, ac_string(row, "id"))),
  };
  if (picker.count == MAX_PICKS || !pick.id || !pick.label || !pick.detail) {
    return false;
  }
  picker.picks[picker.count++] = pick;
  return true;
}

bool ac_read_picker(void) {
  if (ac_showing() != picker_screen) {
    return true;
  }
  AcReply reply = ac_get(kinds[picker.kind].path);
  const cJSON *rows = ac_ok(reply) ? ac_array(reply.json, kinds[picker.kind].list) : NULL;
  if (!rows) {
    if (ac_refused(reply)) {
      ac_notice(kinds[picker.kind].title, ac_reason(reply));
    }
    return ac_refused(reply);
  }
  picker.read = true;
  picker.count = 0;
  picker.used = 0;
  picker.revision = ac_number(reply.json, "revision");
  picker.more = ac_flag(reply.json, "truncated") || ac_flag(reply.json, "environmentsTruncated");
  const cJSON *row = NULL;
  cJSON_ArrayForEach(row, rows) { picker.more = !take_pick(row, ac_string(reply.json, "activeProfileId")) || picker.more; }
  return true;
}

static void run_macro(int index) {
  char path[AC_PATH_SIZE];
  ac_path(path, sizeof path, "/v1/device/macros/", picker.picks[index].id, "/run");
  ac_write(AC_WRITE_COMMAND, picker.picks[index].label, path, ac_json_new());
}

static void switch_gateway(int index) {
  cJSON *body = ac_json_new();
  cJSON_AddNumberToObject(body, "revision", picker.revision);
  cJSON_AddStringToObject(body, "profileId", picker.picks[index].id);
  cJSON_AddStringToObject(body, "status", "requested");
  AcReply reply = ac_post("/v1/device/gateway/switch", body);
  if (ac_ok(reply)) {
    ac_want(AC_TASK_GATEWAY, 0);
    ac_show(ac_about_screen);
  } else {
    ac_notice("Not switched", ac_reason(reply));
  }
}

// Choosing the same twice is choosing it once, so this needs no journal.
static void configure(int index) {
  cJSON *body = ac_json_new();
  cJSON_AddStringToObject(body, kinds[picker.kind].field, picker.picks[index].id);
  AcReply reply = ac_post(kinds[picker.kind].choose_at, body);
  if (!ac_ok(reply) || !ac_object(reply.json, "config")) {
    ac_notice("Not confirmed", ac_reason(reply));
    return;
  }
  ac_take_config(ac_object(reply.json, "config"));
  if (picker.kind == AC_PICK_THREAD) {
    ac_show(ac_shell.home);
  } else {
    ac_open_picker(AC_PICK_THREAD);
  }
}

static void choose(int index) {
  const char *label = picker.picks[index].label;
  if (picker.kind == AC_PICK_MACRO) {
    ac_confirm(label, "Run this macro?", AC_BODY_PROSE, (AcRow){.label = "Run", .act = run_macro, .argument = index});
  } else if (picker.kind == AC_PICK_GATEWAY) {
    ac_confirm(label, "Switch to this gateway?", AC_BODY_PROSE,
               (AcRow){.label = "Switch", .act = switch_gateway, .argument = index});
  } else {
    configure(index);
  }
}

static void picker_screen(AcView *view) {
  view->subject = picker.read;
  view->title = kinds[picker.kind].title;
  view->list = true;
  view->back = ac_shell.home;
  if (!picker.count) {
    view->body = picker.read ? "There are none yet." : "Loading…";
  }
  for (int i = 0; i < picker.count; i++) {
    const Pick *pick = &picker.picks[i];
    ac_add_row(view,
               (AcRow){.label = pick->label, .detail = pick->detail, .act = choose, .argument = i, .marked = pick->selected});
  }
  if (picker.read && picker.more) {
    ac_add_row(view, (AcRow){.label = "More in the console"});
  }
}
