import static java.util.stream.Collectors.toList;

import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** A connection of Hive's own client, and what the steps of {@link ClientSteps} are made of. */
abstract class ClientWalk {
  static final short ALL = -1;

  final HiveMetaStoreClient client;
  final String catalog;
  final String db;

  /** The arguments are a Thrift URI, a catalog and the name for a new database. */
  ClientWalk(String[] args) throws MetaException {
    Configuration conf = MetastoreConf.newMetastoreConf();
    conf.set("metastore.thrift.uris", args[0]);
    conf.set("metastore.catalog.default", args[1]);
    catalog = args[1];
    db = args[2];
    client = new HiveMetaStoreClient(conf);
  }

  interface Call {
    void run() throws Exception;
  }

  static void same(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + ", got " + actual);
    }
  }

  static void fails(Class<? extends Exception> expected, Call call) {
    try {
      call.run();
    } catch (Exception thrown) {
      if (thrown.getClass() != expected) {
        throw new AssertionError("expected " + expected, thrown);
      }
      return;
    }
    throw new AssertionError("expected " + expected);
  }

  /** Hive's client sorts and edits the lists that it is given. */
  static List<String> list(String... items) {
    return new ArrayList<>(List.of(items));
  }

  static StorageDescriptor storage() {
    var storage = new StorageDescriptor();
    storage.addToCols(new FieldSchema("id", "bigint", null));
    storage.setInputFormat("org.apache.hadoop.mapred.TextInputFormat");
    storage.setSerdeInfo(new SerDeInfo(null, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", Map.of()));
    return storage;
  }

  Table table(String name, FieldSchema... keys) {
    return new Table(name, db, "ann", 0, 0, 0, storage(), List.of(keys), new HashMap<>(), null, null, "MANAGED_TABLE");
  }

  Partition partition(String... values) {
    return new Partition(list(values), db, "orders", 0, 0, storage(), new HashMap<>());
  }

  ColumnStatistics statistics(String table, String partition, long nulls) {
    var subject = new ColumnStatisticsDesc(partition == null, db, table);
    subject.setPartName(partition);
    var data = ColumnStatisticsData.longStats(new LongColumnStatsData(nulls, 1));
    return new ColumnStatistics(subject, List.of(new ColumnStatisticsObj("id", "bigint", data)));
  }

  static List<Long> nulls(List<ColumnStatisticsObj> columns) {
    return columns.stream().map(column -> column.getStatsData().getLongStats().getNumNulls()).collect(toList());
  }

  /** Expects partitions with these values, each joined by a slash. */
  static void are(List<Partition> partitions, String... values) {
    same(List.of(values), partitions.stream().map(each -> String.join("/", each.getValues())).collect(toList()));
  }

  static Path writeFile(StorageDescriptor in) throws Exception {
    return Files.writeString(Path.of(URI.create(in.getLocation())).resolve("rows"), "1\n");
  }
}
