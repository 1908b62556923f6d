package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;
import static tarn.client.Procedures.notes;
import static tarn.client.Procedures.text;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.Procedure.Type;

/** What the checks said of a change that they let through. If they stop one, the server's error tells. */
final class Checks {
  static final Field RUN_ID = optional("check_run", Type.TEXT);
  static final Field FINDINGS = optional("checks", Type.LIST);

  static final Procedure RUN =
      new Procedure("run_checks", "Fails as a merge would for its checks, and merges nothing",
          List.of(required("source"), optional("target", Type.TEXT), optional("whole", Type.FLAG)),
          List.of(required("branch"), optional("outcome", Type.TEXT), optional("notes", Type.LIST), RUN_ID, FINDINGS),
          Checks::run);

  private Checks() {}

  private static Outcome run(Session session, Map<String, Object> arguments) {
    JsonNode result = session.api().post("check-runs", arguments);
    return Outcome.of(
        Arrays.asList(
            text(result, "/branch"), text(result, "/checks/outcome"), notes(result), runId(result), findings(result)),
        false);
  }

  static String runId(JsonNode result) {
    return text(result, "/checks/id");
  }

  /** Returns a line for each warning and quarantine, worded as the server words a failure. */
  static List<String> findings(JsonNode result) {
    List<String> lines = new ArrayList<>();
    if ("overridden".equals(text(result, "/checks/outcome"))) {
      lines.add("overridden: " + text(result, "/checks/reason"));
    }
    for (JsonNode found : result.at("/checks/results")) {
      String outcome = text(found, "/outcome");
      if (!"passed".equals(outcome)) {
        String table = found.has("table") ? " on " + text(found, "/table") : "";
        lines.add(text(found, "/check") + table + " " + outcome + ": " + text(found, "/message"));
      }
    }
    return lines;
  }
}
