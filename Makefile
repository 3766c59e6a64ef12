PYTHON ?= python3

VENV := build/venv/bin
EXTENSION := python/zoolet/_native.abi3.so
FUZZ := $(wildcard tests/fuzz/Cargo.toml)

# The extension uses Python's stable ABI, and finds it in whichever interpreter loads it.
export PYO3_NO_PYTHON := 1
export PYO3_BUILD_EXTENSION_MODULE := 1

.PHONY: all bench demo format kazoo lint release soak test test-import
.DELETE_ON_ERROR:

# The command, the C libraries and the Python extension, from one build of the zoolet crate.
all:
	cargo build --release --workspace
	cmp -s target/release/libzoolet_python.so $(EXTENSION) \
		|| install target/release/libzoolet_python.so $(EXTENSION)

# The command alone.
release:
	cargo build --release

demo: build/examples/notes build/venv/ready
	$(VENV)/python -m examples.demo

test: build/venv/ready build/zookeeper/ready
	cargo test --workspace
	$(VENV)/pytest
	$(VENV)/python -m examples.demo

# Imports from other releases of ZooKeeper, and from whole ensembles. It needs Debian 12's apt-get.
test-import: release build/venv/ready build/zookeeper/ready build/zookeeper-releases/ready
	$(VENV)/pytest tests/import/releases.py

# The long runs, for about an hour: see docs/testing.md.
soak: build/zookeeper/ready
	for corruption in off on; do SIM_CORRUPTION=$$corruption SIM_SEEDS=0..100000 \
		cargo test --profile soak --test simulator every_seed -- --nocapture || exit; done
	ZOOLET_TORTURE_SECONDS=1200 cargo test --profile soak --test linearizability -- --nocapture
	cargo test --profile soak --test tree -- --ignored
	DIFFERENTIAL_REQUESTS=1000000 cargo test --profile soak --test differential -- --nocapture
	tests/fuzz/run 300

# kazoo's own test suite. To run part of it: make kazoo ARGS='-k test_lock'
kazoo: release
	tests/kazoo/run 'target/release/zoolet serve' $(ARGS)

lint: all build/venv/ready
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- --deny warnings
	cargo clippy --lib --no-default-features -- --deny warnings
	$(if $(FUZZ),cargo fmt --manifest-path $(FUZZ) --check)
	$(if $(FUZZ),cargo clippy --manifest-path $(FUZZ) --all-targets -- --deny warnings)
	RUSTDOCFLAGS="--deny warnings" cargo doc --no-deps
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy

# Formats the source.
format: build/venv/ready
	cargo fmt --all
	$(if $(FUZZ),cargo fmt --manifest-path $(FUZZ))
	$(VENV)/ruff check --quiet --select I --fix
	$(VENV)/ruff format

# Zoolet against Apache ZooKeeper. For the options: make bench ARGS=--help
bench: build/venv/ready build/zookeeper/ready
	cargo build --release --example sessions-bench
	$(VENV)/python -m benches $(ARGS)

# Apache ZooKeeper's server and command line, as jars in build/zookeeper/lib.
build/zookeeper/ready: benches/pom.xml
	rm -rf build/zookeeper
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies \
		-DincludeScope=runtime "-DoutputDirectory=$(CURDIR)/build/zookeeper/lib"
	touch $@

build/zookeeper-releases/ready: tests/import/fetch-releases
	$< $(@D)
	touch $@

# The pinned Python tools. Its interpreter imports zoolet from python/.
build/venv/ready: tests/requirements.txt
	$(PYTHON) -m venv --clear build/venv
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	echo "$(CURDIR)/python" > "$$(echo build/venv/lib/python*/site-packages)/zoolet.pth"
	touch $@

include bindings/c/c.mk

include bindings/java/java.mk

include bindings/python/python.mk
include tests/compat/compat.mk
include tests/admin/admin.mk
