"""Zoolet against Apache ZooKeeper. `make bench` runs this package."""
