#include "radio.h"

#include <esp_timer.h>
#include <esp_wifi.h>
#include <freertos/FreeRTOS.h>
#include <freertos/event_groups.h>
#include <string.h>

enum { JOIN_MS = 20000, RETRY_US = 2000000 };
enum { WANTED = 1, ONLINE = 2, NOT_FOUND = 4, REFUSED = 8, OTHER_SECURITY = 16 };

static EventGroupHandle_t status;
static esp_timer_handle_t retry;
static esp_netif_t *station;

static void connect_if_wanted(void *unused) {
  (void)unused;
  if (xEventGroupGetBits(status) & WANTED && esp_wifi_connect() != ESP_OK) {
    esp_timer_start_once(retry, RETRY_US);
  }
}

static EventBits_t cause_of(const wifi_event_sta_disconnected_t *loss) {
  switch (loss->reason) {
  case WIFI_REASON_NO_AP_FOUND:
  case WIFI_REASON_NO_AP_FOUND_IN_RSSI_THRESHOLD:
    return NOT_FOUND;
  case WIFI_REASON_NO_AP_FOUND_W_COMPATIBLE_SECURITY:
  case WIFI_REASON_NO_AP_FOUND_IN_AUTHMODE_THRESHOLD:
    return OTHER_SECURITY;
  default:
    return REFUSED;
  }
}

static void on_event(void *unused, esp_event_base_t base, int32_t id, void *data) {
  (void)unused;
  (void)id;
  if (base == IP_EVENT) {
    xEventGroupSetBits(status, ONLINE);
    return;
  }
  xEventGroupClearBits(status, ONLINE);
  xEventGroupSetBits(status, cause_of(data));
  esp_timer_start_once(retry, RETRY_US);
}

void fw_start_radio(void) {
  static StaticEventGroup_t memory;
  status = xEventGroupCreateStatic(&memory);
  ESP_ERROR_CHECK(esp_timer_create(&(esp_timer_create_args_t){.callback = connect_if_wanted, .name = "wifi"}, &retry));
  ESP_ERROR_CHECK(esp_netif_init());
  ESP_ERROR_CHECK(esp_event_loop_create_default());
  station = esp_netif_create_default_wifi_sta();
  esp_netif_create_default_wifi_ap();
  wifi_init_config_t config = WIFI_INIT_CONFIG_DEFAULT();
  ESP_ERROR_CHECK(esp_wifi_init(&config));
  ESP_ERROR_CHECK(esp_event_handler_register(WIFI_EVENT, WIFI_EVENT_STA_DISCONNECTED, on_event, NULL));
  ESP_ERROR_CHECK(esp_event_handler_register(IP_EVENT, IP_EVENT_STA_GOT_IP, on_event, NULL));
  ESP_ERROR_CHECK(esp_wifi_set_storage(WIFI_STORAGE_RAM));
  ESP_ERROR_CHECK(esp_wifi_set_mode(WIFI_MODE_STA));
  ESP_ERROR_CHECK(esp_wifi_start());
}

const char *fw_join(const FwNetwork *network) {
  wifi_config_t config = {.sta = {.scan_method = WIFI_ALL_CHANNEL_SCAN, .sae_pwe_h2e = WPA3_SAE_PWE_BOTH}};
  // With a password, an open network of the same name will not do.
  config.sta.threshold.authmode = network->password[0] ? WIFI_AUTH_WPA2_PSK : WIFI_AUTH_OPEN;
  memcpy(config.sta.ssid, network->name, strlen(network->name));
  memcpy(config.sta.password, network->password, strlen(network->password));
  if (esp_wifi_set_config(WIFI_IF_STA, &config) != ESP_OK) {
    return "Not usable";
  }
  xEventGroupClearBits(status, ONLINE | NOT_FOUND | REFUSED | OTHER_SECURITY);
  xEventGroupSetBits(status, WANTED);
  connect_if_wanted(NULL);
  EventBits_t seen = xEventGroupWaitBits(status, ONLINE, pdFALSE, pdTRUE, pdMS_TO_TICKS(JOIN_MS));
  if (seen & ONLINE) {
    return NULL;
  }
  if (seen & REFUSED) {
    return "Bad password?";
  }
  if (seen & OTHER_SECURITY) {
    return "Wrong security";
  }
  return seen & NOT_FOUND ? "Not found" : "No IP address";
}

void fw_leave(void) {
  xEventGroupClearBits(status, WANTED);
  esp_wifi_disconnect();
}

static bool listed(const FwNearby *nearby, const char *name) {
  for (size_t i = 0; i < nearby->count; i++) {
    if (strcmp(nearby->names[i], name) == 0) {
      return true;
    }
  }
  return false;
}

void fw_scan(FwNearby *nearby) {
  nearby->count = 0;
  if (esp_wifi_scan_start(NULL, true) != ESP_OK) {
    return;
  }
  wifi_ap_record_t found;
  while (nearby->count < FW_MAX_NEARBY && esp_wifi_scan_get_ap_record(&found) == ESP_OK) {
    if (found.ssid[0] && !listed(nearby, (const char *)found.ssid)) {
      memcpy(nearby->names[nearby->count++], found.ssid, FW_NAME_SIZE);
    }
  }
  esp_wifi_clear_ap_list();
}

void fw_open_access_point(const FwNetwork *own) {
  wifi_config_t config = {.ap = {.authmode = WIFI_AUTH_WPA2_PSK, .max_connection = 2}};
  memcpy(config.ap.ssid, own->name, strlen(own->name));
  memcpy(config.ap.password, own->password, strlen(own->password));
  // A running radio would open the default access point, which has no password, until it is configured.
  ESP_ERROR_CHECK(esp_wifi_stop());
  ESP_ERROR_CHECK(esp_wifi_set_mode(WIFI_MODE_APSTA));
  ESP_ERROR_CHECK(esp_wifi_set_config(WIFI_IF_AP, &config));
  ESP_ERROR_CHECK(esp_wifi_start());
}

void fw_close_access_point(void) { ESP_ERROR_CHECK(esp_wifi_set_mode(WIFI_MODE_STA)); }

void fw_read_radio_vitals(AcVitals *vitals) {
  esp_netif_ip_info_t addresses;
  if (esp_netif_get_ip_info(station, &addresses) == ESP_OK && addresses.ip.addr) {
    esp_ip4addr_ntoa(&addresses.ip, vitals->ip_address, sizeof vitals->ip_address);
  }
  vitals->has_wifi_rssi = esp_wifi_sta_get_rssi(&vitals->wifi_rssi) == ESP_OK;
}
