package tarn.spark;

import static org.apache.spark.sql.types.DataTypes.StringType;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import tarn.client.Procedure;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Outcome;
import tarn.client.Procedure.Session;
import tarn.client.TarnException;

/** Adapts one of the shared procedures to Spark's types and rows. */
record SparkProcedure(Procedure procedure, Supplier<Session> session) {
  static DataType typeOf(Field field) {
    return switch (field.type()) {
      case TEXT -> StringType;
      case FLAG -> DataTypes.BooleanType;
      case NUMBER -> DataTypes.LongType;
      case MAP -> DataTypes.createMapType(StringType, StringType);
      case LIST -> DataTypes.createArrayType(StringType);
      case TIME -> DataTypes.TimestampType;
    };
  }

  StructType columns() {
    return columnsOf(procedure);
  }

  static StructType columnsOf(Procedure procedure) {
    StructType columns = new StructType();
    for (Field column : procedure.columns()) {
      columns = columns.add(column.name(), typeOf(column));
    }
    return columns;
  }

  InternalRow[] call(InternalRow input) {
    List<Object> values = new ArrayList<>();
    for (Field parameter : procedure.parameters()) {
      int i = values.size();
      values.add(input.isNullAt(i) ? null : fromSpark(input.get(i, typeOf(parameter))));
    }
    Outcome outcome;
    try {
      outcome = procedure.call(session.get(), values);
    } catch (TarnException e) {
      if (e.type().equals("outcome_unknown")) {
        forgetCachedRows();
      }
      throw e;
    }
    if (outcome.tablesChanged()) {
      forgetCachedRows();
    }
    return outcome.rows().stream().map(SparkProcedure::toRow).toArray(InternalRow[]::new);
  }

  /** Any cached query may have read the branch, and Spark has no way to ask which. */
  private static void forgetCachedRows() {
    SparkSession.active().catalog().clearCache();
  }

  private static Object fromSpark(Object value) {
    if (value instanceof MapData data) {
      Map<String, String> map = new HashMap<>();
      for (int i = 0; i < data.numElements(); i++) {
        map.put(data.keyArray().getUTF8String(i).toString(), Objects.toString(data.valueArray().getUTF8String(i), null));
      }
      return map;
    }
    if (value instanceof ArrayData data) {
      List<Object> list = new ArrayList<>();
      for (int i = 0; i < data.numElements(); i++) {
        list.add(fromSpark(data.get(i, StringType)));
      }
      return list;
    }
    return value instanceof UTF8String ? value.toString() : value;
  }

  private static InternalRow toRow(List<Object> values) {
    return new GenericInternalRow(values.stream().map(SparkProcedure::toSpark).toArray());
  }

  private static Object toSpark(Object value) {
    if (value instanceof Instant time) {
      return DateTimeUtils.instantToMicros(time);
    }
    if (value instanceof List<?> list) {
      return new GenericArrayData(list.stream().map(SparkProcedure::toSpark).toArray());
    }
    return value instanceof String text ? UTF8String.fromString(text) : value;
  }
}
