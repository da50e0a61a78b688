// A controller on an ESP32-S3: the core, on the main task.
#include "board.h"
#include "events.h"
#include "platform.h"
#include "radio.h"

#include <esp_app_desc.h>
#include <esp_system.h>
#include <esp_task_wdt.h>
#include <sodium.h>
#include <stdlib.h>

// One step of the core may wait a minute, and then make several slow requests.
enum { ID_SIZE = 65, HUNG_MS = 300000 };

// Only a restart lets the boot loader go back from an update that hangs.
static void start_watchdog(void) {
  ESP_ERROR_CHECK(esp_task_wdt_reconfigure(&(esp_task_wdt_config_t){.timeout_ms = HUNG_MS, .trigger_panic = true}));
  ESP_ERROR_CHECK(esp_task_wdt_add(NULL));
}

static void read_vitals(AcVitals *vitals) {
  fw_read_radio_vitals(vitals);
  // PSRAM would hide a shortage of the memory that runs out first.
  vitals->has_free_heap = true;
  vitals->free_heap = (int)esp_get_free_internal_heap_size();
}

// A model of the owner's own naming has its own releases. A seed for another of our boards must not bring that board's.
static const char *model(void) {
  static char seeded[ID_SIZE];
  return ac_port_load("hw_model", seeded, sizeof seeded) && !ac_board(seeded) ? seeded : fw_board_id;
}

static bool has_identity(void) {
  char id[ID_SIZE];
  return ac_port_load("dev_id", id, sizeof id);
}

void app_main(void) {
  start_watchdog();
  fw_open_storage();
  fw_start_events();
  fw_start_board();
  // Random numbers are random only while the radio is on.
  fw_start_radio();
  ESP_ERROR_CHECK(sodium_init() < 0 ? ESP_FAIL : ESP_OK);

  const AcBoard *board = ac_board(fw_board_id);
  uint8_t *pixels = malloc((size_t)board->width * (size_t)board->height);
  ESP_ERROR_CHECK(pixels ? ESP_OK : ESP_ERR_NO_MEM);
  ac_start(&(AcSetup){.board = board,
                      .model = model(),
                      .version = esp_app_get_description()->version,
                      .pixels = pixels,
                      .wifi = true,
                      .read_vitals = read_vitals});
  // Flashing a seed would erase a network that had been set up before it.
  if (has_identity()) {
    fw_get_online();
    fw_set_clock();
  }
  for (;;) {
    esp_task_wdt_reset();
    ac_step();
  }
}
