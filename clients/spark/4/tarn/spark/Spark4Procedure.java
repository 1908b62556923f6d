package tarn.spark;

import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.procedures.BoundProcedure;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.StructType;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Type;
import tarn.client.TarnException;

/** A procedure behind the interfaces of Spark 4. */
record Spark4Procedure(SparkProcedure adapted) implements UnboundProcedure, BoundProcedure {
  private record Result(StructType readSchema, InternalRow[] rows) implements LocalScan {}

  @Override
  public String name() {
    return adapted.procedure().name();
  }

  @Override
  public String description() {
    return adapted.procedure().description();
  }

  @Override
  public BoundProcedure bind(StructType inputType) {
    return this;
  }

  @Override
  public boolean isDeterministic() {
    return false;
  }

  @Override
  public ProcedureParameter[] parameters() {
    return adapted.procedure().parameters().stream().map(Spark4Procedure::parameter).toArray(ProcedureParameter[]::new);
  }

  private static ProcedureParameter parameter(Field field) {
    ProcedureParameter.Builder builder = ProcedureParameter.in(field.name(), SparkProcedure.typeOf(field));
    String absent = field.type() == Type.FLAG ? "false" : "NULL";
    return (field.required() ? builder : builder.defaultValue(absent)).build();
  }

  @Override
  public Iterator<Scan> call(InternalRow input) {
    List<Field> parameters = adapted.procedure().parameters();
    for (int i = 0; i < parameters.size(); i++) {
      // A dry_run that came out as NULL must not make the change.
      if (parameters.get(i).type() == Type.FLAG && input.isNullAt(i)) {
        throw TarnException.invalid("the argument " + parameters.get(i).name() + " of " + name() + " cannot be NULL");
      }
    }
    return List.<Scan>of(new Result(adapted.columns(), adapted.call(input))).iterator();
  }
}
