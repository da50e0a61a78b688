#include "display/view.h"

void ac_add_row(AcView *view, AcRow row) {
  if (view->row_count < AC_MAX_ROWS) {
    view->rows[view->row_count++] = row;
  }
}
