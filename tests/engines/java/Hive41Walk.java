import java.util.List;
import org.apache.hadoop.hive.metastore.api.*;

/** Walks through a metastore with the client of Hive 4.1. */
final class Hive41Walk extends Hive4Walk {
  private Hive41Walk(String[] args) throws MetaException {
    super(args);
  }

  public static void main(String[] args) throws Exception {
    new Hive41Walk(args).walk();
  }

  @Override
  void ownSteps() throws Exception {
    super.ownSteps();
    var databases = new GetDatabaseObjectsRequest();
    databases.setCatalogName(catalog);
    databases.setPattern(db + "*");
    same(List.of(client.getDatabase(db)), client.get_databases_req(databases).getDatabases());

    var functions = new GetFunctionsRequest(db);
    functions.setCatalogName(catalog);
    functions.setReturnNames(false);
    same(List.of(client.getFunction(db, "shout")), client.getFunctionsRequest(functions).getFunctions());

    client.deleteColumnStatistics(new DeleteColumnStatisticsRequest(db, "orders"));
    same(0L, client.getAggrColStatsFor(db, "orders", list("id"), list("day=1/region=us"), ENGINE).getPartsFound());
  }
}
