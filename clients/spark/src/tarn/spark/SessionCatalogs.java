package tarn.spark;

import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogManager;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * Gives a session a new instance of a catalog. Changing the old one in place would move running
 * streams to another branch, and let Spark take one branch's cached rows for another's: it tells
 * tables apart by their name and the instance of their catalog.
 */
final class SessionCatalogs {
  private SessionCatalogs() {}

  /** The settings go into the session's configuration, from which its clones make their catalogs. */
  static void replace(SparkSession spark, String name, Map<String, String> settings) {
    CatalogManager manager = spark.sessionState().catalogManager();
    SQLConf conf = spark.sessionState().conf();
    synchronized (manager) {
      scala.collection.mutable.Map<String, CatalogPlugin> loaded = loaded(manager);
      Map<String, String> before = new HashMap<>();
      settings.keySet().forEach(key -> before.put(key, conf.getConfString(key, null)));
      Option<CatalogPlugin> old = loaded.remove(name);
      try {
        set(conf, settings);
        manager.catalog(name);
      } catch (Exception e) {
        set(conf, before);
        if (old.isDefined()) {
          loaded.put(name, old.get());
        }
        throw e;
      }
    }
  }

  private static void set(SQLConf conf, Map<String, String> settings) {
    settings.forEach(
        (key, value) -> {
          if (value == null) {
            conf.unsetConf(key);
          } else {
            conf.setConfString(key, value);
          }
        });
  }

  /** Spark's only open way is to forget every catalog, along with the current namespace. */
  @SuppressWarnings("unchecked")
  private static scala.collection.mutable.Map<String, CatalogPlugin> loaded(CatalogManager manager) {
    try {
      Field field = manager.getClass().getDeclaredField("catalogs");
      field.setAccessible(true);
      return (scala.collection.mutable.Map<String, CatalogPlugin>) field.get(manager);
    } catch (ReflectiveOperationException e) {
      throw new UnsupportedOperationException(
          "use_branch does not work in this release of Spark: add a catalog with warehouse=BRANCH", e);
    }
  }
}
