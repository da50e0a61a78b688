#include "portal.h"

#include "form.h"

#include <esp_http_server.h>
#include <esp_task_wdt.h>
#include <freertos/queue.h>

enum { STACK_BYTES = 6144, FORM_WAIT_MS = 10000 };

static httpd_handle_t server;
static QueueHandle_t forms;
static const FwNearby *choices;

// Once a phone has gone every write fails, so only the last is checked.
static void put(httpd_req_t *request, const char *html) { httpd_resp_sendstr_chunk(request, html); }

// The notice is HTML, and never a user's text.
static esp_err_t send_page(httpd_req_t *request, const char *notice) {
  httpd_resp_set_type(request, "text/html; charset=utf-8");
  httpd_resp_set_hdr(request, "Content-Security-Policy", "default-src 'none'; form-action 'self'; frame-ancestors 'none'");
  httpd_resp_set_hdr(request, "Cache-Control", "no-store");
  put(request, "<!doctype html><html lang=en><meta name=viewport content=\"width=device-width\"><title>Agent Controller</title>"
               "<h1>Set up Wi-Fi</h1><p role=status>");
  put(request, notice);
  put(request, "</p><form method=post action=/><p><label>Network<br><input name=name list=nearby required maxlength=40 "
               "autocapitalize=none spellcheck=false></label><datalist id=nearby>");
  for (size_t i = 0; i < choices->count; i++) {
    char name[FW_ESCAPED_NAME_SIZE];
    fw_escape_name(name, choices->names[i]);
    put(request, "<option value=\"");
    put(request, name);
    put(request, "\">");
  }
  put(request, "</datalist><p><label>Password<br><input name=password type=password maxlength=64></label>"
               "<p><button>Join</button></form>");
  return httpd_resp_sendstr_chunk(request, NULL);
}

static esp_err_t show_form(httpd_req_t *request) { return send_page(request, "The controller needs a 2.4 GHz network."); }

static esp_err_t take_form(httpd_req_t *request) {
  char body[FW_MAX_FORM_BYTES + 1] = "";
  if (request->content_len > FW_MAX_FORM_BYTES) {
    httpd_resp_set_status(request, "413 Content Too Large");
    send_page(request, "That is too long for a network's name and password.");
    // Failing closes the connection, where success would read the rest.
    return ESP_FAIL;
  }
  for (size_t size = 0; size < request->content_len;) {
    int received = httpd_req_recv(request, body + size, request->content_len - size);
    if (received <= 0) {
      return ESP_FAIL;
    }
    size += (size_t)received;
  }
  FwNetwork network = {0};
  const char *fault = fw_read_form(body, choices, &network);
  if (fault) {
    httpd_resp_set_status(request, HTTPD_400);
    return send_page(request, fault);
  }
  // The page goes first: joining moves the radio to another channel, which may cut the phone off.
  esp_err_t result = send_page(request, "The controller is trying that network. Its screen will say how it went.");
  xQueueOverwrite(forms, &network);
  return result;
}

void fw_open_portal(const FwNearby *nearby) {
  choices = nearby;
  forms = xQueueCreate(1, sizeof(FwNetwork));
  ESP_ERROR_CHECK(forms ? ESP_OK : ESP_ERR_NO_MEM);
  httpd_config_t config = HTTPD_DEFAULT_CONFIG();
  config.stack_size = STACK_BYTES;
  config.lru_purge_enable = true;
  ESP_ERROR_CHECK(httpd_start(&server, &config));
  ESP_ERROR_CHECK(httpd_register_uri_handler(server, &(httpd_uri_t){.uri = "/", .method = HTTP_GET, .handler = show_form}));
  ESP_ERROR_CHECK(httpd_register_uri_handler(server, &(httpd_uri_t){.uri = "/", .method = HTTP_POST, .handler = take_form}));
}

// Waiting for a person is no hang.
void fw_await_form(FwNetwork *network) {
  do {
    esp_task_wdt_reset();
  } while (xQueueReceive(forms, network, pdMS_TO_TICKS(FORM_WAIT_MS)) != pdTRUE);
}

void fw_close_portal(void) {
  ESP_ERROR_CHECK(httpd_stop(server));
  vQueueDelete(forms);
}
