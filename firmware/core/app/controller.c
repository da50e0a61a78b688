#include "agentctl/controller.h"

#include "agentctl/port.h"
#include "app/home.h"
#include "app/offline.h"
#include "app/schedule.h"
#include "base/device.h"
#include "base/tasks.h"
#include "blockers/blockers.h"
#include "gateway/feed.h"
#include "identity/rotation.h"
#include "menus/menu.h"
#include "thread/journal.h"
#include "ui/dialog.h"
#include "ui/input.h"
#include "ui/ui.h"
#include "update/trial.h"
#include "voice/voice.h"

// A new card takes the screen from someone at the keys only once they pause, and from a dialog only once they have left it.
enum { PAUSE_MS = 3000, LEFT_MS = 30000, FIRST_IDLE_TICK_MS = 37500, LONGEST_WAIT_MS = 60000 };

void ac_start(const AcSetup *setup) {
  ac_setup = *setup;
  ac_shell = (AcShell){
      .home = ac_home_screen,
      .menu = ac_menu_screen,
      .in_the_way = ac_screen_in_the_way,
      .talk_row = ac_talk_row,
      .waiting = ac_blockers_waiting,
      .before_cover = ac_shelve_blocker,
  };
  ac_json_start();
  ac_start_tasks(ac_schedule);
  ac_load_identity();
  ac_judge_boot();
  ac_resume_rotation();
  ac_start_journal(ac_upload_recording);
  ac_show(ac_home_screen);
  ac_want(AC_TASK_HEARTBEAT, 0);
  ac_want(AC_TASK_IDLE, FIRST_IDLE_TICK_MS);
}

// Shows a card that has not been seen, or returns how long that must wait.
static uint64_t raise_blocker(void) {
  if (!ac_blocker_unseen() || ac_showing_blocker() || ac_journal_untried() || ac_pressing()) {
    return UINT64_MAX;
  }
  uint64_t needed = PAUSE_MS;
  if (ac_showing() == ac_home_screen) {
    needed = 0;
  } else if (ac_dialog_open() || ac_speaking()) {
    needed = LEFT_MS;
  }
  uint64_t quiet = ac_untouched_for();
  if (quiet < needed) {
    return needed - quiet;
  }
  ac_shelve_dialog();
  ac_open_blockers(0);
  return UINT64_MAX;
}

static uint64_t sooner(uint64_t a, uint64_t b) { return a < b ? a : b; }

void ac_step(void) {
  uint64_t patience = sooner(raise_blocker(), LONGEST_WAIT_MS);
  if (!ac_showing_blocker()) {
    ac_unshelve_dialog(ac_blocker_unseen() || ac_journal_untried());
  }
  ac_refresh();
  // A request blocks, so none is begun under a finger.
  uint64_t due = ac_pressing() ? ac_input_due() : ac_tasks_due();
  uint64_t now = ac_port_now();
  AcEvent event = {0};
  if (!ac_port_wait((uint32_t)sooner(due > now ? due - now : 0, patience), &event)) {
    if (ac_pressing()) {
      ac_input_tick();
    } else {
      ac_run_task();
    }
  } else if (event.kind == AC_EVENT_SOCKET_TEXT || event.kind == AC_EVENT_SOCKET_CLOSED) {
    ac_socket_event(&event);
  } else {
    ac_input(&event);
  }
}
