package tarn.spark;

import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.NoSuchProcedureException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.iceberg.catalog.Procedure;
import org.apache.spark.sql.connector.iceberg.catalog.ProcedureParameter;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import tarn.client.Procedure.Field;

/** Iceberg's catalog for Spark 3.5, with Tarn's procedures in the namespace tarn. */
public final class TarnCatalog extends BranchCatalog {
  @Override
  public Procedure loadProcedure(Identifier identifier) throws NoSuchProcedureException {
    Optional<SparkProcedure> found = find(identifier);
    return found.isPresent() ? new IcebergProcedure(found.get()) : super.loadProcedure(identifier);
  }

  /** Spark 3.5 has no procedures, so the interface is Iceberg's. */
  private record IcebergProcedure(SparkProcedure adapted) implements Procedure {
    @Override
    public ProcedureParameter[] parameters() {
      return adapted.procedure().parameters().stream().map(IcebergProcedure::parameter).toArray(ProcedureParameter[]::new);
    }

    private static ProcedureParameter parameter(Field field) {
      DataType type = SparkProcedure.typeOf(field);
      return field.required()
          ? ProcedureParameter.required(field.name(), type)
          : ProcedureParameter.optional(field.name(), type);
    }

    @Override
    public StructType outputType() {
      return adapted.columns();
    }

    @Override
    public InternalRow[] call(InternalRow input) {
      return adapted.call(input);
    }

    @Override
    public String description() {
      return adapted.procedure().description();
    }
  }
}
