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
