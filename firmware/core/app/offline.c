#include "app/offline.h"

#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "identity/claim.h"
#include "identity/switching.h"
#include "menus/menu.h"
#include "thread/journal.h"

static void unseeded_screen(AcView *view) {
  view->title = "No identity";
  view->body = "Flash the seed that \"agentctl firmware provision\" writes.";
}

static void connecting_screen(AcView *view) {
  view->title = "Connecting";
  view->body = ac_device.origin;
}

static void try_again(int unused) {
  (void)unused;
  ac_device.link = AC_CONNECTING;
  ac_want(AC_TASK_HEARTBEAT, 0);
}

static void go_back_to_first(int unused) {
  ac_use_first_gateway();
  try_again(unused);
}

static void unreachable_screen(AcView *view) {
  view->title = "No gateway";
  AC_COPY(view->note, ac_journal_label() ? "One send is not confirmed" : "Agents may be waiting");
  view->tone = AC_WARNING;
  view->body = ac_device.origin;
  ac_add_row(view, (AcRow){.label = "Try again", .act = try_again});
  if (ac_switched()) {
    ac_add_row(view, (AcRow){.label = "First gateway", .act = go_back_to_first});
  }
  ac_add_wifi_row(view);
}

static void revoked_screen(AcView *view) {
  view->title = "Revoked";
  view->body = "The gateway no longer knows this controller. Provision it again.";
}

AcScreen ac_screen_in_the_way(void) {
  static const AcScreen screens[] = {
      [AC_NO_IDENTITY] = unseeded_screen, [AC_CONNECTING] = connecting_screen, [AC_UNREACHABLE] = unreachable_screen,
      [AC_REVOKED] = revoked_screen,      [AC_UNCLAIMED] = ac_claim_screen,    [AC_CLAIMED] = NULL,
  };
  return screens[ac_device.link];
}
