MAVEN := mvn --batch-mode
JAVA_POM := bindings/java/pom.xml
JAVA_VERSION := $(shell sed -n 's|^  <version>\(.*\)</version>|\1|p' $(JAVA_POM))
JAR := bindings/java/target/zoolet-$(JAVA_VERSION).jar
JAR_INPUTS := $(JAVA_POM) $(shell find bindings/java/src/main -type f) build/java/native/libzoolet_java.so
JAVA_SOURCES := $(shell find bindings/java/src benches/java/src -name '*.java') \
	$(wildcard examples/*.java tests/polyglot/*.java)
# The newest that runs on Java 17.
JAVA_FORMAT_VERSION := 1.28.0
JAVA_FORMAT := build/java/google-java-format-$(JAVA_FORMAT_VERSION)-all-deps.jar

.PHONY: format-java jar javadoc lint-java test-java

jar: $(JAR)

$(JAR): $(JAR_INPUTS)
	$(MAVEN) --quiet --file $(JAVA_POM) package -Dmaven.test.skip
	touch $@

# Without its symbols, since every JVM that uses the jar unpacks it.
build/java/native/libzoolet_java.so: target/release/libzoolet_java.so
	@mkdir -p $(@D)
	strip -o $@ $<

target/release/libzoolet_java.so: all ;

# In bindings/java/target/reports/apidocs.
javadoc:
	$(MAVEN) --quiet --file $(JAVA_POM) javadoc:javadoc

test: test-java build/tests/polyglot/member

# It makes the jar on the way, which the tests in tests/polyglot then use.
test-java: $(JAR_INPUTS) build/zookeeper/ready
	$(MAVEN) --no-transfer-progress --file $(JAVA_POM) verify

lint: lint-java

# The compiler's own checks are part of every build.
lint-java: $(JAVA_FORMAT)
	@java -XX:TieredStopAtLevel=1 -jar $< --dry-run --set-exit-if-changed $(JAVA_SOURCES)

format: format-java

format-java: $(JAVA_FORMAT)
	@java -XX:TieredStopAtLevel=1 -jar $< --replace $(JAVA_SOURCES)

$(JAVA_FORMAT):
	$(MAVEN) --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -DoutputDirectory=$(@D) \
		-Dartifact=com.google.googlejavaformat:google-java-format:$(JAVA_FORMAT_VERSION):jar:all-deps

bench: build/benches/java/ready

# The benchmarks' Java programs and all that they need, as jars in build/benches/java.
build/benches/java/ready: benches/java/pom.xml $(shell find benches/java/src -type f) $(JAR)
	rm -rf $(@D) $(@D)-build
	mkdir -p $(@D)
	cp $(JAR) $(@D)/zoolet.jar
	$(MAVEN) --quiet --file $< compile jar:jar dependency:copy-dependencies
	touch $@
