import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryForever;

/** Takes commands, a line each, and answers each with a line. Any exception ends it. */
abstract class Program {
  static final String OK = "ok";

  abstract Object obey(String[] command) throws Exception;

  /** Takes the name of a subclass, and the hosts to give to it. */
  public static void main(String[] arguments) {
    try {
      var constructor = Class.forName(arguments[0]).getDeclaredConstructor(String.class);
      var program = (Program) constructor.newInstance(arguments[1]);
      System.out.println("ready");
      var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line; (line = input.readLine()) != null; ) {
        System.out.println(program.obey(line.split(" ")));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  static void expect(Object expected, Object found) {
    if (!Objects.equals(expected, found)) {
      throw new AssertionError("expected " + expected + ", found " + found);
    }
  }

  /** The test gives up if it takes too long. */
  static void until(Callable<Boolean> condition) throws Exception {
    while (!condition.call()) {
      Thread.sleep(2);
    }
  }

  static byte[] bytes(Object value) {
    return value.toString().getBytes(UTF_8);
  }

  static String text(byte[] data) {
    return new String(data, UTF_8);
  }

  static CuratorFramework curator(String hosts) throws InterruptedException {
    var client = CuratorFrameworkFactory.newClient(hosts, 30_000, 30_000, new RetryForever(20));
    client.start();
    client.blockUntilConnected();
    return client;
  }
}
