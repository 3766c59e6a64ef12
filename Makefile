PYTHON ?= python3

.PHONY: bench release

release:
	cargo build --release

# Zoolet against Apache ZooKeeper. For the options: make bench ARGS=--help
bench: release build/zookeeper/ready
	$(PYTHON) -m benches $(ARGS)

# Apache ZooKeeper's server and command line, as jars in build/zookeeper/lib.
build/zookeeper/ready: benches/pom.xml
	rm -rf build/zookeeper
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies \
		-DincludeScope=runtime "-DoutputDirectory=$(CURDIR)/build/zookeeper/lib"
	touch $@

# The pinned Python tools. Its interpreter imports zoolet from python/.
build/venv/ready: tests/requirements.txt
	$(PYTHON) -m venv --clear build/venv
	build/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	echo "$(CURDIR)/python" > "$$(echo build/venv/lib/python*/site-packages)/zoolet.pth"
	touch $@
