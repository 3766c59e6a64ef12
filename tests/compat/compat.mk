COMPAT := build/compat
COMPAT_CRATE := --manifest-path tests/compat/crate/Cargo.toml
COMPAT_TESTS := $(addprefix tests/compat/,clients.py kafka.py recipes.py oldest.py)
COMPAT_C_CLIENT := $(CURDIR)/$(COMPAT)/c-client

.PHONY: compat compat-format compat-lint compat-programs
lint: compat-lint
format: compat-format

# Other people's clients against Zoolet. To run part of it: make compat ARGS='-k kafka'
compat: release compat-programs $(COMPAT)/kafka/ready
compat: build/venv/ready build/zookeeper/ready build/zookeeper-releases/ready
	$(VENV)/pytest $(COMPAT_TESTS) $(ARGS)

compat-programs: $(COMPAT)/classes/ready $(COMPAT)/c-ledger
	cargo build --example compat-session
	cargo build $(COMPAT_CRATE)

compat-lint: $(COMPAT)/classes/ready $(COMPAT)/c-ledger
	cargo fmt $(COMPAT_CRATE) --check
	cargo clippy $(COMPAT_CRATE) -- --deny warnings

compat-format:
	cargo fmt $(COMPAT_CRATE)

$(COMPAT)/clients/ready $(COMPAT)/kafka/ready: $(COMPAT)/%/ready: tests/compat/%.xml
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies \
		-DincludeScope=runtime "-DoutputDirectory=$(CURDIR)/$(@D)"
	touch $@

# The two warnings left out are about the jars: their manifests, and annotations that they lack.
$(COMPAT)/classes/ready: $(wildcard tests/compat/java/*.java) $(COMPAT)/clients/ready
	javac -Xlint:all,-path,-classfile -Werror -cp '$(COMPAT)/clients/*' -d $(@D) $(filter %.java,$^)
	touch $@

$(COMPAT)/c-client/ready: tests/compat/fetch-c-client
	$< $(@D)
	touch $@

$(COMPAT)/c-ledger: tests/compat/programs/ledger.c $(COMPAT)/c-client/ready
	$(CC) -std=c11 -Wall -Wextra -pedantic -Werror -DTHREADED -isystem "$(COMPAT_C_CLIENT)/include" \
		$< -o $@ -pthread "-L$(COMPAT_C_CLIENT)/lib" -lzookeeper_mt "-Wl,-rpath,$(COMPAT_C_CLIENT)/lib"
