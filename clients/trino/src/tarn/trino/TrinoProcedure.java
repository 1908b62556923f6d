package tarn.trino;

import static java.lang.invoke.MethodType.methodType;

import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.procedure.Procedure.Argument;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeManager;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import tarn.client.Procedure.Field;
import tarn.client.Procedure.Session;
import tarn.client.TarnException;

/** Adapts one of the shared procedures to Trino, which has no place for the row that it returns. */
final class TrinoProcedure {
  private final tarn.client.Procedure procedure;
  private final Settings settings;

  TrinoProcedure(tarn.client.Procedure procedure, Settings settings) {
    this.procedure = procedure;
    this.settings = settings;
  }

  Procedure in(String schema, TypeManager types) {
    List<Argument> arguments = new ArrayList<>();
    List<Class<?>> signature = new ArrayList<>();
    for (Field parameter : procedure.parameters()) {
      String name = parameter.name().toUpperCase(Locale.ROOT);
      Type type = Values.typeOf(parameter, types);
      arguments.add(new Argument(name, type, parameter.required(), Values.absent(parameter)));
      signature.add(javaType(parameter));
    }
    // The session comes last, because Trino's check for NULL counts it as an argument.
    signature.add(ConnectorSession.class);
    MethodHandle handle =
        callHandle().asCollector(0, Object[].class, arguments.size()).asType(methodType(void.class, signature));
    return new Procedure(schema, procedure.name(), arguments, handle);
  }

  private static Class<?> javaType(Field parameter) {
    return switch (parameter.type()) {
      case TEXT -> String.class;
      case FLAG -> boolean.class;
      case NUMBER -> Long.class;
      case MAP -> Map.class;
      case LIST -> List.class;
      case TIME -> throw new IllegalArgumentException("only a column can be a time");
    };
  }

  private MethodHandle callHandle() {
    try {
      return MethodHandles.lookup()
          .bind(this, "call", methodType(void.class, Object[].class, ConnectorSession.class));
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  private void call(Object[] values, ConnectorSession session) {
    run(session, Arrays.asList(values));
  }

  /** Calls the server as the session's user, and returns the rows. */
  List<List<Object>> run(ConnectorSession session, List<Object> values) {
    try {
      return procedure.call(new Session(settings.apiFor(session.getUser()), "main"), values).rows();
    } catch (TarnException e) {
      throw new TrinoException(code(e.type()), e.getMessage(), e);
    }
  }

  private static StandardErrorCode code(String type) {
    return switch (type) {
      case "invalid", "too_large" -> StandardErrorCode.INVALID_PROCEDURE_ARGUMENT;
      case "not_found" -> StandardErrorCode.NOT_FOUND;
      case "already_exists" -> StandardErrorCode.ALREADY_EXISTS;
      case "forbidden" -> StandardErrorCode.PERMISSION_DENIED;
      case "conflict" -> StandardErrorCode.TRANSACTION_CONFLICT;
      case "check_failed" -> StandardErrorCode.CONSTRAINT_VIOLATION;
      default -> StandardErrorCode.PROCEDURE_CALL_FAILED;
    };
  }
}
