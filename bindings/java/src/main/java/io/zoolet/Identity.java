package io.zoolet;

/**
 * Who a session has proved to be.
 *
 * @param scheme such as {@code digest} or {@code ip}
 * @param user the name in that scheme
 */
public record Identity(String scheme, String user) {}
