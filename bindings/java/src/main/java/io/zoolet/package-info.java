/**
 * ZooKeeper as a library: a durable, replicated znode tree in your own process.
 *
 * <p>A {@link io.zoolet.Server} is one replica, described by a {@link io.zoolet.Config}. A {@link
 * io.zoolet.Session} reads and writes it, or an ensemble elsewhere. A {@link io.zoolet.Feed} tells
 * of every change. {@link io.zoolet.Lock}, {@link io.zoolet.Semaphore}, {@link io.zoolet.Election},
 * {@link io.zoolet.Group}, {@link io.zoolet.Barrier}, {@link io.zoolet.Rendezvous} and {@link
 * io.zoolet.Counter} are the recipes. {@link io.zoolet.TestingServer} and {@link
 * io.zoolet.TestingCluster} are for your own tests.
 *
 * <p>No argument may be null. The log goes to the {@link java.lang.System.Logger} {@code
 * io.zoolet}.
 */
package io.zoolet;
