import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.OpResult;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.Stat;

/**
 * Keeps the ledger that ../clients.py describes, with ZooKeeper's own client. It has no persistent
 * watch, so it restores its watches by setWatches; Curator's cache uses setWatches2.
 */
final class JavaLedger extends Program {
  private final ZooKeeper zk;
  private final BlockingQueue<String> events = new LinkedBlockingQueue<>();
  private int entries;
  private int attempts;

  JavaLedger(String hosts) throws Exception {
    zk =
        new ZooKeeper(
            hosts,
            30_000,
            event -> {
              if (event.getType() != Watcher.Event.EventType.None) {
                events.add(event.getType() + " " + event.getPath());
              }
            });
    zk.addAuthInfo("digest", bytes("user:password"));
    zk.create("/private", bytes("secret"), Ids.CREATOR_ALL_ACL, CreateMode.PERSISTENT);
    var stat = new Stat();
    zk.create("/alive", null, Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL, stat);
    expect(zk.getSessionId(), stat.getEphemeralOwner());
    expect(null, zk.exists("/signal", true));
  }

  @Override
  Object obey(String[] command) throws Exception {
    if (command[0].equals("step")) {
      step(++entries);
      return OK;
    }
    expect("finish", command[0]);
    expect("NodeCreated /signal", events.take());
    expect(zk.getSessionId(), zk.exists("/alive", false).getEphemeralOwner());
    expect(entries, zk.getAllChildrenNumber("/entries"));
    expect(true, zk.whoAmI().stream().anyMatch(identity -> identity.getUser().equals("user")));
    zk.close();
    return entries;
  }

  private void step(int entry) throws Exception {
    var stat = new Stat();
    expect("" + (entry - 1), text(insist(() -> zk.getData("/count", true, stat))));
    expect(entry - 1, stat.getVersion());
    var path = String.format("/entries/%010d", entry - 1);
    var ops =
        List.of(
            Op.setData("/count", bytes(entry), entry - 1),
            Op.create(
                "/entries/", bytes(entry), Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT_SEQUENTIAL));
    try {
      var results = insist(() -> zk.multi(ops));
      expect(entry, ((OpResult.SetDataResult) results.get(0)).getStat().getVersion());
      expect(true, ((OpResult.CreateResult) results.get(1)).getPath().endsWith(path));
    } catch (KeeperException.BadVersionException refused) {
      expect(true, attempts > 1);
    }
    expect("NodeDataChanged /count", events.take());
    var found = insist(() -> zk.multi(List.of(Op.getData(path), Op.getData("/private"))));
    var values = found.stream().map(each -> text(((OpResult.GetDataResult) each).getData()));
    expect(List.of("" + entry, "secret"), values.toList());
  }

  private <T> T insist(Callable<T> call) throws Exception {
    for (attempts = 1; ; attempts++) {
      try {
        return call.call();
      } catch (KeeperException.ConnectionLossException lost) {
        // The next attempt waits for the next connection.
      }
    }
  }
}
