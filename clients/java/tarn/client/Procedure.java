package tarn.client;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A procedure in terms of no engine. A call gives rows, which have the columns. */
public record Procedure(
    String name, String description, List<Field> parameters, List<Field> columns, Body body) {

  /** A value is a String, a Boolean, a Long, a Map of Strings, a List of them or an Instant, in this order. */
  public enum Type {
    TEXT,
    FLAG,
    NUMBER,
    MAP,
    LIST,
    TIME
  }

  /** A parameter or a column. */
  public record Field(String name, Type type, boolean required) {
    public static Field required(String name) {
      return new Field(name, Type.TEXT, true);
    }

    public static Field optional(String name, Type type) {
      return new Field(name, type, false);
    }
  }

  /** The server, and the revision that the calling session is on. */
  public record Session(Api api, String revision) {}

  /** If tablesChanged, the name of a table may now stand for other rows than before. */
  public record Outcome(List<List<Object>> rows, boolean tablesChanged) {
    /** Returns an outcome of one row. */
    public static Outcome of(List<Object> row, boolean tablesChanged) {
      return new Outcome(List.of(row), tablesChanged);
    }
  }

  /** Gets the arguments that were given, by name, in a map that it may change. */
  public interface Body {
    Outcome run(Session session, Map<String, Object> arguments);
  }

  /** Takes a value for each parameter, which is null if it was left out. */
  public Outcome call(Session session, List<Object> values) {
    Map<String, Object> arguments = new HashMap<>();
    for (int i = 0; i < parameters.size(); i++) {
      Field parameter = parameters.get(i);
      Object value = values.get(i);
      check(parameter, value);
      if (value != null) {
        arguments.put(parameter.name(), value);
      }
    }
    return body.run(session, arguments);
  }

  private void check(Field parameter, Object value) {
    String argument = "the argument " + parameter.name() + " of " + name;
    if (value == null && parameter.required()) {
      throw TarnException.invalid(argument + " cannot be NULL");
    }
    // The server reads an empty revision as main, and an empty expected_head as no condition.
    if ("".equals(value) && !parameter.name().equals("message")) {
      throw TarnException.invalid(argument + " cannot be empty");
    }
    Object items = value instanceof Map<?, ?> map ? map.values() : value;
    if (items instanceof Collection<?> all && all.stream().anyMatch(item -> item == null)) {
      throw TarnException.invalid(argument + " cannot hold NULL");
    }
  }
}
