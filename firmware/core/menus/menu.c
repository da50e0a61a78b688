#include "menus/menu.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/text.h"
#include "menus/pickers.h"
#include "ui/ui.h"
#include "update/update.h"

void ac_menu_screen(AcView *view) {
  view->title = "Menu";
  view->list = true;
  view->back = ac_shell.home;
  ac_add_row(view, (AcRow){.label = "Threads", .act = ac_open_picker, .argument = AC_PICK_THREAD});
  ac_add_row(view, (AcRow){.label = "Projects", .act = ac_open_picker, .argument = AC_PICK_PROJECT});
  ac_add_row(view, (AcRow){.label = "Machines", .act = ac_open_picker, .argument = AC_PICK_ENVIRONMENT});
  ac_add_row(view, (AcRow){.label = "Gateways", .act = ac_open_picker, .argument = AC_PICK_GATEWAY});
  ac_add_row(view, (AcRow){.label = "This controller", .opens = ac_about_screen});
}

static void restart(int forget_wifi) {
  if (!forget_wifi || ac_forget_wifi()) {
    ac_port_restart();
  }
}

void ac_add_wifi_row(AcView *view) {
  if (ac_setup.wifi) {
    ac_add_row(view, (AcRow){.label = "Hold: new Wi-Fi", .act = restart, .argument = 1, .hold = true});
  }
}

void ac_about_screen(AcView *view) {
  view->title = ac_device.label;
  view->body = ac_device.origin;
  view->back = ac_menu_screen;
  if (!ac_note_update(view)) {
    AC_FORMAT(view->note, "Version %s", ac_setup.version);
  }
  ac_add_update_row(view);
  ac_add_row(view, (AcRow){.label = "Restart", .act = restart});
  ac_add_wifi_row(view);
}
