import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.cache.TreeCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.framework.recipes.nodes.GroupMember;
import org.apache.curator.framework.recipes.shared.SharedCount;
import org.apache.curator.framework.state.ConnectionState;

/** Two Curator clients count under a mutex and a semaphore, while caches and recipes look on. */
@SuppressWarnings("deprecation") // TreeCache, which is still widely used.
final class CuratorWork extends Program {
  private final List<CuratorFramework> clients;
  private final List<ConnectionState> states = new CopyOnWriteArrayList<>();
  private final List<LeaderLatch> latches = new ArrayList<>();
  private final List<GroupMember> members = new ArrayList<>();
  private final ExecutorService threads = Executors.newFixedThreadPool(2);
  private final CuratorCache cache;
  private final TreeCache treeCache;
  private final SharedCount shared;
  private int steps;

  CuratorWork(String hosts) throws Exception {
    clients = List.of(curator(hosts), curator(hosts));
    var first = clients.get(0);
    for (var path : List.of("/counts/mutex", "/counts/semaphore")) {
      first.create().creatingParentsIfNeeded().forPath(path, bytes(0));
    }
    for (var client : clients) {
      client.getConnectionStateListenable().addListener((same, state) -> states.add(state));
      var latch = new LeaderLatch(client, "/latch", "" + latches.size());
      latch.start();
      latches.add(latch);
      until(() -> latch.getParticipants().size() == latches.size());
      var member = new GroupMember(client, "/group", "" + members.size());
      member.start();
      members.add(member);
    }
    cache = CuratorCache.build(first, "/counts");
    cache.start();
    treeCache = new TreeCache(clients.get(1), "/counts").start();
    shared = new SharedCount(first, "/shared", 0);
    shared.start();
  }

  @Override
  Object obey(String[] command) throws Exception {
    if (command[0].equals("step")) {
      step();
      return OK;
    }
    expect("finish", command[0]);
    expect(true, states.contains(ConnectionState.RECONNECTED));
    expect(false, states.contains(ConnectionState.LOST));
    until(() -> members.stream().allMatch(member -> member.getCurrentMembers().size() == 2));
    members.get(1).close();
    until(() -> members.get(0).getCurrentMembers().size() == 1);
    until(() -> latches.stream().filter(LeaderLatch::hasLeadership).count() == 1);
    int leader = latches.get(0).hasLeadership() ? 0 : 1;
    latches.get(leader).close();
    latches.get(1 - leader).await();
    return steps;
  }

  private void step() throws Exception {
    var tasks = clients.stream().<Callable<Object>>map(client -> () -> count(client)).toList();
    for (var outcome : threads.invokeAll(tasks)) {
      outcome.get();
    }
    var total = "" + 2 * ++steps;
    clients.get(1).setData().forPath("/shared", ByteBuffer.allocate(4).putInt(steps).array());
    until(() -> shared.getCount() == steps);
    for (var path : List.of("/counts/mutex", "/counts/semaphore")) {
      until(() -> cache.get(path).filter(it -> text(it.getData()).equals(total)).isPresent());
      until(
          () -> {
            var found = treeCache.getCurrentData(path);
            return found != null && text(found.getData()).equals(total);
          });
    }
  }

  private static Object count(CuratorFramework client) throws Exception {
    var mutex = new InterProcessMutex(client, "/mutex");
    mutex.acquire();
    increment(client, "/counts/mutex");
    mutex.release();
    var lease = new InterProcessSemaphoreV2(client, "/semaphore", 1).acquire();
    increment(client, "/counts/semaphore");
    lease.close();
    return OK;
  }

  /** With no version, so that only a lock keeps it right. */
  private static void increment(CuratorFramework client, String path) throws Exception {
    int count = Integer.parseInt(text(client.getData().forPath(path)));
    client.setData().forPath(path, bytes(count + 1));
  }
}
