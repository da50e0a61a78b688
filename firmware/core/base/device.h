// Who this controller is, and how it stands with its gateway.
#pragma once

#include "agentctl/controller.h"

// Sizes of texts, with their terminators.
enum { AC_ID_SIZE = 64, AC_T3_ID_SIZE = 260, AC_SECRET_SIZE = 132, AC_ORIGIN_SIZE = 204, AC_LABEL_SIZE = 72 };

typedef enum { AC_NO_IDENTITY, AC_CONNECTING, AC_UNREACHABLE, AC_REVOKED, AC_UNCLAIMED, AC_CLAIMED } AcLink;

typedef struct {
  AcLink link;
  char id[AC_ID_SIZE], secret[AC_SECRET_SIZE], origin[AC_ORIGIN_SIZE];
  char label[AC_LABEL_SIZE], environment_id[AC_ID_SIZE], thread_id[AC_T3_ID_SIZE];
} AcDevice;

extern AcSetup ac_setup;
extern AcDevice ac_device;

// Keys in storage. The first group is the factory seed's.
#define AC_KEY_ID "dev_id"
#define AC_KEY_SECRET "dev_secret"
#define AC_KEY_FIRST_GATEWAY "gw_url"
#define AC_KEY_CLAIM_CODE "claim_code"
#define AC_KEY_CLAIM_EXPIRY "claim_exp"
#define AC_KEY_FIRMWARE_KEY "fw_pubkey"

#define AC_KEY_GATEWAY "gw_active"
#define AC_KEY_JOURNAL "journal"
#define AC_KEY_ROTATION "rotation"
#define AC_KEY_DOWNLOAD "ota_progress"
#define AC_KEY_TRIAL "ota_trial"
#define AC_KEY_TRIAL_BOARD "ota_board"

// Reads the identity and the gateway's address from storage.
void ac_load_identity(void);
// Copies an http or https address without its trailing slashes.
bool ac_copy_origin(char out[AC_ORIGIN_SIZE], const char *url);
bool ac_load_origin(char out[AC_ORIGIN_SIZE], const char *key);
bool ac_forget_wifi(void);
