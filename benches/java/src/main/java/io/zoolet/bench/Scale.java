package io.zoolet.bench;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A znode with its data and children: small, or large. */
@State(Scope.Benchmark)
public class Scale {
  static final List<String> ALL = List.of("small", "large");

  @Param({"small", "large"})
  public String size;

  String path;
  byte[] data;
  int children;

  static Scale of(String size) {
    var scale = new Scale();
    scale.size = size;
    scale.prepare();
    return scale;
  }

  @Setup
  public void prepare() {
    boolean isSmall = size.equals("small");
    path = "/" + size;
    data = new byte[isSmall ? 100 : 100_000];
    children = isSmall ? 10 : 1000;
    ThreadLocalRandom.current().nextBytes(data);
  }
}
