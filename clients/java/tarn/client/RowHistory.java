package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;
import static tarn.client.Procedures.NAME;
import static tarn.client.Procedures.START;
import static tarn.client.Procedures.keyColumns;
import static tarn.client.Procedures.rename;
import static tarn.client.Procedures.row;
import static tarn.client.Procedures.text;
import static tarn.client.Procedures.texts;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.Procedure.Type;

/** Tells which rows changed, and in which commit. Trino reserves the API's names table, from and where. */
final class RowHistory {
  static final Procedure DIFF =
      new Procedure("diff_rows", "Lists the rows of a table that differ between two revisions",
          List.of(NAME, required("before"), required("after"), optional("merge_base", Type.FLAG),
              optional("key", Type.TEXT), optional("filter", Type.TEXT), Limit.PARAMETER),
          List.of(required("change"), optional("before", Type.TEXT), optional("after", Type.TEXT),
              optional("key", Type.LIST)),
          RowHistory::diff);

  static final Procedure BLAME =
      new Procedure("blame", "Lists rows of a table, each with the commit that last changed it",
          List.of(NAME, required("filter"), START, Limit.PARAMETER),
          List.of(required("row"), required("commit"), required("author"), optional("time", Type.TIME),
              required("message")),
          RowHistory::blame);

  private static final long MOST_DIFFERING = 100_000;
  private static final long MOST_BLAMED = 10_000;
  private static final String NARROW = "narrow the call with its argument filter";

  private RowHistory() {}

  private static Outcome diff(Session session, Map<String, Object> arguments) {
    Limit limit = Limit.take(arguments, MOST_DIFFERING);
    rename(arguments, "before", "from");
    rename(arguments, "after", "to");
    if (arguments.get("key") instanceof String key) {
      arguments.put("key", String.join(",", keyColumns(key)));
    }
    JsonNode diff = session.api().get("diff/rows", query(arguments, limit));

    List<String> key = texts(diff, "/key");
    List<List<Object>> rows = new ArrayList<>();
    for (JsonNode change : diff.path("rows")) {
      rows.add(Arrays.asList(text(change, "/change"), row(change, "/before"), row(change, "/after"), key));
    }
    long total = diff.path("added").asLong() + diff.path("removed").asLong() + diff.path("changed").asLong();
    limit.check(rows.size(), total, "rows of " + arguments.get("table") + " differ", NARROW);
    return new Outcome(rows, false);
  }

  private static Outcome blame(Session session, Map<String, Object> arguments) {
    Limit limit = Limit.take(arguments, MOST_BLAMED);
    arguments.putIfAbsent("source", session.revision());
    rename(arguments, "source", "rev");
    JsonNode blame = session.api().get("blame", query(arguments, limit));

    List<List<Object>> rows = new ArrayList<>();
    for (JsonNode found : blame.path("rows")) {
      Instant time = Instant.parse(text(found, "/time"));
      rows.add(
          Arrays.asList(
              row(found, "/row"), text(found, "/commit"), text(found, "/author"), time, text(found, "/message")));
    }
    limit.check(rows.size(), blame.path("total").asLong(), "rows of " + arguments.get("table") + " match", NARROW);
    return new Outcome(rows, false);
  }

  private static Map<String, Object> query(Map<String, Object> arguments, Limit limit) {
    rename(arguments, "name", "table");
    rename(arguments, "filter", "where");
    arguments.put("limit", limit.rows());
    return arguments;
  }
}
