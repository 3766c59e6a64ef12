package io.zoolet.bench;

import static org.apache.zookeeper.CreateMode.EPHEMERAL_SEQUENTIAL;
import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.Collections;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.retry.RetryOneTime;
import org.apache.curator.utils.ZKPaths;
import org.apache.zookeeper.AddWatchMode;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.WatchedEvent;
import org.apache.zookeeper.Watcher.WatcherType;
import org.apache.zookeeper.ZKUtil;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.Stat;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * As {@link OnZoolet}, by the official client and Curator's recipes, at the address that is the
 * property {@code targets}.
 */
@State(Scope.Benchmark)
public class OnZooKeeper {
  private static final byte[] EMPTY = new byte[0];
  private static final String ADDRESS = System.getProperty("targets");
  private static CuratorFramework curator;
  private static ZooKeeper zk;

  /** Once for each JVM. */
  @Setup
  public void open() throws Exception {
    if (zk != null) {
      return;
    }
    curator =
        CuratorFrameworkFactory.builder()
            .connectString(ADDRESS)
            .ensembleTracker(false)
            .retryPolicy(new RetryOneTime(1))
            .build();
    curator.start();
    if (!curator.blockUntilConnected(1, TimeUnit.MINUTES)) {
      throw new IllegalStateException("no session with " + ADDRESS);
    }
    zk = curator.getZookeeperClient().getZooKeeper();
    for (String size : Scale.ALL) {
      Scale scale = Scale.of(size);
      if (zk.exists(scale.path, false) == null) {
        zk.create(scale.path, scale.data, OPEN_ACL_UNSAFE, PERSISTENT);
        zk.multi(
            IntStream.range(0, scale.children)
                .mapToObj(
                    i -> Op.create(scale.path + "/child-" + i, EMPTY, OPEN_ACL_UNSAFE, PERSISTENT))
                .toList());
      }
    }
    ZKPaths.mkdirs(zk, "/group");
  }

  /** A watch that stays armed. */
  @State(Scope.Benchmark)
  public static class Watching {
    final BlockingQueue<WatchedEvent> events = new LinkedBlockingQueue<>();

    @Setup
    public void arm(OnZooKeeper opened, Scale scale) throws Exception {
      zk.addWatch(scale.path, events::add, AddWatchMode.PERSISTENT);
    }

    @TearDown
    public void disarm(Scale scale) throws Exception {
      zk.removeAllWatches(scale.path, WatcherType.Any, false);
    }
  }

  @Benchmark
  public Object get(Scale scale) throws Exception {
    return zk.getData(scale.path, false, new Stat());
  }

  @Benchmark
  public void pipelinedGet(Scale scale, Window window) throws Exception {
    window.enter();
    zk.getData(
        scale.path,
        false,
        (code, path, context, data, stat) -> window.leave(code == 0 ? null : code),
        null);
  }

  @Benchmark
  public Object exists() throws Exception {
    return zk.exists("/small", false);
  }

  @Benchmark
  public Object children(Scale scale) throws Exception {
    return zk.getChildren(scale.path, false);
  }

  @Benchmark
  public Object getAcl() throws Exception {
    return zk.getACL("/small", new Stat());
  }

  @Benchmark
  public long countDescendants(Scale scale) throws Exception {
    return zk.getAllChildrenNumber(scale.path);
  }

  @Benchmark
  public Object ephemerals() throws Exception {
    return zk.getEphemerals("/");
  }

  @Benchmark
  public Object whoAmI() throws Exception {
    return zk.whoAmI();
  }

  @Benchmark
  public Object multiReadOfFive(Scale scale) throws Exception {
    return zk.multi(Collections.nCopies(5, Op.getData(scale.path)));
  }

  @Benchmark
  public int sync() throws Exception {
    var synced = new CompletableFuture<Integer>();
    zk.sync("/", (code, path, context) -> synced.complete(code), null);
    return synced.get();
  }

  @Benchmark
  public Object walk(Scale scale) throws Exception {
    return ZKUtil.listSubTreeBFS(zk, scale.path);
  }

  @Benchmark
  public Object set(Scale scale) throws Exception {
    return zk.setData(scale.path, scale.data, -1);
  }

  @Benchmark
  public void pipelinedSet(Scale scale, Window window) throws Exception {
    window.enter();
    zk.setData(
        scale.path,
        scale.data,
        -1,
        (code, path, context, stat) -> window.leave(code == 0 ? null : code),
        null);
  }

  @Benchmark
  public Object update(Scale scale) throws Exception {
    var stat = new Stat();
    byte[] old = zk.getData(scale.path, false, stat);
    return zk.setData(scale.path, old, stat.getVersion());
  }

  @Benchmark
  public void createAndDelete(Scale scale) throws Exception {
    zk.delete(zk.create("/brief", scale.data, OPEN_ACL_UNSAFE, PERSISTENT), -1);
  }

  @Benchmark
  public void ensurePathAndDeleteAll() throws Exception {
    ZKPaths.mkdirs(zk, "/tree/a/b/c");
    ZKUtil.deleteRecursive(zk, "/tree", 1000);
  }

  @Benchmark
  public Object setAcl() throws Exception {
    return zk.setACL("/small", OPEN_ACL_UNSAFE, -1);
  }

  @Benchmark
  public Object multiOfFive(Scale scale) throws Exception {
    return zk.multi(Collections.nCopies(5, Op.setData(scale.path, scale.data, -1)));
  }

  /** Its events have no data, so that takes a read. */
  @Benchmark
  public Object setAndHearTheData(Scale scale, Watching watching) throws Exception {
    zk.setData(scale.path, scale.data, -1);
    return zk.getData(watching.events.take().getPath(), false, null);
  }

  @Benchmark
  public Object watchOnceSetAndHear(Scale scale) throws Exception {
    var heard = new CompletableFuture<WatchedEvent>();
    zk.getData(scale.path, heard::complete, new Stat());
    zk.setData(scale.path, scale.data, -1);
    return heard.get();
  }

  @Benchmark
  public void openAndCloseSession() throws Exception {
    var connected = new CountDownLatch(1);
    var session = new ZooKeeper(ADDRESS, 10_000, event -> connected.countDown());
    connected.await();
    session.close();
  }

  @Benchmark
  public void lockAndRelease() throws Exception {
    var lock = new InterProcessMutex(curator, "/lock");
    lock.acquire();
    lock.release();
  }

  @Benchmark
  public void takePermitAndRelease() throws Exception {
    new InterProcessSemaphoreV2(curator, "/permits", 2).acquire().close();
  }

  @Benchmark
  public void leadAndResign() throws Exception {
    try (var latch = new LeaderLatch(curator, "/election")) {
      latch.start();
      latch.await();
    }
  }

  @Benchmark
  public void joinGroupAndLeave() throws Exception {
    zk.delete(zk.create("/group/member-", EMPTY, OPEN_ACL_UNSAFE, EPHEMERAL_SEQUENTIAL), -1);
  }

  @Benchmark
  public void raiseLowerAndPassBarrier() throws Exception {
    var barrier = new DistributedBarrier(curator, "/barrier");
    barrier.setBarrier();
    barrier.removeBarrier();
    barrier.waitOnBarrier();
  }

  @Benchmark
  public void meetTwice() throws Exception {
    var barrier = new DistributedDoubleBarrier(curator, "/rendezvous", 1);
    barrier.enter();
    barrier.leave();
  }

  @Benchmark
  public long addToCounter() throws Exception {
    return new DistributedAtomicLong(curator, "/counter", new RetryOneTime(1))
        .increment()
        .postValue();
  }
}
