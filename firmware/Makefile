# The host build of the controller. esp32/ is built by ESP-IDF.
VERSION ?= $(shell cat VERSION)
UNIFONT ?= /usr/share/unifont/unifont.hex
CFLAGS ?= -O2
FUZZ ?= -max_total_time=60

PACKAGES := libcjson qrcodegen libsodium libcurl libpng
flags_of = $(patsubst -I%,-isystem%,$(shell pkg-config --cflags $(1)))
CORE_INCLUDES = -Icore/include -Icore $(call flags_of,libcjson qrcodegen)
INCLUDES = $(CORE_INCLUDES) $(call flags_of,libsodium libcurl libpng)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lwslay -lcsv
STRICT := -std=c11 -Wall -Wextra -Werror -Wpedantic -Wconversion -Wshadow -Wvla
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

CORE := $(wildcard core/*/*.c)
HOST := $(filter-out host/version.c,$(wildcard host/*.c)) common/sodium.c
HEADERS := $(wildcard core/*/*.h core/include/agentctl/*.h host/*.h)

OUR_C = $(shell git ls-files '*.c' '*.h')

.PHONY: all checked fuzz lint layers format budget

all: ../bin/controller

# For the tests: under ASan and UBSan, and again as a later version to update to.
checked: build/checked/controller-1.0.0 build/checked/controller-2.0.0

build/packages: ensure-packages
	./ensure-packages $(UNIFONT)
	mkdir -p build && touch $@

build/glyphs.c: core/display/font.awk build/packages
	awk -f core/display/font.awk $(UNIFONT) > $@.new && mv $@.new $@

build/glyphs.o: build/glyphs.c core/display/font.h
	$(CC) -Icore -c $< -o $@

# The core sees only standard C.
build/plain/host/%.o build/checked/host/%.o build/tidy/host/%: FEATURES := -D_GNU_SOURCE

build/plain/%.o: %.c $(HEADERS) build/packages
	@mkdir -p $(@D)
	$(CC) $(STRICT) $(CFLAGS) $(FEATURES) $(INCLUDES) -c $< -o $@

build/checked/%.o: %.c $(HEADERS) build/packages
	@mkdir -p $(@D)
	$(CC) $(STRICT) $(SANITIZE) $(FEATURES) $(INCLUDES) -c $< -o $@

objects = $(patsubst %.c,build/$(1)/%.o,$(CORE) $(HOST)) build/glyphs.o

# Always linked, since VERSION may have changed.
../bin/controller: $(call objects,plain) FORCE
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(INCLUDES) -DVERSION='"$(VERSION)"' host/version.c $(filter %.o,$^) $(LIBRARIES) -o $@

build/checked/controller-%: $(call objects,checked)
	$(CC) $(SANITIZE) $(INCLUDES) -DVERSION='"$*"' host/version.c $^ $(LIBRARIES) -o $@

# Feeds the core replies and key presses. New finds go to build/, and what breaks it to build/crash-*.
fuzz: build/fuzz/replies build/fuzz/words
	mkdir -p build/fuzz/corpus
	$< -dict=build/fuzz/words -max_len=9000 -len_control=0 -artifact_prefix=build/ $(FUZZ) build/fuzz/corpus fuzz/seeds

build/fuzz/%.o: %.c $(HEADERS) build/packages
	@mkdir -p $(@D)
	clang $(STRICT) $(SANITIZE) $(if $(filter core/base/text $(addprefix core/display/,canvas font wrap),$*),,-fsanitize=fuzzer-no-link) $(INCLUDES) -c $< -o $@

# The core's variables get sections of their own, so that the target can put them back before each input.
build/fuzz/replies: $(patsubst %.c,build/fuzz/%.o,$(CORE)) fuzz/replies.c build/glyphs.o
	ld -r $(filter build/fuzz/%,$^) -o build/fuzz/all.o
	objcopy --rename-section .data=core_data --rename-section .bss=core_bss build/fuzz/all.o
	clang $(STRICT) $(SANITIZE) -fsanitize=fuzzer $(INCLUDES) fuzz/replies.c build/fuzz/all.o build/glyphs.o -lcjson -lqrcodegen -o $@

build/fuzz/words: $(CORE)
	@mkdir -p $(@D)
	grep -ho '"[A-Za-z0-9_.]\+"' $(CORE) | sed 's/\./"\n"/g' | grep -vx '""' | sort -u > $@

# Needs clang-tidy and clang-format. esp32/check-types does the same for that port, given ESP-IDF.
lint: layers $(patsubst %.c,build/tidy/%,$(CORE) $(HOST) fuzz/replies.c)
	clang-format --dry-run -Werror $(OUR_C)

layers: $(patsubst %.c,build/plain/%.o,$(CORE))
	./check-layers $^

build/tidy/%: %.c $(HEADERS) .clang-tidy build/packages
	clang-tidy --quiet $< -- -std=c11 $(FEATURES) $(INCLUDES) 2>/dev/null
	@mkdir -p $(@D) && touch $@

# Needs Debian's gcc-riscv64-unknown-elf and picolibc-riscv64-unknown-elf.
budget: $(patsubst %.c,build/riscv/%.o,$(CORE))
	./check-budget $^

build/riscv/%.o: %.c $(HEADERS) build/packages
	@mkdir -p $(@D)
	riscv64-unknown-elf-gcc --specs=picolibc.specs -march=rv32imc -mabi=ilp32 -Os -fcallgraph-info=su $(STRICT) $(CORE_INCLUDES) -c $< -o $@

format:
	clang-format -i $(OUR_C)

FORCE:
.SECONDARY:
