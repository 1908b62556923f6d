package tarn.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import tarn.client.Procedure;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.Procedure.Type;

/** Spark cannot select from a CALL, so a query can also leave its rows in a temporary view. */
final class TemporaryViews {
  private static final Field VIEW = Field.optional("view", Type.TEXT);

  private TemporaryViews() {}

  /** Returns the query with one more parameter, which names the view. */
  static Procedure offeredBy(Procedure query) {
    List<Field> parameters = new ArrayList<>(query.parameters());
    parameters.add(VIEW);
    return new Procedure(
        query.name(), query.description(), parameters, query.columns(),
        (session, arguments) -> run(query, session, arguments));
  }

  private static Outcome run(Procedure query, Session session, Map<String, Object> arguments) {
    String view = (String) arguments.remove(VIEW.name());
    Outcome outcome = query.body().run(session, arguments);
    if (view != null) {
      List<Row> rows = outcome.rows().stream().map(row -> RowFactory.create(row.toArray())).toList();
      SparkSession.active().createDataFrame(rows, SparkProcedure.columnsOf(query)).createOrReplaceTempView(view);
    }
    return outcome;
  }
}
