#include "base/text.h"

#include "agentctl/port.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

static bool continues(char byte) { return ((uint8_t)byte & 0xC0U) == 0x80U; }

bool ac_format(char *out, size_t size, const char *format, ...) {
  static const char ellipsis[] = "…";
  va_list arguments;
  va_start(arguments, format);
  int wanted = vsnprintf(out, size, format, arguments);
  va_end(arguments);
  if (wanted >= 0 && (size_t)wanted < size) {
    return true;
  }
  size_t end = size - sizeof ellipsis;
  while (end > 0 && continues(out[end])) {
    end--;
  }
  memcpy(out + end, ellipsis, sizeof ellipsis);
  return false;
}

bool ac_same(const char *a, const char *b) { return strcmp(a, b) == 0; }

bool ac_starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

uint32_t ac_next_character(const char **text) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  uint32_t code = (uint8_t) * (*text)++;
  if (code < 0x80) {
    return code;
  }
  if (code < 0xC0 || code > 0xF7) {
    return AC_REPLACEMENT;
  }
  unsigned more = 1U + (code >= 0xE0) + (code >= 0xF0);
  code &= 0x3FU >> more;
  for (unsigned i = 0; i < more; i++) {
    if (!continues(**text)) {
      return AC_REPLACEMENT;
    }
    code = code << 6U | ((uint8_t) * (*text)++ & 0x3FU);
  }
  return code < least[more] ? AC_REPLACEMENT : code;
}

bool ac_path(char *out, size_t size, const char *before, const char *segment, const char *after) {
  size_t used = (size_t)snprintf(out, size, "%s", before);
  for (; *segment && used < size; segment++) {
    uint8_t byte = (uint8_t)*segment;
    bool plain = byte < 0x80 && (isalnum(byte) || byte == '-' || byte == '_');
    used += (size_t)snprintf(out + used, size - used, plain ? "%c" : "%%%02X", byte);
  }
  return used < size && (size_t)snprintf(out + used, size - used, "%s", after) < size - used;
}

bool ac_is_token(const char *text) {
  const char *end = text;
  while (*end > ' ' && *end <= '~') {
    end++;
  }
  return end > text && !*end;
}

void ac_to_hex(char *out, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    *out++ = hex_digits[bytes[i] / 16];
    *out++ = hex_digits[bytes[i] % 16];
  }
  *out = '\0';
}

bool ac_from_hex(uint8_t *out, size_t size, const char *hex) {
  if (strlen(hex) != 2 * size) {
    return false;
  }
  for (size_t i = 0; i < size; i++) {
    const char *high = strchr(hex_digits, tolower((uint8_t)*hex++));
    const char *low = strchr(hex_digits, tolower((uint8_t)*hex++));
    if (!high || !low) {
      return false;
    }
    out[i] = (uint8_t)((high - hex_digits) * 16 + (low - hex_digits));
  }
  return true;
}

void ac_random_hex(char *out, size_t size) {
  for (size_t i = 0; i + 2 < size; i += 2) {
    uint8_t byte = 0;
    ac_port_random(&byte, 1);
    ac_to_hex(out + i, &byte, 1);
  }
}

// FNV-1a.
uint64_t ac_hash(uint64_t seed, const void *bytes, size_t size) {
  uint64_t hash = seed ^ 0xCBF29CE484222325U;
  for (const uint8_t *at = bytes; size > 0; size--) {
    hash = (hash ^ *at++) * 0x100000001B3U;
  }
  return hash;
}

uint64_t ac_hash_text(uint64_t seed, const char *text) { return ac_hash(seed, text, strlen(text)); }
