package io.zoolet;

/**
 * What a read found, with the one-shot watch that it set.
 *
 * @param <T> the kind of answer
 * @param value the answer
 * @param watch to close if the event is no longer wanted
 */
public record Watched<T>(T value, Watch watch) {}
