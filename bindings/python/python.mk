.PHONY: python-lint python-soak test-install wheel
test bench: all
lint: python-lint
soak: python-soak

python-lint: all build/venv/ready
	$(VENV)/python -m mypy.stubtest zoolet._native --allowlist bindings/python/stubtest-allowlist.txt

python-soak: all build/venv/ready
	ZOOLET_EXITS=200 $(VENV)/pytest tests/python -k exit_while_watches_fire

# A manylinux wheel with the package and the command, in target/wheels.
wheel: build/venv/ready
	$(VENV)/pip wheel --no-deps --wheel-dir target/wheels . \
		--config-settings "build-args=--compatibility pypi"

# Installs a wheel, the sdist and the last commit, each into a new environment. Each is a full build.
test-install: all build/venv/ready
	$(VENV)/pytest tests/python/installs.py $(ARGS)
