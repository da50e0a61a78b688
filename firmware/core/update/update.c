#include "update/update.h"

#include "agentctl/port.h"
#include "base/device.h"
#include "base/tasks.h"
#include "base/text.h"
#include "gateway/call.h"
#include "thread/journal.h"
#include "ui/input.h"
#include "update/trial.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 2 * AC_SLOT_BLOCK, PIECE_TIMEOUT_MS = 45000, MOST_FAILURES = 8, QUIET_BEFORE_RESTART_MS = 10000 };
enum { NONCE_SIZE = 33 };

static struct {
  // Its signature has been checked, and it is offered or wanted.
  enum { NONE, OFFERED, WANTED, OPEN } state;
  char version[AC_VERSION_SIZE], sha256[2 * AC_SHA256_BYTES + 1], url[512];
  // done is durable, and position is how far the present piece has come.
  size_t size, done, position;
  bool piece_begun;
  int failures;
} update;

static int percent(size_t bytes) { return (int)((uint64_t)bytes * 100 / update.size); }

static void fail(const char *detail) {
  update.state = NONE;
  ac_port_save(AC_KEY_DOWNLOAD, NULL);
  ac_report_result("failed", update.version, detail);
}

// The id, nonce, running version and model are our own and not the reply's, so that no other poll's offer passes.
static const char *check_signature(const cJSON *offer, const char *nonce) {
  char message[192 + 2 * AC_VERSION_SIZE + 2 * AC_ID_SIZE];
  uint8_t key[AC_PUBLIC_KEY_BYTES];
  uint8_t signature[AC_SIGNATURE_BYTES];
  if (!ac_port_load(AC_KEY_FIRMWARE_KEY, message, sizeof message) || !ac_from_hex(key, sizeof key, message)) {
    return "The controller's seed has no fw_pubkey to check updates with.";
  }
  bool signed_by_us = AC_FORMAT(message, "agent-controller-firmware-offer-v1\n%s\n%s\n%s\n%s\n%s\n%s\n%lu\n%s", ac_device.id,
                                nonce, ac_setup.version, ac_string(offer, "installation"), ac_setup.model, update.version,
                                (unsigned long)update.size, update.sha256) &&
                      ac_from_hex(signature, sizeof signature, ac_string(offer, "offerSignature")) &&
                      ac_port_ed25519_verify(signature, message, key);
  return signed_by_us && update.size ? NULL : "The signature is not the gateway's for this offer to this controller.";
}

static void take_offer(const cJSON *offer, const char *nonce) {
  const cJSON *manifest = ac_object(offer, "manifest");
  if (!ac_same(ac_string(manifest, "sha256"), update.sha256) || !ac_same(ac_string(manifest, "version"), update.version)) {
    update.state = NONE;
  }
  AC_COPY(update.version, ac_string(manifest, "version"));
  AC_COPY(update.sha256, ac_string(manifest, "sha256"));
  update.size = (size_t)ac_max(ac_number(manifest, "sizeBytes"), 0);
  const char *fault = check_signature(offer, nonce);
  if (!fault && !(AC_COPY(update.url, ac_string(manifest, "url")) && ac_is_token(update.url))) {
    fault = "The image's address is too long, or not an address.";
  }
  if (fault) {
    fail(fault);
  } else if (update.state < WANTED) {
    update.state = ac_same(ac_string(offer, "installation"), "automatic") ? WANTED : OFFERED;
    update.failures = 0;
    ac_want(AC_TASK_DOWNLOAD, 0);
  }
}

bool ac_read_manifest(void) {
  char start[40 + 3 * AC_VERSION_SIZE];
  char nonce[NONCE_SIZE];
  char end[8 + NONCE_SIZE];
  char path[sizeof start + 3 * AC_ID_SIZE + sizeof end];
  // Until the gateway knows how the last ended, it would offer the same again.
  if (ac_result_unreported()) {
    return false;
  }
  ac_path(start, sizeof start, "/v1/device/firmware?version=", ac_setup.version, "&hardware=");
  ac_random_hex(nonce, sizeof nonce);
  AC_FORMAT(end, "&nonce=%s", nonce);
  ac_path(path, sizeof path, start, ac_setup.model, end);
  AcReply reply = ac_get(path);
  if (!ac_ok(reply)) {
    return ac_refused(reply);
  }
  if (ac_flag(reply.json, "updateAvailable") && ac_object(reply.json, "manifest")) {
    take_offer(reply.json, nonce);
  } else {
    update.state = NONE;
  }
  return true;
}

// Progress is stored as the image's hash, a space, and how many of its bytes are in the slot.
static bool save_progress(void) {
  char progress[sizeof update.sha256 + 16];
  return AC_FORMAT(progress, "%s %lu", update.sha256, (unsigned long)update.done) && ac_port_save(AC_KEY_DOWNLOAD, progress);
}

static void open_slot(void) {
  char progress[sizeof update.sha256 + 16];
  bool same_image = ac_port_load(AC_KEY_DOWNLOAD, progress, sizeof progress) && ac_starts_with(progress, update.sha256);
  update.done = same_image ? strtoul(progress + strlen(update.sha256), NULL, 10) : 0;
  update.done = update.done < update.size ? update.done / AC_SLOT_BLOCK * AC_SLOT_BLOCK : update.size;
  if (!ac_port_slot_open(update.size)) {
    fail("The image does not fit the update slot.");
  } else if (!same_image && !save_progress()) {
    fail("The controller cannot write to its storage.");
  } else {
    update.state = OPEN;
    ac_report_progress("downloading", update.version, percent(update.done));
  }
}

static bool store(int status, const uint8_t *bytes, size_t size) {
  // A server that knows no ranges sends it all.
  if (status == 200 && !update.piece_begun) {
    update.position = update.done = 0;
  }
  update.piece_begun = true;
  if ((status != 200 && status != 206) || size > update.size - update.position ||
      !ac_port_slot_write(update.position, bytes, size)) {
    return false;
  }
  update.position += size;
  return true;
}

// The link carries its own token, so the secret is not sent.
static bool fetch_piece(void) {
  size_t end = update.size - update.done < PIECE_BYTES ? update.size : update.done + PIECE_BYTES;
  char range[40];
  AC_FORMAT(range, "bytes=%lu-%lu", (unsigned long)update.done, (unsigned long)end - 1);
  AcHeader header = {"range", range};
  AcResponse response = {0};
  update.position = update.done;
  update.piece_begun = false;
  AcRequest request = {
      .method = "GET", .url = update.url, .headers = &header, .header_count = 1, .timeout_ms = PIECE_TIMEOUT_MS, .sink = store};
  if (!ac_port_http(&request, &response) || update.position != (response.status == 200 ? update.size : end) ||
      !ac_port_slot_sync()) {
    return false;
  }
  int quarter = percent(update.done) / 25;
  update.done = update.position;
  save_progress();
  if (percent(update.done) / 25 > quarter && update.done < update.size) {
    ac_report_progress("downloading", update.version, percent(update.done));
  }
  return true;
}

// What is hashed is what the slot holds, and not what we meant to write.
static bool slot_matches(void) {
  uint8_t expected[AC_SHA256_BYTES];
  uint8_t found[AC_SHA256_BYTES];
  uint8_t *buffer = (uint8_t *)ac_body;
  ac_port_sha256_start();
  for (size_t at = 0; at < update.size; at += sizeof ac_body) {
    size_t size = update.size - at < sizeof ac_body ? update.size - at : sizeof ac_body;
    if (!ac_port_slot_read(at, buffer, size)) {
      return false;
    }
    ac_port_sha256_add(buffer, size);
  }
  ac_port_sha256_finish(found);
  return ac_from_hex(expected, sizeof expected, update.sha256) && memcmp(found, expected, sizeof found) == 0;
}

static void install(void) {
  if (!slot_matches()) {
    fail("The image's hash is not the one that was signed.");
    return;
  }
  ac_report_progress("installing", update.version, 100);
  if (!ac_port_save(AC_KEY_TRIAL_BOARD, ac_setup.board->id) || !ac_port_save(AC_KEY_TRIAL, update.version) ||
      !ac_port_slot_activate()) {
    fail("The image is not one that this controller can start.");
    return;
  }
  ac_announce("Updating", "Restarting into the new version.", NULL);
  ac_report_progress("rebooting", update.version, 100);
  ac_port_restart();
}

bool ac_download(void) {
  if (update.state == WANTED) {
    open_slot();
  }
  if (update.state != OPEN) {
    return true;
  }
  if (update.done == update.size) {
    if (ac_journal_label() || ac_untouched_for() < QUIET_BEFORE_RESTART_MS) {
      ac_want(AC_TASK_DOWNLOAD, QUIET_BEFORE_RESTART_MS / 4);
    } else {
      install();
    }
  } else if (fetch_piece()) {
    update.failures = 0;
    ac_want(AC_TASK_DOWNLOAD, 0);
  } else if (++update.failures < MOST_FAILURES) {
    // The link may have expired.
    ac_want(AC_TASK_MANIFEST, 0);
    return false;
  } else {
    fail("The image could not be downloaded.");
  }
  return true;
}

bool ac_note_update(AcView *view) {
  if (update.state == OFFERED) {
    AC_FORMAT(view->note, "Update %s is ready", update.version);
  } else if (update.state == OPEN) {
    // In quarters, to spare e-paper.
    AC_FORMAT(view->note, "Updating to %s: %d%%", update.version, percent(update.done) / 25 * 25);
  }
  return update.state == OFFERED || update.state == OPEN;
}

static void accept_offer(int unused) {
  (void)unused;
  update.state = WANTED;
  ac_want(AC_TASK_DOWNLOAD, 0);
}

void ac_add_update_row(AcView *view) {
  if (update.state == OFFERED) {
    ac_add_row(view, (AcRow){.label = "Update", .act = accept_offer});
  }
}
