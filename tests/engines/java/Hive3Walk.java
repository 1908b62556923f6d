import java.util.List;
import org.apache.hadoop.hive.metastore.api.MetaException;

/** Walks through a metastore with the client of Hive 3.1. */
final class Hive3Walk extends ClientSteps {
  private Hive3Walk(String[] args) throws MetaException {
    super(args);
  }

  public static void main(String[] args) throws Exception {
    new Hive3Walk(args).walk();
  }

  @Override
  void ownSteps() throws Exception {
    var id = list("id");
    var parts = list("day=1/region=eu", "day=1/region=us");
    same(List.of(1L), nulls(client.getTableColumnStatistics(db, "plain", id)));
    same(List.of(3L), nulls(client.getPartitionColumnStatistics(db, "orders", parts, id).get(parts.get(1))));
    same(List.of(5L), nulls(client.getAggrColStatsFor(db, "orders", id, parts).getColStats()));
    client.deleteTableColumnStatistics(db, "plain", "id");
    client.deletePartitionColumnStatistics(db, "orders", parts.get(0), "id");
    same(List.of(), client.getTableColumnStatistics(db, "plain", id));
    same(List.of(3L), nulls(client.getAggrColStatsFor(db, "orders", id, parts).getColStats()));
  }
}
