package io.zoolet;

import static java.util.Objects.requireNonNull;

import java.util.List;

/** One part of a {@linkplain Session#multi multi}. It has its own copy of the data. */
public final class Op {
  private final String name;
  private final String path;
  private final byte[] details;

  private Op(String name, String path, Arguments details) {
    this.name = name;
    this.path = requireNonNull(path, "path");
    this.details = details.toBytes();
  }

  /** Creates a persistent znode with the session's default ACL. */
  public static Op create(String path, byte[] data) {
    return create(path, data, CreateMode.PERSISTENT);
  }

  /** Creates a znode with the session's default ACL. */
  public static Op create(String path, byte[] data, CreateMode mode) {
    return new Op("create", path, new Arguments().bytes(data).mode(mode));
  }

  /** Creates a znode with an ACL of its own. */
  public static Op createWith(String path, byte[] data, CreateMode mode, List<Acl> acl) {
    return new Op("createWith", path, new Arguments().bytes(data).mode(mode).acl(acl));
  }

  /** Sets a znode's data. */
  public static Op set(String path, byte[] data) {
    return set(path, data, Session.ANY_VERSION);
  }

  /** Sets a znode's data, if its {@link Stat#version} is {@code version}. */
  public static Op set(String path, byte[] data, int version) {
    return new Op("set", path, new Arguments().bytes(data).integer(version));
  }

  /** Deletes a znode. */
  public static Op delete(String path) {
    return delete(path, Session.ANY_VERSION);
  }

  /** Deletes a znode, if its {@link Stat#version} is {@code version}. */
  public static Op delete(String path, int version) {
    return new Op("delete", path, new Arguments().integer(version));
  }

  /** Fails the multi unless the znode exists and its {@link Stat#version} is {@code version}. */
  public static Op check(String path, int version) {
    return new Op("check", path, new Arguments().integer(version));
  }

  static void write(Arguments to, Op op) {
    to.text(op.name).text(op.path).append(op.details);
  }

  @Override
  public String toString() {
    return "Op[" + name + " " + path + "]";
  }
}
