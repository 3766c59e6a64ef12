# The C and C++ libraries: their header, installation, examples, tests and benchmark drivers.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
STRIP ?= strip

C_VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
# As in build.rs.
SONAME := libzoolet.so.1
CBINDGEN_VERSION := 0.29.4
CBINDGEN := build/cbindgen-$(CBINDGEN_VERSION)/bin/cbindgen
HEADER_COMMAND := $(CBINDGEN) --quiet bindings/c --output include/zoolet.h
STRICT := -Wall -Wextra -pedantic -Werror -Iinclude
C_SOURCES := $(wildcard examples/*.c tests/c/*.c)
CXX_SOURCES := $(wildcard examples/*.cpp tests/cpp/*.cpp)
C_LINK := -pthread -Ltarget/release -lzoolet "-Wl,-rpath,$(CURDIR)/target/release"
# What is installed has a profile of its own, which takes minutes; the tests use the common build.
C_BUILT ?= $(if $(filter install,$(MAKECMDGOALS)),target/library,target/release)
C_TESTS := $(addprefix build/,$(basename $(filter tests/%,$(C_SOURCES) $(CXX_SOURCES))))
C_FILL = sed -e 's|@PREFIX@|$(abspath $(PREFIX))|' -e 's|@LIBDIR@|$(abspath $(LIBDIR))|' \
	-e 's|@VERSION@|$(C_VERSION)|' -e 's|@SONAME@|$(SONAME)|' \
	-e "s|@INCLUDE_FROM_LIB@|$$(realpath -m --relative-to="$(LIBDIR)" "$(PREFIX)/include")|"

.PHONY: c-bench c-libraries c-lint c-soname c-test-install c-tests header install
all c-libraries: c-soname
test: c-tests
lint: c-lint
format: header
bench: c-bench
test-install: c-test-install

# Built apart from the command, so that none of its features is compiled in.
c-libraries:
	cargo build --profile library --package zoolet-c $(if $(HTTP),--features zoolet/http)

install: c-libraries release build/libzoolet.a
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/include/zoolet" \
		"$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(LIBDIR)/cmake/zoolet"
	install target/release/zoolet "$(DESTDIR)$(PREFIX)/bin"
	install -m 644 include/zoolet.h include/zoolet.hpp "$(DESTDIR)$(PREFIX)/include"
	install -m 644 include/zoolet/*.hpp "$(DESTDIR)$(PREFIX)/include/zoolet"
	install -m 644 build/libzoolet.a "$(DESTDIR)$(LIBDIR)"
	install -s "--strip-program=$(STRIP)" $(C_BUILT)/libzoolet.so \
		"$(DESTDIR)$(LIBDIR)/$(SONAME).$(C_VERSION)"
	ln -sf $(SONAME).$(C_VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libzoolet.so"
	$(C_FILL) bindings/c/zoolet.pc.in > build/zoolet.pc
	$(C_FILL) bindings/c/zoolet-config.cmake.in > build/zoolet-config.cmake
	$(C_FILL) bindings/c/zoolet-config-version.cmake.in > build/zoolet-config-version.cmake
	install -m 644 build/zoolet.pc "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 build/zoolet-config*.cmake "$(DESTDIR)$(LIBDIR)/cmake/zoolet"

# One object in which only zoolet_* is global, so that it links beside any other Rust library.
build/libzoolet.a: bindings/c/symbols.txt $(if $(filter install,$(MAKECMDGOALS)),c-libraries,all)
	@mkdir -p $(@D)
	$(LD) -r --gc-sections --force-group-allocation -o build/zoolet.o \
		$$(sed 's/^/-u /' bindings/c/symbols.txt) $(C_BUILT)/libzoolet.a
	$(OBJCOPY) --strip-unneeded --remove-section=.llvmbc --remove-section=.llvmcmd \
		--keep-global-symbols=bindings/c/symbols.txt build/zoolet.o
	rm -f $@
	$(AR) rcs $@ build/zoolet.o

c-lint: $(CBINDGEN)
	$(HEADER_COMMAND) --verify
	$(CC) -std=c99 $(STRICT) -fsyntax-only $(C_SOURCES) benches/native/zoolet.c
	$(CXX) -std=c++17 $(STRICT) -fsyntax-only $(CXX_SOURCES) benches/native/zoolet.cpp
	$(CXX) -std=c++20 $(STRICT) -Wconversion -Wshadow -fsyntax-only examples/election.cpp

header: $(CBINDGEN)
	$(HEADER_COMMAND)

c-tests: $(C_TESTS) build/tests/c/operations-1.0 build/examples/notes build/examples/notes-static

# The tests of an installation, on the library as it is really installed.
c-test-install: build/venv/ready
	ZOOLET_FULL_INSTALL=1 $(VENV)/pytest tests/c/test_install.py
	$(STRIP) -o build/stripped.so target/library/libzoolet.so
	test "$$(wc -c < build/stripped.so)" -lt 5000000

c-bench: $(addprefix build/benches/native/,zoolet zoolet-cpp zookeeper)
	cargo build --profile library --package zoolet-c --example native-bench

build/benches/native/zoolet build/benches/native/zoolet-cpp: c-libraries
build/benches/native/%: C_LINK = -pthread -Ltarget/library -lzoolet "-Wl,-rpath,$(CURDIR)/target/library"

# Cargo names the file without the version that programs look for.
c-soname:
	@mkdir -p target/release target/library
	ln -sf libzoolet.so target/release/$(SONAME)
	ln -sf libzoolet.so target/library/$(SONAME)

build/tests/%: CFLAGS = -g -fsanitize=address,undefined -fno-sanitize-recover=all
build/tests/%: CXXFLAGS = $(CFLAGS)
# It loads the library itself.
build/tests/c/reload: C_LINK = -pthread -ldl
# It needs OpenSSL's headers: Debian's libssl-dev.
build/tests/c/tls: C_LINK += -lssl -lcrypto

build/%: %.c all
	@mkdir -p $(@D)
	$(CC) -std=c99 $(STRICT) $(CFLAGS) $< -o $@ $(C_LINK)

build/%: %.cpp all
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(STRICT) $(CXXFLAGS) $< -o $@ $(C_LINK)

build/%-cpp: %.cpp all
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(STRICT) $(CXXFLAGS) $< -o $@ $(C_LINK)

build/%-1.0: %.c all
	@mkdir -p $(@D)
	$(CC) -std=c99 -Itests/c/1.0 $(STRICT) $(CFLAGS) $< -o $@ $(C_LINK)

build/%-static: %.c build/libzoolet.a
	@mkdir -p $(@D)
	$(CC) -std=c99 $(STRICT) $(CFLAGS) $^ -o $@ -pthread -ldl -lm

# It needs ZooKeeper's C client: Debian's libzookeeper-mt-dev.
build/benches/native/zookeeper: benches/native/zookeeper.c benches/native/harness.h
	@mkdir -p $(@D)
	$(CC) -std=c99 $(STRICT) $(CFLAGS) $< -o $@ -pthread -lzookeeper_mt

$(CBINDGEN):
	cargo install --quiet --debug --locked --root build/cbindgen-$(CBINDGEN_VERSION) \
		cbindgen@$(CBINDGEN_VERSION)
