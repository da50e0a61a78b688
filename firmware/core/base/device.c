#include "base/device.h"

#include "agentctl/port.h"
#include "base/text.h"

#include <string.h>

AcSetup ac_setup;
AcDevice ac_device;

bool ac_copy_origin(char out[AC_ORIGIN_SIZE], const char *url) {
  size_t length = strlen(url);
  while (length > 0 && url[length - 1] == '/') {
    length--;
  }
  return ac_format(out, AC_ORIGIN_SIZE, "%.*s", (int)length, url) && ac_is_token(out) &&
         (ac_starts_with(out, "http://") || ac_starts_with(out, "https://"));
}

bool ac_load_origin(char out[AC_ORIGIN_SIZE], const char *key) {
  char stored[AC_ORIGIN_SIZE];
  return ac_port_load(key, stored, sizeof stored) && ac_copy_origin(out, stored);
}

void ac_load_identity(void) {
  ac_port_load(AC_KEY_ID, ac_device.id, sizeof ac_device.id);
  ac_port_load(AC_KEY_SECRET, ac_device.secret, sizeof ac_device.secret);
  bool addressed = ac_load_origin(ac_device.origin, AC_KEY_GATEWAY) || ac_load_origin(ac_device.origin, AC_KEY_FIRST_GATEWAY);
  ac_device.link = addressed && ac_is_token(ac_device.id) && ac_is_token(ac_device.secret) ? AC_CONNECTING : AC_NO_IDENTITY;
}

bool ac_forget_wifi(void) { return !ac_setup.wifi || (ac_port_save("wifi_pass", NULL) && ac_port_save("wifi_ssid", NULL)); }
