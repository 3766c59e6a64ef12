package io.zoolet;

import java.lang.System.Logger.Level;
import java.util.List;

/** Passes the native library's log to the {@link System.Logger} named {@code io.zoolet}. */
final class Log extends Receiver {
  /** The native library numbers these from 1. */
  private static final List<Level> LEVELS =
      List.of(Level.DEBUG, Level.INFO, Level.WARNING, Level.ERROR);

  /** Starting the logging system is slow, so that waits until it is needed. */
  private static final class Lazy {
    static final System.Logger LOGGER = System.getLogger("io.zoolet");
  }

  private Log() {}

  static void error(String message, Throwable thrown) {
    Lazy.LOGGER.log(Level.ERROR, message, thrown);
  }

  /** The least level that is wanted now. */
  static Level wanted() {
    for (Level level : LEVELS) {
      if (Lazy.LOGGER.isLoggable(level)) {
        return level;
      }
    }
    return Level.ERROR;
  }

  /** A native logger, which lasts as long as {@code delivery}. */
  static Handle open(Delivery delivery, Level least) {
    var arguments = new Arguments().integer(LEVELS.indexOf(least) + 1);
    long id = delivery.handle.ask(Operation.NEW_LOGGER, arguments, new Log()).number();
    return delivery.handle.adopt(new Handle(id, Operation.CANCEL_LOGGER));
  }

  @Override
  byte[] answer(Reply message) {
    Lazy.LOGGER.log(LEVELS.get(message.checked().integer() - 1), message.text());
    return null;
  }
}
