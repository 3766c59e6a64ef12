package io.zoolet.bench;

import io.zoolet.Acl;
import io.zoolet.Barrier;
import io.zoolet.Counter;
import io.zoolet.Election;
import io.zoolet.Event;
import io.zoolet.Group;
import io.zoolet.Lock;
import io.zoolet.Op;
import io.zoolet.Permission;
import io.zoolet.ReadOp;
import io.zoolet.Rendezvous;
import io.zoolet.Role;
import io.zoolet.Semaphore;
import io.zoolet.Server;
import io.zoolet.Session;
import io.zoolet.Watch;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Calls to servers in this JVM, whose zoo.cfg files are the property {@code targets}. {@link
 * OnZooKeeper} has the same methods.
 */
@State(Scope.Benchmark)
public class OnZoolet {
  private static final byte[] EMPTY = new byte[0];
  private static Server server;
  private static Session zk;

  /** Once for each JVM: a session with a server that does not lead, if there is one. */
  @Setup
  public void open() throws InterruptedException {
    if (zk != null) {
      return;
    }
    var servers =
        Stream.of(System.getProperty("targets").split(","))
            .map(Path::of)
            .map(Server::fromConfig)
            .toList();
    for (Server each : servers) {
      each.session().close();
    }
    server =
        servers.stream()
            .filter(each -> each.status().role() != Role.LEADER)
            .findAny()
            .orElse(servers.get(0));
    zk = server.session();
    for (String size : Scale.ALL) {
      Scale scale = Scale.of(size);
      if (zk.exists(scale.path).isEmpty()) {
        zk.create(scale.path, scale.data);
        zk.multi(
            IntStream.range(0, scale.children)
                .mapToObj(i -> Op.create(scale.path + "/child-" + i, EMPTY))
                .toList());
      }
    }
  }

  /** A watch that stays armed. */
  @State(Scope.Benchmark)
  public static class Watching {
    final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
    private Watch watch;

    @Setup
    public void arm(OnZoolet opened, Scale scale) throws InterruptedException {
      watch = zk.watch(scale.path, events::add);
    }

    @TearDown
    public void disarm() {
      watch.close();
    }
  }

  @Benchmark
  public Object get(Scale scale) throws Exception {
    return zk.get(scale.path);
  }

  @Benchmark
  public void pipelinedGet(Scale scale, Window window) throws Exception {
    window.enter();
    zk.getAsync(scale.path).whenComplete((znode, failure) -> window.leave(failure));
  }

  @Benchmark
  public Object exists() throws Exception {
    return zk.exists("/small");
  }

  @Benchmark
  public Object children(Scale scale) throws Exception {
    return zk.children(scale.path);
  }

  @Benchmark
  public Object getAcl() throws Exception {
    return zk.getAcl("/small");
  }

  @Benchmark
  public long countDescendants(Scale scale) throws Exception {
    return zk.countDescendants(scale.path);
  }

  @Benchmark
  public Object ephemerals() throws Exception {
    return zk.ephemerals("/");
  }

  @Benchmark
  public Object whoAmI() throws Exception {
    return zk.whoAmI();
  }

  @Benchmark
  public Object multiReadOfFive(Scale scale) throws Exception {
    return zk.multiRead(Collections.nCopies(5, ReadOp.get(scale.path)));
  }

  @Benchmark
  public void sync() throws Exception {
    zk.sync();
  }

  @Benchmark
  public Object walk(Scale scale) throws Exception {
    return zk.walk(scale.path);
  }

  @Benchmark
  public Object set(Scale scale) throws Exception {
    return zk.set(scale.path, scale.data);
  }

  @Benchmark
  public void pipelinedSet(Scale scale, Window window) throws Exception {
    window.enter();
    zk.setAsync(scale.path, scale.data).whenComplete((stat, failure) -> window.leave(failure));
  }

  @Benchmark
  public Object update(Scale scale) throws Exception {
    return zk.update(scale.path, old -> old);
  }

  @Benchmark
  public void createAndDelete(Scale scale) throws Exception {
    zk.delete(zk.create("/brief", scale.data));
  }

  @Benchmark
  public void ensurePathAndDeleteAll() throws Exception {
    zk.ensurePath("/tree/a/b/c");
    zk.deleteAll("/tree");
  }

  @Benchmark
  public Object setAcl() throws Exception {
    return zk.setAcl("/small", List.of(Acl.anyone(Permission.ALL)), Session.ANY_VERSION);
  }

  @Benchmark
  public Object multiOfFive(Scale scale) throws Exception {
    return zk.multi(Collections.nCopies(5, Op.set(scale.path, scale.data)));
  }

  @Benchmark
  public Object setAndHearTheData(Scale scale, Watching watching) throws Exception {
    zk.set(scale.path, scale.data);
    return watching.events.take().data();
  }

  @Benchmark
  public Object watchOnceSetAndHear(Scale scale) throws Exception {
    var heard = new CompletableFuture<Event>();
    zk.getAndWatch(scale.path, heard::complete);
    zk.set(scale.path, scale.data);
    return heard.get();
  }

  @Benchmark
  public void openAndCloseSession() throws Exception {
    server.session().close();
  }

  @Benchmark
  public void lockAndRelease() throws Exception {
    new Lock(zk, "/lock").acquire().release();
  }

  @Benchmark
  public void takePermitAndRelease() throws Exception {
    new Semaphore(zk, "/permits", 2).acquire().release();
  }

  @Benchmark
  public void leadAndResign() throws Exception {
    new Election(zk, "/election").campaign(EMPTY).release();
  }

  @Benchmark
  public void joinGroupAndLeave() throws Exception {
    new Group(zk, "/group").join(EMPTY).release();
  }

  @Benchmark
  public void raiseLowerAndPassBarrier() throws Exception {
    var barrier = new Barrier(zk, "/barrier");
    barrier.raise();
    barrier.lower();
    barrier.pass();
  }

  @Benchmark
  public void meetTwice() throws Exception {
    var rendezvous = new Rendezvous(zk, "/rendezvous", 1);
    rendezvous.meet();
    rendezvous.meet();
  }

  @Benchmark
  public long addToCounter() throws Exception {
    return new Counter(zk, "/counter").add(1);
  }
}
