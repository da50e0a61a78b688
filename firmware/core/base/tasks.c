#include "base/tasks.h"

#include "agentctl/port.h"

enum { FIRST_RETRY_MS = 1000, MOST_DOUBLINGS = 6 };

static const AcTaskKind *kinds;

static struct {
  uint64_t wanted_at, rests_until;
  unsigned failures;
} tasks[AC_TASK_COUNT];

// What the gateway has asked of the task that is running.
static uint32_t pause_ms;

static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }

void ac_start_tasks(const AcTaskKind all[AC_TASK_COUNT]) {
  kinds = all;
  for (AcTask task = 0; task < AC_TASK_COUNT; task++) {
    ac_cancel(task);
  }
}

void ac_want(AcTask task, uint32_t within_ms) {
  uint64_t at = ac_port_now() + within_ms;
  if (at < tasks[task].wanted_at) {
    tasks[task].wanted_at = at;
  }
}

void ac_cancel(AcTask task) {
  tasks[task].wanted_at = UINT64_MAX;
  tasks[task].failures = 0;
}

void ac_pause(uint32_t ms) { pause_ms = ms; }

static uint64_t due(AcTask task) {
  return ac_device.link < kinds[task].link ? UINT64_MAX : later(tasks[task].wanted_at, tasks[task].rests_until);
}

uint64_t ac_tasks_due(void) {
  uint64_t first = UINT64_MAX;
  for (AcTask task = 0; task < AC_TASK_COUNT; task++) {
    first = due(task) < first ? due(task) : first;
  }
  return first;
}

// With jitter, so that a fleet that lost its gateway does not come back in step.
static uint32_t backoff(unsigned failures) {
  uint8_t jitter = 0;
  ac_port_random(&jitter, 1);
  uint32_t wait = (uint32_t)FIRST_RETRY_MS << (failures < MOST_DOUBLINGS ? failures : MOST_DOUBLINGS);
  return wait + wait / 1024 * jitter;
}

void ac_run_task(void) {
  AcTask task = 0;
  while (task < AC_TASK_COUNT && due(task) > ac_port_now()) {
    task++;
  }
  if (task == AC_TASK_COUNT) {
    return;
  }
  tasks[task].wanted_at = UINT64_MAX;
  pause_ms = 0;
  if (kinds[task].run()) {
    tasks[task].failures = 0;
  } else {
    tasks[task].wanted_at = ac_port_now() + backoff(tasks[task].failures++);
  }
  tasks[task].rests_until = ac_port_now() + later(kinds[task].spacing_ms, pause_ms);
}
