// A new image is on trial until it reaches the gateway. The gateway is told how each update goes.
#pragma once

#include <stdbool.h>

// Works out, at start-up, what became of the last update.
void ac_judge_boot(void);
// The gateway has answered as ours.
void ac_pass_trial(void);

// Sent once. If it is lost, the next says more.
void ac_report_progress(const char *state, const char *version, int percent);
// Sent until the gateway has it. The state and the detail must outlive the call.
void ac_report_result(const char *state, const char *version, const char *detail);
bool ac_result_unreported(void);

// Its tasks.
bool ac_give_up_trial(void);
bool ac_send_update_report(void);
