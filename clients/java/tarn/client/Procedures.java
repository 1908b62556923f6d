package tarn.client;

import static tarn.client.Procedure.Field.optional;
import static tarn.client.Procedure.Field.required;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tarn.client.Procedure.Body;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Type;

/** The procedures of both engines. An argument goes to the API under its own name, unless renamed. */
public final class Procedures {
  private static final Field NAME = required("name");
  private static final Field BRANCH = required("branch");
  private static final Field COMMIT = required("commit");
  private static final Field START = optional("source", Type.TEXT);
  private static final Field IF_EXISTS = optional("if_exists", Type.FLAG);
  private static final Field DRY_RUN = optional("dry_run", Type.FLAG);
  private static final Field MESSAGE = optional("message", Type.TEXT);
  private static final Field TAKE = optional("take", Type.MAP);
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
                  MESSAGE, TAKE, META, optional("strict", Type.FLAG), EXPECTED_HEAD),
              RESULT, change("merge")),
          new Procedure("revert", "Undoes a commit, or the range FROM..TO, on a branch",
              List.of(COMMIT, BRANCH, DRY_RUN, MESSAGE, TAKE, META, OVERRIDE),
              RESULT, change("revert")),
          new Procedure("cherry_pick", "Applies one commit's changes to a branch",
              List.of(COMMIT, BRANCH, DRY_RUN, MESSAGE, TAKE, META),
              RESULT, change("cherry-pick")),
          new Procedure("reset", "Moves a branch to any commit",
              List.of(BRANCH, required("target"), EXPECTED_HEAD),
              List.of(BRANCH, required("previous_head"), required("head"), NOTES), Procedures::reset),
          new Procedure("restore_table", "Makes a table on a branch as it was at a revision",
              List.of(NAME, required("source"), BRANCH, DRY_RUN, MESSAGE, META, OVERRIDE),
              RESULT, (session, arguments) -> change("restore").run(session, rename(arguments, "source", "from"))),
          Checks.RUN,
          Exports.SYMLINK);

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
          return new Outcome(Arrays.asList(name, null, List.of(e.getMessage())), false);
        }
        throw e;
      }
    };
  }

  private static Body change(String path) {
    return (session, arguments) -> {
      JsonNode result = session.api().post(path, arguments);
      List<String> changes = new ArrayList<>();
      for (JsonNode change : result.path("changes")) {
        changes.add(text(change, "/change") + " " + text(change, "/kind") + " " + text(change, "/name"));
      }
      String commit = text(result, "/commit/id");
      return new Outcome(
          Arrays.asList(
              text(result, "/branch"), commit, changes, notes(result), Checks.runId(result), Checks.findings(result)),
          commit != null);
    };
  }

  private static Outcome reset(Procedure.Session session, Map<String, Object> arguments) {
    JsonNode move = session.api().post("reset", rename(arguments, "target", "to"));
    return new Outcome(
        Arrays.asList(text(move, "/branch"), text(move, "/from/id"), text(move, "/to/id"), notes(move)), true);
  }

  private static Outcome ref(JsonNode ref, boolean tablesChanged) {
    return new Outcome(Arrays.asList(text(ref, "/name"), text(ref, "/head/id"), notes(ref)), tablesChanged);
  }

  static Map<String, Object> rename(Map<String, Object> arguments, String inSql, String inApi) {
    arguments.put(inApi, arguments.remove(inSql));
    return arguments;
  }

  static String text(JsonNode reply, String pointer) {
    return reply.at(pointer).textValue();
  }

  static List<String> notes(JsonNode reply) {
    List<String> notes = new ArrayList<>();
    reply.path("notes").forEach(note -> notes.add(note.asText()));
    return notes;
  }
}
