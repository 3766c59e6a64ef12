CFLAGS ?= -O2 -g
CBINDGEN_VERSION := 0.29.4
CBINDGEN := build/cbindgen-$(CBINDGEN_VERSION)/bin/cbindgen
HEADER_COMMAND := $(CBINDGEN) --quiet bindings/c --output include/zoolet.h
STRICT_C := -std=c99 -Wall -Wextra -pedantic -Werror -Iinclude
C_SOURCES := $(wildcard examples/*.c tests/c/*.c benches/embedded/*.c)
C_PROGRAMS := $(C_SOURCES:%.c=build/%) build/examples/notes-static

.PHONY: c-lint header
test: $(C_PROGRAMS)
lint: c-lint
format: header
bench: build/benches/embedded/driver

c-lint: $(CBINDGEN)
	$(HEADER_COMMAND) --verify
	$(CC) $(STRICT_C) -fsyntax-only $(C_SOURCES)
	$(CXX) -std=c++17 -Wall -Wextra -pedantic -Werror -fsyntax-only -x c++ include/zoolet.h

header: $(CBINDGEN)
	$(HEADER_COMMAND)

build/%: %.c all
	@mkdir -p $(@D)
	$(CC) $(STRICT_C) $(CFLAGS) $< -o $@ -pthread \
		-Ltarget/release -lzoolet "-Wl,-rpath,$(CURDIR)/target/release"

build/%-static: %.c all
	@mkdir -p $(@D)
	$(CC) $(STRICT_C) $(CFLAGS) $< -o $@ target/release/libzoolet.a -pthread -ldl -lm

$(CBINDGEN):
	cargo install --quiet --debug --locked --root build/cbindgen-$(CBINDGEN_VERSION) \
		cbindgen@$(CBINDGEN_VERSION)
