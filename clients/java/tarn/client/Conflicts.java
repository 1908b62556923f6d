package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;
import static tarn.client.Procedures.BRANCH;
import static tarn.client.Procedures.COMMIT;
import static tarn.client.Procedures.KEY;
import static tarn.client.Procedures.ONLY;
import static tarn.client.Procedures.PREFER;
import static tarn.client.Procedures.STRICT;
import static tarn.client.Procedures.TAKE;
import static tarn.client.Procedures.mergeRequest;
import static tarn.client.Procedures.row;
import static tarn.client.Procedures.text;
import static tarn.client.Procedures.texts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tarn.client.Procedure.Body;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Type;

/** Lists what a dry run is refused for: each conflicting row, and each conflict that is not about rows. */
final class Conflicts {
  private static final List<Field> COLUMNS =
      List.of(required("name"), required("kind"), required("reason"), required("hint"),
          optional("row_reason", Type.TEXT), optional("key", Type.LIST), optional("columns", Type.LIST),
          optional("base", Type.TEXT), optional("source", Type.TEXT), optional("target", Type.TEXT));

  static final Procedure OF_MERGE =
      new Procedure("merge_conflicts", "Lists what a merge would be refused for",
          List.of(required("source"), required("target"), KEY, PREFER, TAKE, ONLY, STRICT, Limit.PARAMETER),
          COLUMNS, list("merge"));

  static final Procedure OF_REVERT =
      new Procedure("revert_conflicts", "Lists what a revert would be refused for",
          List.of(COMMIT, BRANCH, KEY, PREFER, TAKE, Limit.PARAMETER),
          COLUMNS, list("revert"));

  static final Procedure OF_CHERRY_PICK =
      new Procedure("cherry_pick_conflicts", "Lists what a cherry-pick would be refused for",
          List.of(COMMIT, BRANCH, KEY, PREFER, TAKE, Limit.PARAMETER),
          COLUMNS, list("cherry-pick"));

  private static final long MOST_OF_A_TABLE = 10_000;

  private Conflicts() {}

  private static Body list(String path) {
    return (session, arguments) -> {
      Limit limit = Limit.take(arguments, MOST_OF_A_TABLE);
      arguments.put("conflict_rows", limit.rows());
      List<List<Object>> rows = new ArrayList<>();
      for (JsonNode conflict : find(session.api(), path, mergeRequest(arguments))) {
        rows.addAll(rowsOf(conflict, limit));
      }
      return new Outcome(rows, false);
    };
  }

  private static Iterable<JsonNode> find(Api api, String path, Map<String, Object> request) {
    try {
      api.dryRun(path, request);
      return List.of();
    } catch (TarnException e) {
      // Any other refusal must not read as a merge without conflicts.
      if (e.conflicts().isEmpty()) {
        throw e;
      }
      return e.conflicts();
    }
  }

  private static List<List<Object>> rowsOf(JsonNode conflict, Limit limit) {
    JsonNode shown = conflict.at("/rows/rows");
    limit.check(
        shown.size(), conflict.at("/rows/count").asLong(), "rows of " + text(conflict, "/name") + " conflict",
        "settle that table with key, prefer or take");
    List<List<Object>> rows = new ArrayList<>();
    for (JsonNode versions : shown) {
      rows.add(describe(conflict, versions));
      for (JsonNode further : versions.path("more")) {
        ObjectNode alone = JsonNodeFactory.instance.objectNode().put("reason", text(versions, "/reason"));
        alone.set(text(further, "/version"), further.path("row"));
        rows.add(describe(conflict, alone));
      }
    }
    return rows.isEmpty() ? List.of(describe(conflict, MissingNode.getInstance())) : rows;
  }

  private static List<Object> describe(JsonNode conflict, JsonNode versions) {
    return Arrays.asList(
        text(conflict, "/name"), text(conflict, "/kind"), text(conflict, "/reason"), text(conflict, "/hint"),
        text(versions, "/reason"), texts(conflict, "/rows/key"), texts(versions, "/columns"),
        row(versions, "/base"), row(versions, "/source"), row(versions, "/target"));
  }
}
