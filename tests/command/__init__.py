"""The `zoolet` command, run as a user would run it."""
