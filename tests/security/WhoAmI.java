import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/**
 * Logs in to each server with ZooKeeper's own client, and keeps a large value that only it may
 * read. Prints a line for each: its identities, or that it was refused.
 */
public final class WhoAmI {
    public static void main(String[] servers) throws Exception {
        for (String server : servers) {
            System.out.write((visit(server) + "\n").getBytes(StandardCharsets.UTF_8));
        }
        System.out.flush();
    }

    private static String visit(String server) throws Exception {
        var login = new CompletableFuture<KeeperState>();
        var zk = new ZooKeeper(server, 60_000, event -> {
            if (event.getState() != KeeperState.SyncConnected) {
                login.complete(event.getState());
            }
        });
        try {
            KeeperState state = login.get(60, TimeUnit.SECONDS);
            // The refusal and the end of the connection reach two threads of the client, which race.
            if (state == KeeperState.AuthFailed || state == KeeperState.Disconnected) {
                return "refused";
            } else if (state != KeeperState.SaslAuthenticated) {
                return state.toString();
            }
            byte[] value = "0123456789".repeat(90_000).getBytes(StandardCharsets.UTF_8);
            zk.create("/java", value, ZooDefs.Ids.CREATOR_ALL_ACL, CreateMode.PERSISTENT);
            if (!Arrays.equals(zk.getData("/java", false, null), value)) {
                return "another value";
            }
            return String.join(" | ", zk.whoAmI().stream()
                .map(who -> who.getAuthScheme() + ":" + who.getUser()).sorted().toList());
        } finally {
            zk.close();
        }
    }
}
