// The claim code of a controller that nobody owns.
#pragma once

#include "base/json.h"
#include "display/view.h"

// Takes the record of an unclaimed device from a heartbeat's reply.
void ac_await_claim(const cJSON *device);
bool ac_forget_claim_code(void);
void ac_claim_screen(AcView *view);

// Its task.
bool ac_read_claim_code(void);
