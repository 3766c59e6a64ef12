package io.zoolet.bench;

import java.util.concurrent.Semaphore;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Keeps a number of calls in flight: each starts when an earlier one has completed. */
@State(Scope.Benchmark)
public class Window {
  @Param({"100"})
  public int inFlight;

  private Semaphore room;
  private volatile Object failure;

  @Setup
  public void prepare() {
    room = new Semaphore(inFlight);
  }

  void enter() throws InterruptedException {
    room.acquire();
  }

  /** {@code error} is null after a success. */
  void leave(Object error) {
    if (error != null) {
      failure = error;
    }
    room.release();
  }

  @TearDown(Level.Iteration)
  public void drain() throws InterruptedException {
    room.acquire(inFlight);
    room.release(inFlight);
    if (failure != null) {
      throw new IllegalStateException("a call failed: " + failure);
    }
  }
}
