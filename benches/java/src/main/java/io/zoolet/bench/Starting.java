package io.zoolet.bench;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** How long a test server takes until it serves. Closing is not counted. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
public class Starting {
  private AutoCloseable started;

  @TearDown(Level.Iteration)
  public void close() throws Exception {
    started.close();
  }

  @Benchmark
  public void zoolet() {
    started = new io.zoolet.TestingServer();
  }

  @Benchmark
  public void zookeeper() throws Exception {
    started = new org.apache.curator.test.TestingServer();
  }
}
