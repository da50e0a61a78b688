// The event socket. An event only brings a read forward, so a lost one delays and breaks nothing.
#pragma once

#include "agentctl/port.h"

void ac_socket_event(const AcEvent *event);
void ac_close_socket(void);
bool ac_socket_live(void);
// Asks the gateway for a sign of life.
void ac_ping_socket(void);
// Gives up the socket if none has come.
void ac_check_socket(void);
// Reads again all that may have changed unheard.
void ac_catch_up(void);

// Its task.
bool ac_open_socket(void);
