package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import tarn.client.Procedure.Body;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Type;

/** The procedures of both engines. An argument goes to the API under its own name, unless renamed. */
public final class Procedures {
  static final Field NAME = required("name");
  static final Field BRANCH = required("branch");
  static final Field COMMIT = required("commit");
  static final Field START = optional("source", Type.TEXT);
  static final Field TAKE = optional("take", Type.MAP);
  static final Field STRICT = optional("strict", Type.FLAG);
  static final Field KEY = optional("key", Type.MAP);
  static final Field PREFER = optional("prefer", Type.MAP);
  static final Field ONLY = optional("only", Type.LIST);
  private static final Field IF_EXISTS = optional("if_exists", Type.FLAG);
  private static final Field DRY_RUN = optional("dry_run", Type.FLAG);
  private static final Field MESSAGE = optional("message", Type.TEXT);
  private static final Field META = optional("meta", Type.MAP);
  private static final Field EXPECTED_HEAD = optional("expected_head", Type.TEXT);
  private static final Field OVERRIDE = optional("override_checks", Type.TEXT);
  private static final Field NOTES = optional("notes", Type.LIST);

  private static final List<Field> REF = List.of(NAME, optional("head", Type.TEXT), NOTES);
  private static final List<Field> RESULT =
      List.of(BRANCH, optional("commit", Type.TEXT), optional("changes", Type.LIST), NOTES,
          Checks.RUN_ID, Checks.FINDINGS);

  public static final List<Procedure> ALL =
      List.of(
          new Procedure("create_branch", "Creates a branch",
              List.of(NAME, START, optional("ttl", Type.TEXT)),
              REF, create("branches")),
          new Procedure("delete_branch", "Deletes a branch",
              List.of(NAME, IF_EXISTS),
              REF, delete("branches")),
          new Procedure("create_tag", "Creates a tag",
              List.of(NAME, START, MESSAGE, META),
              REF, create("tags")),
          new Procedure("delete_tag", "Deletes a tag",
              List.of(NAME, IF_EXISTS),
              REF, delete("tags")),
          new Procedure("merge", "Merges a revision into a branch",
              List.of(required("source"), required("target"), DRY_RUN, optional("squash", Type.FLAG),
                  MESSAGE, TAKE, META, STRICT, EXPECTED_HEAD, KEY, PREFER, ONLY),
              RESULT, longChange("merge")),
          new Procedure("revert", "Undoes a commit, or the range FROM..TO, on a branch",
              List.of(COMMIT, BRANCH, DRY_RUN, MESSAGE, TAKE, META, OVERRIDE, KEY, PREFER),
              RESULT, longChange("revert")),
          new Procedure("cherry_pick", "Applies the changes of a commit, or of the range FROM..TO, to a branch",
              List.of(COMMIT, BRANCH, DRY_RUN, MESSAGE, TAKE, META, KEY, PREFER),
              RESULT, longChange("cherry-pick")),
          new Procedure("reset", "Moves a branch to any commit",
              List.of(BRANCH, required("target"), EXPECTED_HEAD),
              List.of(BRANCH, required("previous_head"), required("head"), NOTES), Procedures::reset),
          new Procedure("restore_table", "Makes a table on a branch as it was at a revision",
              List.of(NAME, required("source"), BRANCH, DRY_RUN, MESSAGE, META, OVERRIDE),
              RESULT, (session, arguments) -> change("restore").run(session, rename(arguments, "source", "from"))),
          new Procedure("compact_table", "Rewrites the small files, deletes and manifests of a table on a branch",
              List.of(NAME, BRANCH, DRY_RUN, optional("force", Type.FLAG)),
              List.of(BRANCH, optional("commits", Type.LIST), optional("removed_data_files", Type.NUMBER),
                  optional("removed_delete_files", Type.NUMBER), optional("added_data_files", Type.NUMBER),
                  optional("added_delete_files", Type.NUMBER), NOTES),
              Procedures::compact),
          Checks.RUN,
          Exports.SYMLINK,
          Erasures.ERASE);

  private Procedures() {}

  private static Body create(String collection) {
    return (session, arguments) -> {
      arguments.putIfAbsent("source", session.revision());
      if (arguments.remove("ttl") instanceof String ttl) {
        arguments.put("ttl_seconds", Durations.seconds(ttl));
      }
      return ref(session.api().post(collection, rename(arguments, "source", "from")), false);
    };
  }

  private static Body delete(String collection) {
    return (session, arguments) -> {
      String name = (String) arguments.get("name");
      try {
        return ref(session.api().delete(collection, name), true);
      } catch (TarnException e) {
        if (e.type().equals("not_found") && Boolean.TRUE.equals(arguments.get("if_exists"))) {
          return Outcome.of(Arrays.asList(name, null, List.of(e.getMessage())), false);
        }
        throw e;
      }
    };
  }

  /** Is for a change that the server finishes even if the connection is lost. */
  private static Body longChange(String path) {
    return (session, arguments) -> {
      String id = UUID.randomUUID().toString();
      arguments.put("id", id);
      try {
        return change(path).run(session, arguments);
      } catch (TarnException e) {
        if (!e.type().equals("outcome_unknown")) {
          throw e;
        }
        throw new TarnException(
            e.type(),
            e.getMessage() + "\nThe " + path + " may still be running: `tarn running list` shows it, and "
                + "`tarn running cancel " + id + "` stops it. Once it has ended, tarn.log shows whether it landed.");
      }
    };
  }

  private static Body change(String path) {
    return (session, arguments) -> {
      JsonNode result = session.api().post(path, mergeRequest(arguments));
      List<String> changes = new ArrayList<>();
      for (JsonNode change : result.path("changes")) {
        changes.add(text(change, "/change") + " " + text(change, "/kind") + " " + text(change, "/name"));
      }
      String commit = text(result, "/commit/id");
      return Outcome.of(
          Arrays.asList(
              text(result, "/branch"), commit, changes, notes(result), Checks.runId(result), Checks.findings(result)),
          commit != null);
    };
  }

  /** Turns the arguments of a merge, revert or cherry-pick into the API's. */
  static Map<String, Object> mergeRequest(Map<String, Object> arguments) {
    // To the server, an empty selection means everything.
    if (arguments.get("only") instanceof List<?> names && names.isEmpty()) {
      throw TarnException.invalid("the argument only cannot be empty: leave it out to merge everything");
    }
    if (arguments.get("key") instanceof Map<?, ?> given) {
      Map<Object, List<String>> keys = new HashMap<>();
      given.forEach((table, columns) -> keys.put(table, keyColumns((String) columns)));
      arguments.put("key", keys);
    }
    return arguments;
  }

  /** Reads a key as the command line spells it. */
  static List<String> keyColumns(String key) {
    List<String> columns = Arrays.stream(key.split(",", -1)).map(String::strip).toList();
    if (columns.contains("")) {
      throw TarnException.invalid("expected a key such as id or region,id, not \"" + key + "\"");
    }
    return columns;
  }

  private static Outcome reset(Procedure.Session session, Map<String, Object> arguments) {
    JsonNode move = session.api().post("reset", rename(arguments, "target", "to"));
    return Outcome.of(
        Arrays.asList(text(move, "/branch"), text(move, "/from/id"), text(move, "/to/id"), notes(move)), true);
  }

  private static Outcome compact(Procedure.Session session, Map<String, Object> arguments) {
    JsonNode done = session.api().post("table/compact", rename(arguments, "name", "table"));
    List<String> commits = texts(done, "/commits");
    return Outcome.of(
        Arrays.asList(
            text(done, "/branch"), commits,
            done.at("/removed/data_files").asLong(), done.at("/removed/delete_files").asLong(),
            done.at("/added/data_files").asLong(), done.at("/added/delete_files").asLong(), notes(done)),
        !commits.isEmpty());
  }

  private static Outcome ref(JsonNode ref, boolean tablesChanged) {
    return Outcome.of(Arrays.asList(text(ref, "/name"), text(ref, "/head/id"), notes(ref)), tablesChanged);
  }

  static Map<String, Object> rename(Map<String, Object> arguments, String inSql, String inApi) {
    arguments.put(inApi, arguments.remove(inSql));
    return arguments;
  }

  static String text(JsonNode reply, String pointer) {
    return reply.at(pointer).textValue();
  }

  static List<String> notes(JsonNode reply) {
    return texts(reply, "/notes");
  }

  static List<String> texts(JsonNode reply, String pointer) {
    List<String> texts = new ArrayList<>();
    reply.at(pointer).forEach(item -> texts.add(item.asText()));
    return texts;
  }

  /** Returns a table's row as JSON text, or null if the reply has none there. */
  static String row(JsonNode reply, String pointer) {
    JsonNode row = reply.at(pointer);
    return row.isObject() ? row.toString() : null;
  }
}
