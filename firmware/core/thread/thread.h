// The chosen thread: how it stands, and its latest reply.
#pragma once

#include "base/device.h"

enum { AC_MAX_SUGGESTIONS = 2 };

typedef struct {
  bool read, stale, active;
  // Of the reply's id, and of the one that a newer is expected to follow.
  uint64_t message, outdated;
  char title[AC_LABEL_SIZE], status[16], reply[2048];
  char suggestions[AC_MAX_SUGGESTIONS][AC_ID_SIZE];
} AcThread;

// Its title is "" while it is not known.
const AcThread *ac_thread(void);
void ac_forget_thread(void);
// While a reply is expected, the one before is kept off the home screen, where it would pass for it.
void ac_expect_reply(bool expected);

// Its task.
bool ac_read_thread(void);
