"""Tests of `zoolet serve` as real processes. ZOOLET names a binary other than the release build."""
