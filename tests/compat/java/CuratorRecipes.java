import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.StandardLockInternalsDriver;

/** Curator's recipes, under the same commands as ../programs/session.rs. */
final class CuratorRecipes extends Program {
  /** Curator's own driver looks for the number after "lock-", which kazoo's names lack. */
  private static final class ByNumber extends StandardLockInternalsDriver {
    @Override
    public String fixForSorting(String name, String lockName) {
      return name.substring(name.length() - 10);
    }
  }

  private final CuratorFramework client;
  private InterProcessMutex held;

  CuratorRecipes(String hosts) throws Exception {
    client = curator(hosts);
  }

  @Override
  Object obey(String[] command) throws Exception {
    switch (command[0]) {
      case "get" -> {
        return text(client.getData().forPath(command[1]));
      }
      case "hosts" -> {
        return client.getZookeeperClient().getCurrentConnectionString();
      }
      case "set" -> client.setData().forPath(command[1], bytes(command[2]));
      case "acquire" -> (held = lock(command[1], command[2])).acquire();
      case "release" -> held.release();
      case "raise" -> new DistributedBarrier(client, command[1]).setBarrier();
      case "lower" -> new DistributedBarrier(client, command[1]).removeBarrier();
      case "pass" -> new DistributedBarrier(client, command[1]).waitOnBarrier();
      // The server answers a later read only after it.
      case "sync" -> client.sync().forPath("/");
      default -> throw new IllegalArgumentException(command[0]);
    }
    return OK;
  }

  private InterProcessMutex lock(String kind, String path) {
    return switch (kind) {
      case "lock" ->
          new InterProcessMutex(client, path) {
            @Override
            protected byte[] getLockNodeBytes() {
              return bytes("curator");
            }
          };
      case "by-number" -> new InterProcessMutex(client, path, new ByNumber());
      case "read" -> new InterProcessReadWriteLock(client, path).readLock();
      case "write" -> new InterProcessReadWriteLock(client, path).writeLock();
      default -> throw new IllegalArgumentException(kind);
    };
  }
}
