import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;

/**
 * Runs Flink SQL for the tests, each job on a cluster inside this process. Each line of input is a Request in JSON,
 * and is answered by a line of JSON with either "result" or "error".
 */
public final class FlinkWorker {
  record Request(String action, Map<String, String> settings, List<String> statements, String job) {}

  private final Map<String, JobClient> jobs = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    ObjectMapper json = new ObjectMapper();
    FlinkWorker worker = new FlinkWorker();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Map<String, Object> reply;
      try {
        reply = Map.of("result", worker.answer(json.readValue(line, Request.class)));
      } catch (Exception error) {
        reply = Map.of("error", ExceptionUtils.stringifyException(error));
      }
      replies.println(json.writeValueAsString(reply));
    }
    // A job that still runs would keep the process alive.
    System.exit(0);
  }

  private Object answer(Request request) throws Exception {
    return switch (request.action()) {
      case "run" -> rowsOf(execute(request));
      case "start" -> keep(execute(request).getJobClient().orElseThrow());
      case "check" -> hasFinished(jobs.get(request.job()));
      case "cancel" -> cancel(jobs.remove(request.job()));
      default -> throw new IllegalArgumentException("unknown action " + request.action());
    };
  }

  /** Runs the statements in a new session, and returns the result of the last. */
  private static TableResult execute(Request request) {
    TableEnvironment session = TableEnvironment.create(Configuration.fromMap(request.settings()));
    TableResult result = null;
    for (String statement : request.statements()) {
      result = session.executeSql(statement);
    }
    return result;
  }

  private static List<List<Object>> rowsOf(TableResult result) {
    List<List<Object>> rows = new ArrayList<>();
    result.collect().forEachRemaining(row -> rows.add(fieldsOf(row)));
    return rows;
  }

  private static List<Object> fieldsOf(Row row) {
    List<Object> fields = new ArrayList<>();
    for (int i = 0; i < row.getArity(); i++) {
      fields.add(row.getField(i));
    }
    return fields;
  }

  private String keep(JobClient job) {
    String id = job.getJobID().toString();
    jobs.put(id, job);
    return id;
  }

  /** Throws the cause if the job has failed. */
  private static boolean hasFinished(JobClient job) {
    return job.getJobExecutionResult().getNow(null) != null;
  }

  /** Returns once the job has stopped. */
  private static boolean cancel(JobClient job) throws Exception {
    job.cancel().get();
    return job.getJobExecutionResult().handle((result, cancellation) -> true).get();
  }
}
