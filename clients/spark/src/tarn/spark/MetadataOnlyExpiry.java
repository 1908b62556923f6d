package tarn.spark;

import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.ExpireSnapshots;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * Iceberg refuses an expiry without gc.enabled, even one that deletes nothing. So it is shown that
 * property, and in return gets no way to reach a file. It commits on top of what refresh returns,
 * which is the table as Tarn serves it.
 */
record MetadataOnlyExpiry(TableOperations served) implements TableOperations {
  @SuppressWarnings("deprecation") // its successor is missing from Iceberg 1.10
  static ExpireSnapshots of(HasTableOperations table) {
    BaseTable withoutFiles = new BaseTable(new MetadataOnlyExpiry(table.operations()), table.toString());
    return withoutFiles.expireSnapshots().cleanExpiredFiles(false);
  }

  @Override
  public TableMetadata current() {
    TableMetadata current = served.current();
    Map<String, String> properties = new HashMap<>(current.properties());
    properties.put(TableProperties.GC_ENABLED, "true");
    return current.replaceProperties(properties);
  }

  @Override
  public TableMetadata refresh() {
    return served.refresh();
  }

  @Override
  public void commit(TableMetadata base, TableMetadata next) {
    if (next != base) {
      served.commit(base, next);
    }
  }

  @Override
  public FileIO io() {
    throw new UnsupportedOperationException("an expiry in Tarn touches no file, and this release of Iceberg tried to");
  }

  @Override
  public String metadataFileLocation(String fileName) {
    return served.metadataFileLocation(fileName);
  }

  @Override
  public LocationProvider locationProvider() {
    return served.locationProvider();
  }
}
