package io.zoolet;

import java.util.List;

/**
 * A znode's access control list.
 *
 * @param acl its entries
 * @param stat whose {@link Stat#aversion} is the version of the list
 */
public record AclStat(List<Acl> acl, Stat stat) {}
