package tarn.spark;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.iceberg.ExpireSnapshots;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.iceberg.spark.Spark3Util.CatalogAndIdentifier;
import org.apache.iceberg.spark.source.SparkTable;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import tarn.client.Procedure;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.Procedure.Type;
import tarn.client.TarnException;

/**
 * Takes the place of those procedures of Iceberg's that delete files, and would only say that GC is
 * disabled. The parameters and columns are Iceberg's, so that scheduled jobs need no change.
 */
record Maintenance(TableCatalog catalog) {
  static final String NAMESPACE = "system";

  private static final List<Field> EXPIRY_PARAMETERS =
      List.of(
          Field.required("table"),
          Field.optional("older_than", Type.TIME),
          Field.optional("retain_last", Type.NUMBER),
          Field.optional("max_concurrent_deletes", Type.NUMBER),
          Field.optional("stream_results", Type.FLAG),
          Field.optional("snapshot_ids", Type.LIST),
          // It has no effect: merges match columns by the table's earlier schemas.
          Field.optional("clean_expired_metadata", Type.FLAG));

  private static final List<Field> EXPIRY_COLUMNS =
      Stream.of("data_files", "position_delete_files", "equality_delete_files", "manifest_files", "manifest_lists",
              "statistics_files")
          .map(kind -> Field.optional("deleted_" + kind + "_count", Type.NUMBER))
          .toList();

  private static final List<Field> ORPHAN_PARAMETERS =
      List.of(
          Field.required("table"),
          Field.optional("older_than", Type.TIME),
          Field.optional("location", Type.TEXT),
          Field.optional("dry_run", Type.FLAG),
          Field.optional("max_concurrent_deletes", Type.NUMBER),
          Field.optional("file_list_view", Type.TEXT),
          Field.optional("equal_schemes", Type.MAP),
          Field.optional("equal_authorities", Type.MAP),
          Field.optional("prefix_mismatch_mode", Type.TEXT),
          Field.optional("prefix_listing", Type.FLAG),
          Field.optional("stream_results", Type.FLAG));

  List<Procedure> procedures() {
    return List.of(
        new Procedure("expire_snapshots", "Expires snapshots on this branch, and leaves their files to Tarn",
            EXPIRY_PARAMETERS, EXPIRY_COLUMNS, this::expireSnapshots),
        new Procedure("remove_orphan_files", "Fails, because Tarn removes orphan files by itself",
            ORPHAN_PARAMETERS, List.of(Field.required("orphan_file_location")), Maintenance::refuseOrphanRemoval));
  }

  private Outcome expireSnapshots(Session session, Map<String, Object> arguments) {
    ExpireSnapshots expiry = MetadataOnlyExpiry.of(load((String) arguments.get("table")));
    if (arguments.get("older_than") instanceof Long micros) {
      expiry.expireOlderThan(TimeUnit.MICROSECONDS.toMillis(micros));
    }
    if (arguments.get("retain_last") instanceof Long count) {
      expiry.retainLast(Math.toIntExact(count));
    }
    if (arguments.get("snapshot_ids") instanceof List<?> ids) {
      ids.forEach(id -> expiry.expireSnapshotId(snapshotId((String) id)));
    }
    expiry.commit();
    return Outcome.of(Collections.nCopies(EXPIRY_COLUMNS.size(), 0L), false);
  }

  private static long snapshotId(String text) {
    try {
      return Long.parseLong(text);
    } catch (NumberFormatException e) {
      throw TarnException.invalid("the argument snapshot_ids of expire_snapshots must hold whole numbers, not " + text);
    }
  }

  private HasTableOperations load(String name) {
    CatalogAndIdentifier found = Spark3Util.catalogAndIdentifier("table", SparkSession.active(), name, catalog);
    if (!found.catalog().name().equals(catalog.name())) {
      throw TarnException.invalid(name + " is not in the catalog " + catalog.name());
    }
    try {
      if (catalog.loadTable(found.identifier()) instanceof SparkTable loaded
          && loaded.table() instanceof HasTableOperations table) {
        return table;
      }
    } catch (NoSuchTableException e) {
      throw new TarnException("not_found", "there is no table " + name);
    }
    throw TarnException.invalid(name + " has no snapshots of its own");
  }

  /** An empty result would say that there are no orphans, which only the server can know. */
  private static Outcome refuseOrphanRemoval(Session session, Map<String, Object> arguments) {
    throw TarnException.invalid(
        "Tarn removes orphan files by itself now, with every branch in view, so take remove_orphan_files out of "
            + "this job. No file was deleted. `tarn gc --dry-run` shows what is due");
  }
}
