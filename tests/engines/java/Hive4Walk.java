import static org.apache.hadoop.hive.metastore.utils.MetaStoreUtils.prependCatalogToDbName;

import java.nio.file.Files;
import java.util.List;
import org.apache.hadoop.hive.metastore.api.*;

/** Walks through a metastore with the client of Hive 4.0. */
class Hive4Walk extends ClientSteps {
  static final String ENGINE = "hive";

  Hive4Walk(String[] args) throws MetaException {
    super(args);
  }

  public static void main(String[] args) throws Exception {
    new Hive4Walk(args).walk();
  }

  @Override
  @SuppressWarnings("deprecation") // of the deletes, in Hive 4.1
  void ownSteps() throws Exception {
    tableRequests();
    partitionRequests();
    var id = list("id");
    var parts = list("day=1/region=eu", "day=1/region=us");
    same(List.of(1L), nulls(client.getTableColumnStatistics(db, "plain", id, ENGINE)));
    same(List.of(3L), nulls(client.getPartitionColumnStatistics(db, "orders", parts, id, ENGINE).get(parts.get(1))));
    same(List.of(5L), nulls(client.getAggrColStatsFor(db, "orders", id, parts, ENGINE).getColStats()));
    client.deleteTableColumnStatistics(db, "plain", "id", ENGINE);
    client.deletePartitionColumnStatistics(db, "orders", parts.get(0), "id", ENGINE);
    same(List.of(), client.getTableColumnStatistics(db, "plain", id, ENGINE));
    same(List.of(3L), nulls(client.getAggrColStatsFor(db, "orders", id, parts, ENGINE).getColStats()));
  }

  private void tableRequests() throws Exception {
    var request = new GetTableRequest(db, "plain");
    request.setCatName(catalog);
    request.setGetColumnStats(true);
    request.setEngine(ENGINE);
    same(List.of(1L), nulls(client.getTable(request).getColStats().getStatsObj()));

    var homeless = table("later");
    homeless.setDbName(db + "_none");
    fails(NoSuchObjectException.class, () -> client.getTranslateTableDryrun(homeless));
    var preview = client.getTranslateTableDryrun(table("later"));
    client.createTable(new CreateTableRequest(table("later")));
    request.setTblName("later");
    var later = client.getTable(request);
    same(preview.getSd(), later.getSd());
    var file = writeFile(later.getSd());
    client.truncateTable(db, "later", null, null, -1, false);
    same(true, Files.exists(file));
    client.dropTable(later, true, false, false);
    same(false, Files.exists(file));

    var fields = new GetFieldsRequest(db, "orders");
    fields.setCatName(catalog);
    same(2, client.getFieldsRequest(fields).getFieldsSize());
    var schema = new GetSchemaRequest(db, "orders");
    schema.setCatName(catalog);
    same(4, client.getSchemaRequest(schema).getFieldsSize());
    same(0, client.getAllTableConstraints(new AllTableConstraintsRequest(db, "orders", catalog)).getPrimaryKeysSize());
    same(List.of(), client.getAllMaterializedViewObjectsForRewriting());
  }

  private void partitionRequests() throws Exception {
    var one = new GetPartitionRequest(db, "orders", list("1", "us"));
    one.setCatName(catalog);
    are(List.of(client.getPartitionRequest(one).getPartition()), "1/us");
    var all = new PartitionsRequest(db, "orders");
    all.setCatName(catalog);
    are(client.getPartitionsRequest(all).getPartitions(), "1/eu", "1/us", "2/us");

    var names = new GetPartitionNamesPsRequest(db, "orders");
    names.setPartValues(list("", "us"));
    names.setMaxParts((short) 1);
    same(List.of("day=1/region=us"), client.listPartitionNamesRequest(names).getNames());

    var bySpec = new GetPartitionsPsWithAuthRequest(db, "orders");
    bySpec.setPartVals(list("2"));
    are(client.listPartitionsWithAuthInfoRequest(bySpec).getPartitions(), "2/us");

    var byNames = new GetPartitionsByNamesRequest(prependCatalogToDbName(catalog, db, null), "orders");
    byNames.setNames(list("day=1/region=us"));
    byNames.setGet_col_stats(true);
    byNames.setEngine(ENGINE);
    same(List.of(3L), nulls(client.getPartitionsByNames(byNames).getPartitions().get(0).getColStats().getStatsObj()));
  }
}
