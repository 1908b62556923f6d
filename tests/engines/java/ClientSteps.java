import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.metastore.IMetaStoreClient.IncompatibleMetastoreException;
import org.apache.hadoop.hive.metastore.LockComponentBuilder;
import org.apache.hadoop.hive.metastore.LockRequestBuilder;
import org.apache.hadoop.hive.metastore.TableType;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.thrift.TApplicationException;

/** The steps that the clients of Hive 3 and 4 spell alike, though each sends other calls for them. */
@SuppressWarnings("deprecation") // Hive 4 would have request objects throughout
abstract class ClientSteps extends ClientWalk {
  ClientSteps(String[] args) throws MetaException {
    super(args);
  }

  /** Finds the table plain with 1 null, and the partitions 1/eu and 1/us of orders with 2 and 3. */
  abstract void ownSteps() throws Exception;

  final void walk() throws Exception {
    databases();
    tables();
    partitions();
    client.updateTableColumnStatistics(statistics("plain", null, 1));
    client.updatePartitionColumnStatistics(statistics("orders", "day=1/region=eu", 2));
    client.setPartitionColumnStatistics(new SetPartitionsStatsRequest(List.of(statistics("orders", "day=1/region=us", 3))));
    functions();
    ownSteps();
    locks();
    drops();
    client.close();
  }

  private void databases() throws Exception {
    same(true, client.getCatalogs().contains(catalog));
    same(catalog, client.getCatalog(catalog).getName());
    client.createDatabase(new Database(db, "Sales", null, Map.of("team", "bi")));
    fails(AlreadyExistsException.class, () -> client.createDatabase(new Database(db, null, null, Map.of())));
    var database = client.getDatabase(db);
    same(List.of(catalog, "Sales", Map.of("team", "bi")), List.of(database.getCatalogName(), database.getDescription(), database.getParameters()));
    database.setOwnerName("bob");
    client.alterDatabase(db, database);
    same("bob", client.getDatabase(db).getOwnerName());
    same(List.of(db), client.getDatabases(db + "*"));
    same(true, client.getAllDatabases().containsAll(List.of("default", db)));
    fails(NoSuchObjectException.class, () -> client.getDatabase(db + "_none"));
  }

  private void tables() throws Exception {
    client.createTable(table("draft"));
    var orders = table("orders", new FieldSchema("day", "int", null), new FieldSchema("region", "string", null));
    client.createTableWithConstraints(orders, null, null, null, null, null, null);
    fails(AlreadyExistsException.class, () -> client.createTable(table("draft")));
    var key = new SQLPrimaryKey(db, "keyed", "id", 1, "key", false, false, false);
    fails(InvalidObjectException.class, () -> client.createTableWithConstraints(table("keyed"), List.of(key), null, null, null, null, null));

    var table = client.getTable(db, "draft");
    table.setTableName("plain");
    client.alter_table(db, "draft", table);
    same(List.of(false, true), List.of(client.tableExists(db, "draft"), client.tableExists(db, "plain")));
    var stale = new EnvironmentContext(Map.of("expected_parameter_key", "version", "expected_parameter_value", "1"));
    fails(MetaException.class, () -> client.alter_table_with_environmentContext(db, "plain", client.getTable(db, "plain"), stale));
    var file = writeFile(client.getTable(db, "plain").getSd());
    client.truncateTable(db, "plain", null);
    same(false, Files.exists(file));

    same(List.of("orders", "plain"), client.getAllTables(db));
    same(List.of("orders"), client.getTables(db, "o*"));
    same(List.of("plain"), client.getTables(db, "p*", TableType.MANAGED_TABLE));
    same(List.of("orders"), client.listTableNamesByFilter(db, "hive_filter_field_owner__ = 'ann'", (short) 1));
    same("plain", client.getTableMeta(db, "p*", list("MANAGED_TABLE")).get(0).getTableName());
    same(List.of(client.getTable(db, "plain")), client.getTableObjectsByName(db, list("plain", "none")));
    same(List.of(1, 3), List.of(client.getFields(db, "orders").size(), client.getSchema(db, "orders").size()));
    same(List.of(), client.getMaterializedViewsForRewriting(db));
    same(List.of(), client.getPrimaryKeys(new PrimaryKeysRequest(db, "orders")));
    same(List.of(), client.getUniqueConstraints(new UniqueConstraintsRequest(catalog, db, "orders")));
    same(List.of(), client.getNotNullConstraints(new NotNullConstraintsRequest(catalog, db, "orders")));
    same(List.of(), client.getDefaultConstraints(new DefaultConstraintsRequest(catalog, db, "orders")));
    same(List.of(), client.getCheckConstraints(new CheckConstraintsRequest(catalog, db, "orders")));
  }

  private void partitions() throws Exception {
    are(List.of(client.add_partition(partition("1", "eu"))), "1/eu");
    same(1, client.add_partitions(Arrays.asList(partition("1", "us"))));
    are(client.add_partitions(Arrays.asList(partition("1", "us"), partition("2", "eu")), true, true), "2/eu");
    fails(AlreadyExistsException.class, () -> client.add_partitions(Arrays.asList(partition("1", "us")), false, false));
    are(List.of(client.appendPartition(db, "orders", list("3", "eu")), client.appendPartition(db, "orders", "day=4/region=eu")), "3/eu", "4/eu");

    var changed = client.getPartition(db, "orders", list("2", "eu"));
    changed.putToParameters("a", "1");
    client.alter_partition(db, "orders", changed);
    same("1", client.getPartition(db, "orders", "day=2/region=eu").getParameters().get("a"));
    changed.putToParameters("a", "2");
    client.alter_partitions(db, "orders", Arrays.asList(changed));
    changed.setValues(list("2", "us"));
    client.renamePartition(db, "orders", list("2", "eu"), changed);
    same("2", client.getPartitionWithAuthInfo(db, "orders", list("2", "us"), "ann", list()).getParameters().get("a"));
    same(true, client.dropPartition(db, "orders", list("3", "eu"), true));
    same(true, client.dropPartition(db, "orders", "day=4/region=eu", true));
    fails(NoSuchObjectException.class, () -> client.getPartition(db, "orders", list("3", "eu")));

    are(client.listPartitions(db, "orders", ALL), "1/eu", "1/us", "2/us");
    are(client.listPartitions(db, "orders", (short) 1), "1/eu");
    are(client.listPartitions(db, "orders", list("", "us"), ALL), "1/us", "2/us");
    are(client.listPartitionsWithAuthInfo(db, "orders", (short) 2, "ann", list()), "1/eu", "1/us");
    are(client.listPartitionsWithAuthInfo(db, "orders", list("", "us"), (short) 1, "ann", list()), "1/us");
    are(client.listPartitionsByFilter(db, "orders", "region = 'us'", (short) 1), "1/us");
    are(client.getPartitionsByNames(db, "orders", list("day=2/region=us")), "2/us");
    same(2, client.getNumPartitionsByFilter(db, "orders", "day < 2"));
    same(List.of("day=1/region=eu"), client.listPartitionNames(db, "orders", (short) 1));
    same(List.of("day=2/region=us"), client.listPartitionNames(db, "orders", list("2"), ALL));
    // On this exception, Hive prunes partitions itself.
    fails(IncompatibleMetastoreException.class, () -> client.listPartitionsByExpr(db, "orders", new byte[1], null, ALL, new ArrayList<>()));

    var orders = client.getTable(db, "orders");
    orders.getSd().addToCols(new FieldSchema("note", "string", null));
    client.alter_table(db, "orders", orders, true);
    var kept = client.getPartition(db, "orders", list("1", "eu")).getSd();
    same(2, kept.getColsSize());
    var files = List.of(writeFile(kept), writeFile(client.getPartition(db, "orders", list("2", "us")).getSd()));
    client.truncateTable(db, "orders", list("day=2/region=us"));
    same(List.of(true, false), files.stream().map(Files::exists).toList());
  }

  private void functions() throws Exception {
    var function = new Function("shout", db, "org.example.Upper", "ann", PrincipalType.USER, 0, FunctionType.JAVA, List.of());
    client.createFunction(function);
    function.setClassName("org.example.Louder");
    client.alterFunction(db, "shout", function);
    same("org.example.Louder", client.getFunction(db, "shout").getClassName());
    same(List.of("shout"), client.getFunctions(db, "s*"));
    same(List.of(), client.getFunctions(db, "x*"));
  }

  private void locks() throws Exception {
    var component = new LockComponentBuilder().setDbName(db).setTableName("orders").setExclusive().setOperationType(DataOperationType.NO_TXN);
    var request = new LockRequestBuilder("walk").setUser("ann").addLockComponent(component.build()).build();
    var first = client.lock(request);
    var second = client.lock(request);
    same(List.of(LockState.ACQUIRED, LockState.WAITING), List.of(first.getState(), second.getState()));
    var shown = new ShowLocksRequest();
    shown.setDbname(db);
    same(List.of(first.getLockid(), second.getLockid()), client.showLocks(shown).getLocks().stream().map(ShowLocksResponseElement::getLockid).toList());
    client.heartbeat(0, first.getLockid());
    client.unlock(first.getLockid());
    same(LockState.ACQUIRED, client.checkLock(second.getLockid()).getState());
    client.unlock(second.getLockid());
    fails(NoSuchLockException.class, () -> client.checkLock(second.getLockid()));
    fails(TApplicationException.class, () -> client.openTxn("ann"));
  }

  private void drops() throws Exception {
    client.dropFunction(db, "shout");
    fails(NoSuchObjectException.class, () -> client.getFunction(db, "shout"));
    client.dropTable(db, "plain");
    fails(NoSuchObjectException.class, () -> client.dropTable(db, "plain", true, false));
    fails(InvalidOperationException.class, () -> client.dropDatabase(db));
    client.dropDatabase(db, true, false, true);
    client.dropDatabase(db, true, true);
    same(List.of(), client.getDatabases(db));
  }
}
