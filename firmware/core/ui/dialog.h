// A message, or a question with one yes. There is one at a time, and it keeps its own copy of the text.
#pragma once

#include "display/view.h"

void ac_notice(const char *title, const char *text);
// If the text cannot be shown whole, yes is not offered.
void ac_confirm(const char *title, const char *text, AcBodyStyle style, AcRow yes);
const char *ac_dialog_text(void);
bool ac_dialog_open(void);
// One that a card covers may be the only word of a send that failed, so it comes back after the cards.
void ac_shelve_dialog(void);
// Call it while no card is in sight, and say whether another may follow.
void ac_unshelve_dialog(bool more_cards);
