package tarn.trino;

import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DateTimeEncoding.packDateTimeWithZone;
import static io.trino.spi.type.TimeZoneKey.UTC_KEY;
import static io.trino.spi.type.TimestampWithTimeZoneType.TIMESTAMP_TZ_MILLIS;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slice;
import io.airlift.slice.Slices;
import io.trino.spi.block.ArrayBlockBuilder;
import io.trino.spi.block.Block;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.block.SqlMap;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeManager;
import io.trino.spi.type.TypeUtils;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tarn.client.Procedure;
import tarn.client.Procedure.Field;

/** Converts between the procedures' types and values, and Trino's. */
final class Values {
  private Values() {}

  static Type typeOf(Field field, TypeManager types) {
    return switch (field.type()) {
      case TEXT -> VARCHAR;
      case FLAG -> BOOLEAN;
      case NUMBER -> BIGINT;
      case MAP -> types.fromSqlType("map(varchar, varchar)");
      case LIST -> types.fromSqlType("array(varchar)");
      case TIME -> TIMESTAMP_TZ_MILLIS;
    };
  }

  /** Returns what stands for an argument that is left out. */
  static Object absent(Field parameter) {
    return parameter.type() == Procedure.Type.FLAG ? Boolean.FALSE : null;
  }

  /** Converts an argument of a table function. Those of a procedure come converted. */
  static Object read(Object value) {
    if (value instanceof SqlMap entries) {
      Map<String, String> map = new HashMap<>();
      for (int i = 0; i < entries.getSize(); i++) {
        int position = entries.getRawOffset() + i;
        map.put(text(entries.getRawKeyBlock(), position), text(entries.getRawValueBlock(), position));
      }
      return map;
    }
    if (value instanceof Block items) {
      List<String> list = new ArrayList<>();
      for (int i = 0; i < items.getPositionCount(); i++) {
        list.add(text(items, i));
      }
      return list;
    }
    return value instanceof Slice text ? text.toStringUtf8() : value;
  }

  private static String text(Block block, int position) {
    return block.isNull(position) ? null : VARCHAR.getSlice(block, position).toStringUtf8();
  }

  /** Adds a value to a column. */
  static void write(Type type, BlockBuilder column, Object value) {
    if (value instanceof List<?> items) {
      ((ArrayBlockBuilder) column).buildEntry(array -> items.forEach(item -> write(VARCHAR, array, item)));
    } else if (value instanceof Instant time) {
      type.writeLong(column, packDateTimeWithZone(time.toEpochMilli(), UTC_KEY));
    } else if (value instanceof String text) {
      type.writeSlice(column, Slices.utf8Slice(text));
    } else {
      TypeUtils.writeNativeValue(type, column, value);
    }
  }
}
