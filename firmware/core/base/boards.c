#include "agentctl/controller.h"

#include <string.h>

const AcBoard ac_boards[AC_BOARD_COUNT] = {
    {.id = "e213-esp32-s3r8", .width = 250, .height = 122, .margin_x = 1, .scale = 1, .row_height = 20, .input = AC_INPUT_KEYS},
    {.id = "ips28-esp32-s3r8",
     .width = 240,
     .height = 320,
     .margin_x = 4,
     .margin_y = 2,
     .scale = 1,
     .row_height = 42,
     .colour = true,
     .microphone = true,
     .input = AC_INPUT_TOUCH},
    {.id = "amoled175-esp32-s3r8",
     .width = 466,
     .height = 466,
     .margin_x = 73,
     .margin_y = 64,
     .scale = 2,
     .row_height = 56,
     .colour = true,
     .microphone = true,
     .input = AC_INPUT_TOUCH},
    {.id = "vision-master-t190",
     .width = 320,
     .height = 170,
     .margin_x = 4,
     .margin_y = 1,
     .scale = 1,
     .row_height = 24,
     .colour = true,
     .input = AC_INPUT_ONE_KEY},
};

const AcBoard *ac_board(const char *id) {
  for (size_t i = 0; i < AC_BOARD_COUNT; i++) {
    if (strcmp(ac_boards[i].id, id) == 0) {
      return &ac_boards[i];
    }
  }
  return NULL;
}

uint32_t ac_rgb(const AcBoard *board, uint8_t colour) {
  static const uint32_t palette[AC_COLOUR_COUNT] = {
      [AC_PAPER] = 0x000000, [AC_INK] = 0xECEEF2,     [AC_FAINT] = 0x9098A6,  [AC_PANEL] = 0x262B35, [AC_ACCENT] = 0x8FB0FF,
      [AC_GOOD] = 0x5FD394,  [AC_WARNING] = 0xF5C451, [AC_DANGER] = 0xFF7B72, [AC_WHITE] = 0xFFFFFF,
  };
  if (!board->colour) {
    return colour == AC_INK ? 0x000000 : 0xFFFFFF;
  }
  return palette[colour % AC_COLOUR_COUNT];
}
