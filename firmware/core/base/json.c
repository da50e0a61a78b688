#include "base/json.h"

#include "base/text.h"

#include <string.h>

// A reply of 8 KiB that is all held commands has about 420 values.
enum { ARENA_VALUES = 480, ARENA_TEXT_BYTES = 8192, MAX_DEPTH = 12 };

// Values grow from the front and texts from the back, so that nothing is lost to alignment.
static struct {
  _Alignas(cJSON) char bytes[ARENA_VALUES * sizeof(cJSON) + ARENA_TEXT_BYTES];
  size_t front, back;
  bool ran_out;
} arena;

static void *take(size_t size) {
  if (size > arena.back - arena.front) {
    arena.ran_out = true;
    return NULL;
  }
  if (size == sizeof(cJSON)) {
    arena.front += size;
    return arena.bytes + arena.front - size;
  }
  arena.back -= size;
  return arena.bytes + arena.back;
}

static void keep(void *block) { (void)block; }

static void clear(void) {
  arena.front = 0;
  arena.back = sizeof arena.bytes;
  arena.ran_out = false;
}

void ac_json_start(void) { cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = take, .free_fn = keep}); }

cJSON *ac_json_new(void) {
  clear();
  return cJSON_CreateObject();
}

// cJSON recurses once for each level, which a small stack cannot bear, and ends a text at an escaped
// zero, which would hide the rest of a command from whoever approves it.
static bool make_safe(char *text) {
  int depth = 0;
  bool quoted = false;
  for (; *text && depth <= MAX_DEPTH; text++) {
    if (quoted && *text == '\\' && text[1]) {
      if (ac_starts_with(++text, "u0000")) {
        text[1] = text[2] = text[3] = 'f';
        text[4] = 'd';
      }
    } else if (*text == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      depth += (*text == '{' || *text == '[') - (*text == '}' || *text == ']');
    }
  }
  return depth == 0;
}

cJSON *ac_json_parse(char *text) {
  clear();
  cJSON *json = make_safe(text) ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
  return cJSON_IsObject(json) ? json : NULL;
}

bool ac_json_print(cJSON *json, char *out, size_t size) {
  return !arena.ran_out && cJSON_PrintPreallocated(json, out, (int)size, false);
}

static const cJSON *find(const cJSON *json, const char *path) {
  while (json && *path) {
    size_t length = strcspn(path, ".");
    json = cJSON_IsObject(json) ? json->child : NULL;
    while (json && (strncmp(json->string, path, length) != 0 || json->string[length])) {
      json = json->next;
    }
    path += length + (path[length] == '.');
  }
  return json;
}

const cJSON *ac_object(const cJSON *json, const char *path) {
  json = find(json, path);
  return cJSON_IsObject(json) ? json : NULL;
}

const cJSON *ac_array(const cJSON *json, const char *path) {
  json = find(json, path);
  return cJSON_IsArray(json) ? json : NULL;
}

const char *ac_string(const cJSON *json, const char *path) {
  const char *text = cJSON_GetStringValue(find(json, path));
  return text ? text : "";
}

int ac_number(const cJSON *json, const char *path) {
  json = find(json, path);
  return json && cJSON_IsNumber(json) ? json->valueint : 0;
}

bool ac_flag(const cJSON *json, const char *path) { return cJSON_IsTrue(find(json, path)); }

bool ac_lists(const cJSON *json, const char *path, const char *text) {
  const cJSON *array = ac_array(json, path);
  const cJSON *entry = NULL;
  cJSON_ArrayForEach(entry, array) {
    if (ac_same(ac_string(entry, ""), text)) {
      return true;
    }
  }
  return false;
}
