package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;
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

/** Has the server export in the background, and polls, so that no proxy times a long export out. */
final class Exports {
  static final Procedure SYMLINK =
      new Procedure("export_symlink", "Exports a revision as symlink tables",
          List.of(required("source"), required("destination"),
              optional("tables", Type.LIST), optional("namespaces", Type.LIST), optional("exclude", Type.LIST),
              optional("materialize", Type.FLAG), optional("unpartitioned", Type.FLAG),
              optional("glue_database", Type.TEXT), optional("hms", Type.TEXT), optional("database", Type.TEXT),
              optional("follow", Type.FLAG), optional("interval", Type.TEXT), optional("keep", Type.NUMBER)),
          List.of(optional("id", Type.NUMBER), required("commit"), required("directory"), required("ddl"),
              optional("tables", Type.LIST), optional("notes", Type.LIST)),
          Exports::symlink);

  private static final long FIRST_POLL_MILLIS = 20;
  private static final long LAST_POLL_MILLIS = 1_000;

  private Exports() {}

  private static Outcome symlink(Session session, Map<String, Object> arguments) {
    JsonNode export = await(session.api(), session.api().post("exports", request(arguments)));
    if (export.has("error")) {
      throw new TarnException(export.at("/error/type").asText(), text(export, "/error/message"));
    }
    List<String> tables = new ArrayList<>();
    List<String> notes = notes(export);
    for (JsonNode table : export.path("tables")) {
      tables.add(text(table, "/name"));
      notes(table).forEach(note -> notes.add(text(table, "/name") + ": " + note));
    }
    long id = export.path("id").asLong();
    return Outcome.of(
        Arrays.asList(id, text(export, "/commit"), text(export, "/directory"), text(export, "/ddl"), tables, notes),
        false);
  }

  private static Map<String, Object> request(Map<String, Object> arguments) {
    // To the server, an empty selection means everything, and keeping none means the default.
    for (String name : List.of("tables", "namespaces")) {
      if (arguments.get(name) instanceof List<?> names && names.isEmpty()) {
        throw TarnException.invalid("the argument " + name + " of export_symlink cannot be empty");
      }
    }
    if (arguments.get("keep") instanceof Long keep && keep < 1) {
      throw TarnException.invalid("the argument keep of export_symlink must be 1 or more");
    }
    if (arguments.remove("interval") instanceof String interval) {
      arguments.put("interval_seconds", Durations.seconds(interval));
    }
    arguments.put("background", true);
    return rename(rename(arguments, "source", "rev"), "destination", "to");
  }

  private static JsonNode await(Api api, JsonNode begun) {
    long id = begun.path("id").asLong();
    JsonNode export = begun;
    try {
      for (long pause = FIRST_POLL_MILLIS; "running".equals(text(export, "/state")); ) {
        Thread.sleep(pause);
        pause = Math.min(2 * pause, LAST_POLL_MILLIS);
        export = api.get("exports/" + id);
      }
      return export;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw lostSightOf(id, "the call was interrupted");
    } catch (TarnException e) {
      throw lostSightOf(id, e.getMessage());
    }
  }

  private static TarnException lostSightOf(long id, String cause) {
    return new TarnException(
        "outcome_unknown",
        cause + "\nIf export " + id + " is still running, `tarn export show " + id + "` tells how it ends");
  }
}
