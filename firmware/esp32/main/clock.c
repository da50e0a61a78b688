#include "platform.h"

#include <esp_event.h>
#include <esp_netif_sntp.h>
#include <esp_timer.h>
#include <time.h>

// A clock that has never been set counts from 1970. One that has been set outlasts a restart.
enum { START_OF_2025 = 1735689600, PATIENCE_MS = 10000 };

uint64_t ac_port_now(void) { return (uint64_t)esp_timer_get_time() / 1000; }

int64_t ac_port_wall_seconds(void) {
  time_t now = time(NULL);
  return now < START_OF_2025 ? 0 : now;
}

// SNTP backs off while there is no network, and HTTPS would wait for it.
static void ask_again(void *unused, esp_event_base_t base, int32_t id, void *data) {
  (void)unused;
  (void)base;
  (void)id;
  (void)data;
  esp_netif_sntp_start();
}

void fw_set_clock(void) {
  esp_sntp_config_t config = ESP_NETIF_SNTP_DEFAULT_CONFIG(CONFIG_AC_TIME_SERVER);
  ESP_ERROR_CHECK(esp_netif_sntp_init(&config));
  ESP_ERROR_CHECK(esp_event_handler_register(IP_EVENT, IP_EVENT_STA_GOT_IP, ask_again, NULL));
  if (!ac_port_wall_seconds()) {
    // It goes on trying, and a gateway on plain HTTP needs no time.
    esp_netif_sntp_sync_wait(pdMS_TO_TICKS(PATIENCE_MS));
  }
}
