#include "menus/configmenu.h"

#include "base/device.h"
#include "base/text.h"
#include "gateway/call.h"
#include "menus/pickers.h"
#include "thread/commands.h"
#include "ui/dialog.h"

static const struct {
  const char *word, *label, *type, *field;
  // Where the config has the field's value. Without one, the value is the word.
  const char *setting;
} words[] = {
    {"prompt", "Carry on", "agent_prompt", "text", "config.defaultPrompt"},
    {"shell", "Run the command", "shell_input", "command", "config.shellCommand"},
    {"stop", "Stop the agent", "session_control", "action", NULL},
};

static struct { bool has[AC_COUNT(words)], has_macros; } menu;

void ac_take_menu(const cJSON *config) {
  for (size_t i = 0; i < AC_COUNT(words); i++) {
    menu.has[i] = ac_lists(config, "menu", words[i].word);
  }
  menu.has_macros = ac_lists(config, "menu", "macro");
}

static void send(int i) {
  ac_send_intent(words[i].label, words[i].type, words[i].field, words[i].setting ? ac_dialog_text() : words[i].word);
}

// The text is read when it is asked for, and what is shown is what is sent.
static void offer(int i) {
  AcRow yes = {.label = "Send", .act = send, .argument = i};
  if (!words[i].setting) {
    ac_confirm(words[i].label, "End its turn, and cancel the prompts that wait?", AC_BODY_PROSE, yes);
    return;
  }
  AcReply reply = ac_get("/v1/device/config");
  const char *text = ac_string(reply.json, words[i].setting);
  if (!*text) {
    ac_notice("Not sent", ac_reason(reply));
  } else if (ac_flag(reply.json, "truncated")) {
    ac_notice("Not sent", "Its text is too long for a controller.");
  } else {
    ac_confirm(words[i].label, text, ac_same(words[i].word, "shell") ? AC_BODY_VERBATIM : AC_BODY_PROSE, yes);
  }
}

void ac_add_menu_rows(AcView *view) {
  for (size_t i = 0; i < AC_COUNT(words); i++) {
    if (menu.has[i] && ac_device.thread_id[0]) {
      ac_add_row(view, (AcRow){.label = words[i].label, .act = offer, .argument = (int)i});
    }
  }
  if (menu.has_macros) {
    ac_add_row(view, (AcRow){.label = "Macros", .act = ac_open_picker, .argument = AC_PICK_MACRO});
  }
}
