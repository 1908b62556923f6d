package tarn.spark;

import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;

/** Iceberg's catalog for Spark 4, with Tarn's procedures in the namespace tarn. */
public final class TarnCatalog extends BranchCatalog {
  @Override
  public UnboundProcedure loadProcedure(Identifier identifier) {
    return find(identifier).<UnboundProcedure>map(Spark4Procedure::new).orElseGet(() -> super.loadProcedure(identifier));
  }

  @Override
  public Identifier[] listProcedures(String[] namespace) {
    if (!isTarn(namespace)) {
      return super.listProcedures(namespace);
    }
    return procedures().stream().map(procedure -> Identifier.of(namespace, procedure.name())).toArray(Identifier[]::new);
  }
}
