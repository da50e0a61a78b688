// Moves to the gateway address that the owner has chosen, once it has answered as this device's gateway.
#pragma once

#include "base/json.h"

// Takes the device's record from a heartbeat's reply.
void ac_notice_gateway_choice(const cJSON *device);
// Whether the address is another than the seed's.
bool ac_switched(void);
void ac_use_first_gateway(void);

// Its task.
bool ac_follow_gateway(void);
