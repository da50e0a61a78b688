// Every request that acts on an agent is stored, with its clientRequestId, before it is sent, and is
// sent unchanged until the gateway has answered. So it runs once, whenever the power goes.
#pragma once

#include "gateway/call.h"

typedef enum { AC_WRITE_COMMAND, AC_WRITE_ANSWER, AC_WRITE_RECORDING } AcWrite;

// Does what remains of an AC_WRITE_RECORDING once the gateway has opened its upload. On false, *reply is what stopped it.
typedef bool (*AcUpload)(AcReply *reply);

// Goes on with a write that a restart cut short.
void ac_start_journal(AcUpload upload);
// Takes the present document as its body. The label says to the owner what it is. One is under way at a time.
void ac_write(AcWrite kind, const char *label, const char *path, cJSON *body);
// The label of the one that is under way, or NULL.
const char *ac_journal_label(void);
// Whether one is under way and has yet to be tried. One that has been may be stuck for minutes.
bool ac_journal_untried(void);
// Says so, if one is under way.
bool ac_refuse_if_busy(void);

// Its task.
bool ac_send_journal(void);
