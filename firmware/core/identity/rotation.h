// Replaces the device's secret. The new one is stored before the gateway hears of it, and neither
// is let go until the gateway has shown that the other works, so that no power cut locks it out.
#pragma once

#include "base/json.h"

// Goes on with a rotation that a restart cut short.
void ac_resume_rotation(void);
// Starts one, if the heartbeat's credentialRotation asks for it. It ends the reply's document.
void ac_notice_rotation(const cJSON *asked);
bool ac_rotating(void);

// Its task.
bool ac_rotate(void);
