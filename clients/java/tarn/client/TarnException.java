package tarn.client;

/** A failure whose message is meant for the user. A server's refusal is kept word for word. */
public final class TarnException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String type;

  /** The type is one of the API's, or "unreachable". */
  public TarnException(String type, String message) {
    super(message);
    this.type = type;
  }

  public static TarnException invalid(String message) {
    return new TarnException("invalid", message);
  }

  public String type() {
    return type;
  }
}
