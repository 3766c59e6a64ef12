package io.zoolet.programs;

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** Loads the jar as an application server does: more than once, and unseen by the system loader. */
public final class TwoLoaders {
  private TwoLoaders() {}

  public static void main(String[] args) throws Exception {
    URL[] urls = {Path.of(args[0]).toUri().toURL(), Path.of(args[1]).toUri().toURL()};
    for (var loader : runAtOnce(urls, 2)) {
      while (loader.get() != null) {
        System.gc();
        Thread.sleep(10);
      }
    }
    System.out.println("collected");
    runAtOnce(urls, 1);
  }

  private static List<Reference<ClassLoader>> runAtOnce(URL[] urls, int count) throws Exception {
    List<Reference<ClassLoader>> loaders = new ArrayList<>();
    List<Object> tenants = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      var loader = new URLClassLoader(urls, ClassLoader.getPlatformClassLoader());
      loaders.add(new WeakReference<>(loader));
      tenants.add(loader.loadClass("io.zoolet.programs.Tenant").getConstructor().newInstance());
    }
    for (Object tenant : tenants) {
      System.out.println(((Callable<?>) tenant).call());
      ((AutoCloseable) tenant).close();
    }
    return loaders;
  }
}
