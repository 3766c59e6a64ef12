package io.zoolet;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.concurrent.ThreadLocalRandom;

/** Finds the native library, and loads it. */
final class NativeLibrary {
  private static final String FILE_PROPERTY = "zoolet.library";
  private static final String DIRECTORY_PROPERTY = "zoolet.tmpdir";
  private static final String NAME = System.mapLibraryName("zoolet_java");

  private NativeLibrary() {}

  static void load() {
    String given = System.getProperty(FILE_PROPERTY);
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    try {
      if (given != null) {
        load(Path.of(given));
      } else {
        loadCopy("native/" + platform + "/" + NAME);
      }
    } catch (IOException | UnsatisfiedLinkError cause) {
      String message =
          "cannot load Zoolet's native library for %s from %s: %s (-D%s=FILE names another, and"
              + " -D%s=DIRECTORY where the jar's is unpacked)";
      String source = given != null ? given : "the jar";
      throw (UnsatisfiedLinkError)
          new UnsatisfiedLinkError(
                  message.formatted(platform, source, cause, FILE_PROPERTY, DIRECTORY_PROPERTY))
              .initCause(cause);
    }
  }

  @SuppressWarnings("restricted")
  private static void load(Path file) {
    System.load(file.toAbsolutePath().toString());
  }

  /**
   * A file can be loaded by one class loader only, so each has a copy, which it deletes at once.
   */
  private static void loadCopy(String resource) throws IOException {
    try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
      if (library == null) {
        throw new IOException("it has no " + resource);
      }
      Path directory = newPrivateDirectory();
      Path copy = directory.resolve(NAME);
      try {
        write(library, copy);
        load(copy);
      } finally {
        // Some file systems keep a file that is in use, which is no reason to fail.
        copy.toFile().delete();
        directory.toFile().delete();
      }
    }
  }

  /**
   * As {@link Files#createTempDirectory}, whose SecureRandom takes longer to start than a server.
   */
  private static Path newPrivateDirectory() throws IOException {
    Path parent =
        Path.of(System.getProperty(DIRECTORY_PROPERTY, System.getProperty("java.io.tmpdir")));
    var ownerOnly =
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));
    while (true) {
      String name = "zoolet-" + Long.toHexString(ThreadLocalRandom.current().nextLong());
      try {
        return Files.createDirectory(parent.resolve(name), ownerOnly);
      } catch (FileAlreadyExistsException taken) {
        continue;
      }
    }
  }

  /** As {@link Files#copy}, whose small buffer makes this the slowest part of a first start. */
  private static void write(InputStream library, Path copy) throws IOException {
    try (var file = new FileOutputStream(copy.toFile())) {
      byte[] buffer = new byte[120 << 10];
      for (int length; (length = library.read(buffer)) > 0; ) {
        file.write(buffer, 0, length);
      }
    }
  }
}
