// Bounded text. Whatever is cut is cut between characters, and the caller is told.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
// Both write to an array, and are false if the text had to be cut.
#define AC_FORMAT(array, ...) ac_format(array, sizeof(array), __VA_ARGS__)
#define AC_COPY(array, text) AC_FORMAT(array, "%s", text)

enum { AC_REPLACEMENT = 0xFFFD };

__attribute__((format(printf, 3, 4))) bool ac_format(char *out, size_t size, const char *format, ...);
bool ac_same(const char *a, const char *b);
bool ac_starts_with(const char *text, const char *start);
// Returns the character at *text and moves past it. A byte that is not UTF-8 reads as AC_REPLACEMENT.
uint32_t ac_next_character(const char **text);
// Writes before, then segment percent-encoded, then after.
bool ac_path(char *out, size_t size, const char *before, const char *segment, const char *after);
// Whether a text can go into a header or an address as it is.
bool ac_is_token(const char *text);

// out takes twice the size, and a terminator.
void ac_to_hex(char *out, const uint8_t *bytes, size_t size);
bool ac_from_hex(uint8_t *out, size_t size, const char *hex);
void ac_random_hex(char *out, size_t size);

// For noticing change; not against an adversary. The first seed is 0.
uint64_t ac_hash(uint64_t seed, const void *bytes, size_t size);
uint64_t ac_hash_text(uint64_t seed, const char *text);

static inline int ac_min(int a, int b) { return a < b ? a : b; }
static inline int ac_max(int a, int b) { return a > b ? a : b; }
