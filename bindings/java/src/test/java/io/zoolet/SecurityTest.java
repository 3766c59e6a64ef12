package io.zoolet;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SecurityTest {
  @TempDir Path directory;

  private void keytool(String arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(Jvm.own().home() + "/bin/keytool"));
    command.addAll(List.of((arguments + " -keystore keys.p12 -storepass password").split(" ")));
    assertEquals(0, new ProcessBuilder(command).directory(directory.toFile()).start().waitFor());
  }

  @Test
  void tlsAndSaslAreSetByKeys() throws Exception {
    keytool("-genkeypair -keyalg RSA -keysize 2048 -dname CN=server -ext san=ip:127.0.0.1");
    keytool("-exportcert -rfc -file trusted.pem");
    Path users =
        Files.writeString(
            directory.resolve("jaas.conf"),
            "Server { org.apache.zookeeper.server.auth.DigestLoginModule required"
                + " user_ann=\"secret\"; };");
    var config =
        Config.inMemory()
            .with("secureClientPort", 0)
            .with("secureClientPortAddress", "127.0.0.1")
            .with("ssl.keyStore.location", directory.resolve("keys.p12"))
            .with("ssl.keyStore.password", "password")
            .with("ssl.clientAuth", "none")
            .with("java.security.auth.login.config", users);
    try (var server = Server.open(config)) {
      var client =
          Client.of("127.0.0.1:" + server.secureClientAddress().orElseThrow().getPort())
              .with("client.secure", true)
              .with("ssl.trustStore.location", directory.resolve("trusted.pem"))
              .with("sasl.user", "ann");
      try (var zk = client.with("sasl.password", "secret").connect()) {
        assertTrue(zk.whoAmI().contains(new Identity("sasl", "ann")));
      }
      assertThrows(
          ZooletException.AuthFailedException.class,
          client.with("sasl.password", "wrong")::connect);
    }
  }
}
