/** ZooKeeper as a library. Its native code needs {@code --enable-native-access=io.zoolet}. */
module io.zoolet {
  exports io.zoolet;
}
