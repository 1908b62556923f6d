package tarn.client;

import java.util.Locale;
import java.util.Map;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Type;

/** How many rows a query asks for. Only a limit that the user gave may cut its result short. */
record Limit(long rows, boolean isGiven) {
  static final Field PARAMETER = Field.optional("limit", Type.NUMBER);

  /** Takes the limit out of the arguments. Without one, it is the most that the server gives. */
  static Limit take(Map<String, Object> arguments, long most) {
    if (!(arguments.remove(PARAMETER.name()) instanceof Long given)) {
      return new Limit(most, false);
    }
    if (given < 1 || given > most) {
      throw TarnException.invalid("the argument limit must be from 1 to " + most + ", not " + given);
    }
    return new Limit(given, true);
  }

  /** Fails if rows are missing. What is such as "rows of NS.T differ", and remedy says how to have fewer. */
  void check(long received, long total, String what, String remedy) {
    long expected = isGiven ? Math.min(rows, total) : total;
    if (received >= expected) {
      return;
    }
    String message = String.format(Locale.ROOT, "%,d %s, and the server gives only %,d: ", total, what, received);
    String first = received == 0 ? "" : ", or pass limit => " + received + " to get the first of them";
    throw new TarnException("too_large", message + remedy + first);
  }
}
