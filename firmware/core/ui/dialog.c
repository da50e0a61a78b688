#include "ui/dialog.h"

#include "base/device.h"
#include "base/text.h"
#include "ui/ui.h"

static struct {
  uint64_t count;
  char title[AC_LABEL_SIZE], text[1024];
  bool cut, shelved;
  AcBodyStyle style;
  AcRow yes;
} dialog;

static void dialog_screen(AcView *view) {
  view->subject = dialog.count;
  view->title = dialog.title;
  view->body = dialog.text;
  view->style = dialog.style;
  view->guarded = true;
  view->back = ac_shell.home;
  view->back_label = dialog.yes.label ? "Cancel" : "Close";
  if (dialog.yes.label && dialog.cut) {
    AC_COPY(view->note, "Too long: use the console");
    view->tone = AC_WARNING;
  } else if (dialog.yes.label) {
    ac_add_row(view, dialog.yes);
  }
}

void ac_confirm(const char *title, const char *text, AcBodyStyle style, AcRow yes) {
  dialog.count++;
  AC_COPY(dialog.title, title);
  dialog.cut = !AC_COPY(dialog.text, text);
  dialog.style = style;
  dialog.yes = yes;
  dialog.shelved = false;
  ac_cover(dialog_screen);
}

void ac_notice(const char *title, const char *text) { ac_confirm(title, text, AC_BODY_PROSE, (AcRow){0}); }

const char *ac_dialog_text(void) { return dialog.text; }

bool ac_dialog_open(void) { return ac_showing() == dialog_screen; }

void ac_shelve_dialog(void) { dialog.shelved = dialog.shelved || ac_dialog_open(); }

void ac_unshelve_dialog(bool more_cards) {
  if (!dialog.shelved) {
    return;
  }
  if (ac_showing() != ac_shell.home) {
    // Another screen may change what a yes would act on.
    dialog.shelved = !dialog.yes.label;
  } else if (!more_cards) {
    dialog.shelved = false;
    ac_show(dialog_screen);
  }
}
