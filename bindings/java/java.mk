MAVEN := mvn --batch-mode --quiet

# The benchmarks' Java programs and all that they need, as jars in build/benches/java.
build/benches/java/ready: benches/java/pom.xml $(shell find benches/java/src -type f)
	rm -rf $(@D) $(@D)-build
	$(MAVEN) --file $< compile jar:jar dependency:copy-dependencies
	touch $@
