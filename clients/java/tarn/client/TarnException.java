package tarn.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;

/** A failure whose message is meant for the user. A server's refusal is kept word for word. */
public final class TarnException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String type;
  private final transient JsonNode conflicts;

  /** The type is one of the API's, or "unreachable". */
  public TarnException(String type, String message) {
    this(type, message, MissingNode.getInstance());
  }

  TarnException(String type, String message, JsonNode conflicts) {
    super(message);
    this.type = type;
    this.conflicts = conflicts;
  }

  public static TarnException invalid(String message) {
    return new TarnException("invalid", message);
  }

  public String type() {
    return type;
  }

  /** Returns the entries that a merge could not merge. Other failures have none. */
  JsonNode conflicts() {
    return conflicts;
  }
}
