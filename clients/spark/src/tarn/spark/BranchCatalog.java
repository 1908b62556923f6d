package tarn.spark;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.spark.SparkCatalog;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import tarn.client.Procedure;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.Procedures;
import tarn.client.Queries;

/** What TarnCatalog is in every release of Spark. An instance stays on one revision for life. */
abstract class BranchCatalog extends SparkCatalog {
  static final String NAMESPACE = "tarn";

  private Connection connection;
  private String revision;
  private Catalog rest;
  private boolean cacheIsOff;

  @Override
  protected Catalog buildIcebergCatalog(String name, CaseInsensitiveStringMap options) {
    if (rest == null) {
      String user = SparkSession.active().sparkContext().sparkUser();
      connection = new Connection(name, options.asCaseSensitiveMap(), user);
      // Asking first also gives a quick and clear error, where Iceberg may wait for minutes.
      revision = pinned(connection.revision(), connection.api().resolve(connection.revision()));
      rest = super.buildIcebergCatalog(name, new CaseInsensitiveStringMap(connection.settings()));
    }
    return rest;
  }

  /** A revision such as main~1 must not drift during a session. */
  private static String pinned(String revision, String commit) {
    return revision.contains("~") || revision.contains("@") ? commit : revision;
  }

  /**
   * Iceberg's cache would hide merges, and keep tables such as tarn.diff as they first were. Its
   * initialize is final and reads the setting first, so it is run again before the first load.
   */
  private synchronized void turnCacheOff() {
    if (!cacheIsOff) {
      Map<String, String> options = new HashMap<>(connection.settings());
      options.keySet().removeIf(CatalogProperties.CACHE_ENABLED::equalsIgnoreCase);
      options.put(CatalogProperties.CACHE_ENABLED, "false");
      initialize(name(), new CaseInsensitiveStringMap(options));
      cacheIsOff = true;
    }
  }

  @Override
  public Table loadTable(Identifier table) throws NoSuchTableException {
    turnCacheOff();
    return super.loadTable(table);
  }

  @Override
  public Table loadTable(Identifier table, String version) throws NoSuchTableException {
    turnCacheOff();
    return super.loadTable(table, version);
  }

  @Override
  public Table loadTable(Identifier table, long timestamp) throws NoSuchTableException {
    turnCacheOff();
    return super.loadTable(table, timestamp);
  }

  @Override
  public boolean tableExists(Identifier table) {
    turnCacheOff();
    return super.tableExists(table);
  }

  /** A purge is a drop. Other branches and history need the files, and Tarn deletes them when none does. */
  @Override
  public boolean purgeTable(Identifier table) {
    return dropTable(table);
  }

  @Override
  public Catalog icebergCatalog() {
    return rest;
  }

  static boolean isTarn(String[] namespace) {
    return namespace.length == 1 && namespace[0].equalsIgnoreCase(NAMESPACE);
  }

  List<Procedure> procedures() {
    List<Procedure> all = new ArrayList<>(Procedures.ALL);
    Queries.ALL.forEach(query -> all.add(TemporaryViews.offeredBy(query)));
    Field name = Field.required("name");
    all.add(
        new Procedure("use_branch", "Puts this session's catalog on a branch, tag or commit",
            List.of(name), List.of(name, Field.required("head")), this::useBranch));
    return all;
  }

  private List<Procedure> proceduresIn(String[] namespace) {
    if (namespace.length == 1 && namespace[0].equalsIgnoreCase(Maintenance.NAMESPACE)) {
      return new Maintenance(this).procedures();
    }
    return isTarn(namespace) ? procedures() : List.of();
  }

  Optional<SparkProcedure> find(Identifier identifier) {
    return proceduresIn(identifier.namespace()).stream()
        .filter(procedure -> procedure.name().equalsIgnoreCase(identifier.name()))
        .findFirst()
        .map(procedure -> new SparkProcedure(procedure, () -> new Session(connection.api(), revision)));
  }

  private Outcome useBranch(Session session, Map<String, Object> arguments) {
    String wanted = (String) arguments.get("name");
    String head = session.api().resolve(wanted);
    SessionCatalogs.replace(SparkSession.active(), name(), connection.configurationFor(pinned(wanted, head)));
    return Outcome.of(List.of(wanted, head), true);
  }
}
