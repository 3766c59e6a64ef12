package io.zoolet;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A JVM to run programs in, outside the checkout, with the jar and {@code -Xcheck:jni}. */
record Jvm(Path home, int version) {
  static final Path JAR = Path.of(System.getProperty("zoolet.test.jar"));
  static final Path CHECKOUT = Path.of(System.getProperty("zoolet.test.checkout"));

  /** How a program ended, with its standard output and error together. */
  record Ending(int status, String output) {}

  /** This one, and the newest that is installed beside it. */
  static List<Jvm> both() throws IOException {
    return Stream.of(own(), newest()).distinct().toList();
  }

  static Jvm own() {
    return new Jvm(Path.of(System.getProperty("java.home")), Runtime.version().feature());
  }

  static Jvm newest() throws IOException {
    Jvm newest = own();
    try (var homes = Files.list(newest.home.getParent())) {
      for (Path home :
          homes
              .filter(
                  each ->
                      Files.exists(each.resolve("bin/javac"))
                          && Files.exists(each.resolve("release")))
              .toList()) {
        var found =
            Pattern.compile("JAVA_VERSION=\"(\\d+)")
                .matcher(Files.readString(home.resolve("release")));
        if (found.find() && Integer.parseInt(found.group(1)) > newest.version) {
          newest = new Jvm(home, Integer.parseInt(found.group(1)));
        }
      }
    }
    return newest;
  }

  /** It runs in {@code directory}, and has {@code tmp} there for temporary files. */
  ProcessBuilder command(Path directory, String... arguments) throws IOException {
    Path temporary = Files.createDirectories(directory.resolve("tmp"));
    Path logging =
        Files.writeString(
            directory.resolve("logging.properties"),
            "handlers=java.util.logging.ConsoleHandler\n.level=WARNING\n");
    List<String> command =
        new ArrayList<>(
            List.of(
                home.resolve("bin/java").toString(),
                "-Xcheck:jni",
                "-Xmx64m",
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + temporary,
                "-Djava.util.logging.config.file=" + logging));
    command.addAll(List.of(arguments));
    var builder =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true);
    builder
        .environment()
        .keySet()
        .removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    return builder;
  }

  Ending run(Path directory, String... arguments) throws IOException, InterruptedException {
    Path output = directory.resolve("output");
    Process process = command(directory, arguments).redirectOutput(output.toFile()).start();
    try {
      assertTrue(process.waitFor(100, TimeUnit.SECONDS), "it has not exited");
      return new Ending(process.exitValue(), Files.readString(output));
    } finally {
      process.destroyForcibly();
    }
  }

  @Override
  public String toString() {
    return "Java " + version;
  }
}
