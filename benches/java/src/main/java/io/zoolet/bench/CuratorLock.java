package io.zoolet.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryNTimes;
import org.apache.curator.utils.ZookeeperFactory;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.Stat;

/** Times Curator's {@link InterProcessMutex}, or counts under it. */
public final class CuratorLock {
  private static final String USAGE =
      """
      usage: CuratorLock handover HOSTS PATH SECONDS
             CuratorLock count HOSTS LOCK_PATH COUNTER_PATH N\
      """;
  private static final int PATIENCE_SECONDS = 60;

  private CuratorLock() {}

  public static void main(String[] args) throws Exception {
    if (args.length == 4 && args[0].equals("handover")) {
      handover(args[1], args[2], Double.parseDouble(args[3]));
    } else if (args.length == 5 && args[0].equals("count")) {
      count(args[1], args[2], args[3], Integer.parseInt(args[4]));
    } else {
      System.err.println(USAGE);
      System.exit(2);
    }
  }

  private static void count(String hosts, String lockPath, String counter, int times)
      throws Exception {
    try (var client = connect(hosts, ZooKeeper::new)) {
      var lock = new InterProcessMutex(client, lockPath);
      for (int i = 0; i < times; i++) {
        lock.acquire();
        try {
          long number = Long.parseLong(new String(client.getData().forPath(counter), UTF_8));
          client.setData().forPath(counter, Long.toString(number + 1).getBytes(UTF_8));
        } finally {
          lock.release();
        }
      }
    }
  }

  /** Warms up for as long as it then measures, and prints the median in microseconds. */
  private static void handover(String hosts, String path, double seconds) throws Exception {
    try (var first = new Contender(hosts, path);
        var second = new Contender(hosts, path)) {
      first.acquire().get();
      List<Long> times = new ArrayList<>();
      for (int round = 0; round < 2; round++) {
        times.clear();
        long end = System.nanoTime() + (long) (seconds * 1e9);
        do {
          times.add(first.handTo(second));
          times.add(second.handTo(first));
        } while (System.nanoTime() - end < 0);
      }
      Collections.sort(times);
      System.out.printf(Locale.ROOT, "%.1f%n", times.get(times.size() / 2) / 1e3);
    }
  }

  private static CuratorFramework connect(String hosts, ZookeeperFactory factory)
      throws InterruptedException, IOException {
    var client =
        CuratorFrameworkFactory.builder()
            .connectString(hosts)
            .ensembleTracker(false)
            .retryPolicy(new RetryNTimes(10, 100))
            .zookeeperFactory(factory)
            .build();
    client.start();
    if (!client.blockUntilConnected(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
      client.close();
      throw new IOException("no session with " + hosts);
    }
    return client;
  }

  /** A session with a thread of its own, since the mutex belongs to the thread that took it. */
  private static final class Contender implements AutoCloseable {
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final SynchronousQueue<Thread> watching = new SynchronousQueue<>();
    private final CuratorFramework client;
    private final InterProcessMutex lock;

    Contender(String hosts, String path) throws InterruptedException, IOException {
      client = connect(hosts, (to, timeout, watcher, readOnly) -> new Told(to, timeout, watcher));
      lock = new InterProcessMutex(client, path);
    }

    /** Gives the time at which it got the lock. */
    Future<Long> acquire() {
      return thread.submit(
          () -> {
            lock.acquire();
            return System.nanoTime();
          });
    }

    long handTo(Contender next) throws Exception {
      Future<Long> acquired = next.acquire();
      Thread waiter = next.watching.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
      if (waiter == null) {
        throw new TimeoutException("the next in line set no watch");
      }
      while (waiter.getState() != Thread.State.WAITING) {
        Thread.yield();
      }
      Future<Long> released =
          thread.submit(
              () -> {
                long start = System.nanoTime();
                lock.release();
                return start;
              });
      return acquired.get(PATIENCE_SECONDS, TimeUnit.SECONDS) - released.get();
    }

    @Override
    public void close() {
      thread.shutdownNow();
      client.close();
    }

    /** Tells when the mutex has set its watch on the claim ahead. */
    private final class Told extends ZooKeeper {
      Told(String hosts, int timeout, Watcher watcher) throws IOException {
        super(hosts, timeout, watcher);
      }

      @Override
      public byte[] getData(String path, Watcher watcher, Stat stat)
          throws KeeperException, InterruptedException {
        byte[] data = super.getData(path, watcher, stat);
        if (watcher != null) {
          watching.offer(Thread.currentThread(), PATIENCE_SECONDS, TimeUnit.SECONDS);
        }
        return data;
      }
    }
  }
}
