package io.zoolet.programs;

import io.zoolet.Config;
import io.zoolet.Feed;
import io.zoolet.Held;
import io.zoolet.Lock;
import io.zoolet.Op;
import io.zoolet.Server;
import io.zoolet.Session;
import io.zoolet.TestingServer;
import io.zoolet.ZooletException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** The programs that {@code ProcessTest} runs. The argument names one. */
public final class Programs {
  private static final byte[] EMPTY = new byte[0];

  private Programs() {}

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, thrown) -> {
          thrown.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
    Programs.class.getDeclaredMethod(args[0]).invoke(null);
  }

  static void start() {
    Server.inMemory();
    System.out.println("started");
  }

  static void awaitKill() throws IOException {
    start();
    System.in.read();
  }

  static void neverClose() throws Exception {
    var server = new TestingServer();
    for (Session zk :
        List.of(server.server().session(), Session.connect(server.getConnectString()))) {
      zk.withExecutor(Runnable::run).watch("/", event -> {});
      new Lock(zk, "/lock").acquireAsync();
      keepBusy(zk);
    }
    System.out.println("returning");
  }

  static void exitUnderLoad() throws Exception {
    Session zk = Server.open(Path.of("data")).session();
    for (int i = 0; i < 4; i++) {
      new Thread(
              new FutureTask<>(
                  () -> {
                    while (true) {
                      zk.set("/", zk.get("/").data());
                    }
                  }))
          .start();
    }
    keepBusy(zk);
    System.out.println("exiting");
    System.exit(0);
  }

  /** Returns once each event of a watch is causing the next. */
  private static void keepBusy(Session zk) throws InterruptedException {
    var events = new CountDownLatch(100);
    String path = zk.create("/busy" + zk.id(), EMPTY);
    zk.watch(
        path,
        event -> {
          events.countDown();
          zk.setAsync(path, EMPTY);
        });
    zk.set(path, EMPTY);
    events.await();
  }

  static void raceClose() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(16);
    for (int round = 0; round < 12; round++) {
      var server = Server.open(Config.inMemory().listen("127.0.0.1:0"));
      int port = server.clientAddress().orElseThrow().getPort();
      Session zk = round % 3 == 0 ? Session.connect("127.0.0.1:" + port) : server.session();
      Queue<CompletableFuture<?>> futures = new ConcurrentLinkedQueue<>();
      var busy = new CountDownLatch(16);
      List<Future<?>> callers = new ArrayList<>();
      for (int i = 0; i < 16; i++) {
        callers.add(pool.submit(() -> callUntilClosed(zk, futures, busy)));
      }
      busy.await();
      Runnable closing = round % 3 == 1 ? server::close : zk::close;
      var alsoClosing = CompletableFuture.runAsync(closing);
      closing.run();
      alsoClosing.get();
      for (var caller : callers) {
        caller.get();
      }
      futures.forEach(future -> future.handle((value, failure) -> 0).join());
      server.close();
    }
    pool.shutdown();
    System.out.println("all completed");
  }

  private static Void callUntilClosed(
      Session zk, Queue<CompletableFuture<?>> futures, CountDownLatch busy)
      throws InterruptedException {
    for (boolean isFirst = true; ; isFirst = false) {
      try {
        futures.add(zk.setAsync("/", EMPTY));
        futures.add(zk.getAsync("/"));
        futures.add(zk.subscribe(Feed.znode("/quiet")).receiveAsync());
        if (isFirst) {
          futures.add(new Lock(zk, "/lock").acquireAsync());
          busy.countDown();
        }
        zk.watch("/", event -> {}).close();
        zk.get("/");
        zk.set("/", EMPTY);
      } catch (IllegalStateException closed) {
        return null;
      } catch (ZooletException failure) {
        // A write that was on its way may have happened.
        if (!failure.isOutcomeUnknown()) {
          throw failure;
        }
      }
    }
  }

  static void throwInListener() throws InterruptedException {
    try (var server = Server.inMemory();
        var zk = server.session()) {
      var heard = new CountDownLatch(1);
      zk.watch(
          Feed.tree("/"),
          event -> {
            switch (event.path()) {
              case "/first" -> throw new ArithmeticException("first");
              case "/second" -> throw new StackOverflowError("second");
              default -> heard.countDown();
            }
          });
      zk.transaction()
          .create("/first", EMPTY)
          .create("/second", EMPTY)
          .create("/third", EMPTY)
          .commit();
      heard.await();
      System.out.println("heard third");
    }
  }

  static void flood() throws InterruptedException {
    try (var server = Server.inMemory();
        var zk = server.session()) {
      zk.create("/a", EMPTY);
      var events = new AtomicInteger();
      var heard = new Semaphore(0);
      zk.watch(
          "/a",
          event -> {
            if (event.stat().orElseThrow().version() == events.incrementAndGet()) {
              heard.release();
            }
          });
      var sets = Collections.nCopies(1000, Op.set("/a", new byte[100]));
      // In bursts that the feed's queue holds: beyond that, it would rightly start afresh.
      for (int burst = 0; burst < 10; burst++) {
        for (int i = 0; i < 100; i++) {
          zk.multi(sets);
        }
        heard.acquire(100_000);
      }
      for (int i = 0; i < 100; i++) {
        zk.multi(
            IntStream.range(i * 1000, i * 1000 + 1000)
                .mapToObj(n -> Op.create("/a/child-" + n, EMPTY))
                .toList());
      }
      System.out.println(events + " events, " + Set.copyOf(zk.children("/a")).size() + " children");
    }
  }

  /** With one carrier, a waiter that kept it would never let the holder release. */
  static void virtualThreads() throws Exception {
    var pool =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try (var server = Server.inMemory();
        var zk = server.session()) {
      Future<?> interrupted;
      var lock = new Lock(zk, "/lock");
      try (Held held = lock.acquire()) {
        interrupted = pool.submit(lock::acquire);
        while (zk.children("/lock").size() < 2) {
          Thread.sleep(1);
        }
        interrupted.cancel(true);
        while (zk.children("/lock").size() > 1 && held.isHeld()) {
          Thread.sleep(1);
        }
      }
      // A listener waits for a lock, which a virtual thread must make calls to give up.
      Held awaited = lock.acquire();
      var listening = new FutureTask<>(() -> lock.acquire().releaseAsync());
      zk.onState(state -> listening.run());
      while (zk.children("/lock").size() < 2) {
        Thread.sleep(1);
      }
      Callable<Object> giveUp =
          () -> {
            Thread caller = Thread.currentThread();
            zk.ensurePath("/updated");
            zk.update("/updated", old -> Thread.currentThread() == caller ? old : null);
            awaited.release();
            return listening.get();
          };
      pool.submit(giveUp).get();
      Callable<Object> turn =
          () -> {
            try (Held held = lock.acquire()) {
              Thread.sleep(1);
              return zk.multi(List.of(held.check(), Op.set("/", EMPTY)));
            }
          };
      for (var each : pool.invokeAll(Collections.nCopies(50, turn))) {
        each.get();
      }
      System.out.println(zk.get("/").stat().version() + " turns");
    }
    while (Thread.getAllStackTraces().keySet().stream()
        .anyMatch(thread -> thread.getName().startsWith("zoolet"))) {
      Thread.sleep(10);
    }
  }
}
