#include "menus/config.h"

#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "menus/configmenu.h"
#include "thread/thread.h"

void ac_take_config(const cJSON *config) {
  const char *environment = ac_string(config, "environmentId");
  const char *thread = ac_string(config, "threadId");
  ac_take_menu(config);
  if (!ac_same(environment, ac_device.environment_id) || !ac_same(thread, ac_device.thread_id)) {
    AC_COPY(ac_device.environment_id, environment);
    AC_COPY(ac_device.thread_id, thread);
    ac_forget_thread();
    ac_want(AC_TASK_THREAD, 0);
    ac_want(AC_TASK_CONTROLS, 0);
  }
}
