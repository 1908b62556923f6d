package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;
import static tarn.client.Procedures.NAME;
import static tarn.client.Procedures.notes;
import static tarn.client.Procedures.rename;
import static tarn.client.Procedures.text;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.Procedure.Type;

/** The plan is a query of its own, because a procedure of Trino returns no rows. */
final class Erasures {
  static final Procedure PLAN =
      new Procedure("erasure_plan", "Lists what holds some rows of a table, and what erasing them would do to it",
          List.of(NAME, required("filter")),
          List.of(required("kind"), required("name"), required("fate")),
          Erasures::plan);

  static final Procedure ERASE =
      new Procedure("erase_rows", "Erases some rows of a table from every branch, tag and commit, for good",
          List.of(NAME, required("filter"), optional("confirm", Type.FLAG)),
          List.of(optional("erased_rows", Type.NUMBER), optional("deleted_files", Type.NUMBER),
              optional("notes", Type.LIST)),
          Erasures::erase);

  private Erasures() {}

  private static Outcome plan(Session session, Map<String, Object> arguments) {
    List<List<Object>> rows = new ArrayList<>();
    for (JsonNode pin : send(session, arguments).path("pins")) {
      rows.add(Arrays.asList(text(pin, "/kind"), text(pin, "/name"), text(pin, "/fate")));
    }
    return new Outcome(rows, false);
  }

  private static Outcome erase(Session session, Map<String, Object> arguments) {
    if (!Boolean.TRUE.equals(arguments.get("confirm"))) {
      throw TarnException.invalid(
          "erase_rows cannot be undone, so it needs confirm => true: erasure_plan shows what it would do");
    }
    JsonNode erasure = send(session, arguments);
    long rows = erasure.at("/rows/rows").asLong();
    long files = erasure.at("/collection/deleted/files").asLong();
    return Outcome.of(Arrays.asList(rows, files, notes(erasure.path("collection"))), true);
  }

  private static JsonNode send(Session session, Map<String, Object> arguments) {
    return session.api().post("erase", rename(rename(arguments, "name", "table"), "filter", "where"));
  }
}
