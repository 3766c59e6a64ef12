package io.zoolet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.zoolet.Jvm.Ending;
import io.zoolet.programs.Programs;
import java.io.File;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the jar in JVMs of their own. A crash, or a warning of -Xcheck:jni, shows in the output. */
class ProcessTest {
  private static final String MAIN = Programs.class.getName();
  private static final String CLASSES = Jvm.JAR.resolveSibling("test-classes").toString();
  private static final String CLASS_PATH = Jvm.JAR + File.pathSeparator + CLASSES;

  @TempDir Path directory;

  @ParameterizedTest
  @MethodSource("io.zoolet.Jvm#both")
  @Retention(RetentionPolicy.RUNTIME)
  @interface OnEachJvm {}

  private void check(Jvm jvm, String program, String output) throws Exception {
    assertEquals(
        new Ending(0, output + "\n"), jvm.run(directory, "-cp", CLASS_PATH, MAIN, program));
  }

  @OnEachJvm
  void theExampleRunsTwiceWithOnlyTheJar(Jvm jvm) throws Exception {
    Files.copy(Jvm.JAR, directory.resolve("zoolet.jar"));
    String source = Jvm.CHECKOUT.resolve("examples/Notes.java").toString();
    var compiler = ToolProvider.findFirst("javac").orElseThrow();
    assertEquals(
        0,
        compiler.run(
            System.out,
            System.err,
            "-Xlint:all",
            "-Werror",
            "-cp",
            Jvm.JAR.toString(),
            "-d",
            directory.toString(),
            source));
    for (int run = 0; run < 2; run++) {
      Ending ending =
          jvm.run(directory, "-cp", "zoolet.jar" + File.pathSeparator + ".", "Notes", "data");
      assertEquals(
          List.of("listener: /config is hello", "read hello", "wrote /notes/java-000000000" + run),
          ending.output().lines().sorted().toList());
      assertEquals(0, ending.status());
    }
  }

  @OnEachJvm
  void theJvmExitsWhenMainReturnsWithAllStillOpen(Jvm jvm) throws Exception {
    check(jvm, "neverClose", "returning");
  }

  @OnEachJvm
  void exitUnderLoadIsClean(Jvm jvm) throws Exception {
    check(jvm, "exitUnderLoad", "exiting");
  }

  @OnEachJvm
  void closeRacingSixteenCallersCompletesEveryFuture(Jvm jvm) throws Exception {
    check(jvm, "raceClose", "all completed");
  }

  @OnEachJvm
  void aThrowingListenerIsLoggedAndHearsTheNextEvent(Jvm jvm) throws Exception {
    Ending ending = jvm.run(directory, "-cp", CLASS_PATH, MAIN, "throwInListener");
    assertEquals(0, ending.status(), ending.output());
    assertLinesMatch(
        List.of(
            ">> date >>",
            ".*: a listener threw",
            "java.lang.ArithmeticException: first",
            ">> trace >>",
            "java.lang.StackOverflowError: second",
            ">> trace >>",
            "heard third"),
        ending.output().lines().toList());
    assertFalse(ending.output().contains("JNI"), ending.output());
  }

  @Test
  void aMillionEventsAndManyChildrenPassInASmallHeap() throws Exception {
    check(Jvm.own(), "flood", "1000000 events, 100000 children");
  }

  @OnEachJvm
  void twoIsolatedClassLoadersWorkAtOnceAndAreCollected(Jvm jvm) throws Exception {
    Ending ending =
        jvm.run(
            directory,
            "-cp",
            CLASSES,
            "io.zoolet.programs.TwoLoaders",
            Jvm.JAR.toString(),
            CLASSES);
    assertEquals(
        new Ending(0, "CHANGED NO_NODE\nCHANGED NO_NODE\ncollected\nCHANGED NO_NODE\n"), ending);
  }

  @Test
  void virtualThreadsWaitWithoutKeepingTheirCarrier() throws Exception {
    Jvm jvm = Jvm.newest();
    assumeTrue(jvm.version() >= 21, "no JDK with virtual threads is installed");
    assertEquals(
        new Ending(0, "50 turns\n"),
        jvm.run(
            directory,
            "-Djdk.virtualThreadScheduler.parallelism=1",
            "-cp",
            CLASS_PATH,
            MAIN,
            "virtualThreads"));
  }

  @Test
  void itWorksAsAModule() throws Exception {
    assertEquals(
        new Ending(0, "returning\n"),
        Jvm.newest()
            .run(
                directory,
                "-p",
                Jvm.JAR.toString(),
                "--add-modules=io.zoolet",
                "--enable-native-access=io.zoolet",
                "-cp",
                CLASSES,
                MAIN,
                "neverClose"));
  }

  @Test
  void aKilledJvmLeavesNoCopyOfTheLibrary() throws Exception {
    Process process = Jvm.own().command(directory, "-cp", CLASS_PATH, MAIN, "awaitKill").start();
    try {
      assertEquals("started", process.inputReader().readLine());
      String mappings = Files.readString(Path.of("/proc/" + process.pid() + "/maps"));
      assertTrue(mappings.contains(directory.toRealPath() + "/tmp/zoolet-"));
    } finally {
      process.destroyForcibly().waitFor();
    }
    assertEquals(List.of(), List.of(directory.resolve("tmp").toFile().list()));
  }

  @Test
  void aPropertyNamesTheLibraryAndAFailureNamesItAndThePlatform() throws Exception {
    Path library = directory.resolve("mine.so");
    String[] arguments = {
      "-Dzoolet.library=" + library, "-Dzoolet.tmpdir=absent", "-cp", CLASS_PATH, MAIN, "start"
    };
    Ending ending = Jvm.own().run(directory, arguments);
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    assertEquals(1, ending.status());
    assertTrue(ending.output().contains("for " + platform + " from " + library), ending.output());

    try (var packed =
        Server.class.getResourceAsStream(
            "native/" + platform + "/" + System.mapLibraryName("zoolet_java"))) {
      Files.copy(packed, library);
    }
    assertEquals(new Ending(0, "started\n"), Jvm.own().run(directory, arguments));
  }
}
