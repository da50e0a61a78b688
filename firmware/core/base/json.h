// cJSON in a fixed arena. There is one document at a time: making or parsing another ends the last.
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

void ac_json_start(void);
// Returns an empty object.
cJSON *ac_json_new(void);
// Returns NULL unless the text is one object that fits the arena. It may change the text.
cJSON *ac_json_parse(char *text);
// False if the document does not fit, or any part of it was dropped for want of room.
bool ac_json_print(cJSON *json, char *out, size_t size);

// A path is keys joined by dots. What is absent or of another type reads as NULL, "", 0 or false.
const cJSON *ac_object(const cJSON *json, const char *path);
const cJSON *ac_array(const cJSON *json, const char *path);
const char *ac_string(const cJSON *json, const char *path);
int ac_number(const cJSON *json, const char *path);
bool ac_flag(const cJSON *json, const char *path);
// Whether an array has this text in it.
bool ac_lists(const cJSON *json, const char *path, const char *text);
