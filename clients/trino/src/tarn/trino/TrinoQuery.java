package tarn.trino;

import static io.trino.spi.StandardErrorCode.INVALID_FUNCTION_ARGUMENT;

import io.trino.spi.Page;
import io.trino.spi.PageBuilder;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorAccessControl;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.function.table.AbstractConnectorTableFunction;
import io.trino.spi.function.table.Argument;
import io.trino.spi.function.table.ArgumentSpecification;
import io.trino.spi.function.table.ConnectorTableFunction;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import io.trino.spi.function.table.Descriptor;
import io.trino.spi.function.table.ReturnTypeSpecification.DescribedTable;
import io.trino.spi.function.table.ScalarArgument;
import io.trino.spi.function.table.ScalarArgumentSpecification;
import io.trino.spi.function.table.TableFunctionAnalysis;
import io.trino.spi.function.table.TableFunctionProcessorProvider;
import io.trino.spi.function.table.TableFunctionProcessorState;
import io.trino.spi.function.table.TableFunctionSplitProcessor;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeManager;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import tarn.client.Procedure;
import tarn.client.Procedure.Field;

/** Adapts one of the shared queries to a table function. A worker calls the server, so planning never waits for it. */
final class TrinoQuery implements TableFunctionProcessorProvider {
  private final Procedure query;
  private final TrinoProcedure caller;
  private final List<ArgumentSpecification> parameters = new ArrayList<>();
  private final List<Type> columnTypes;

  TrinoQuery(Procedure query, Settings settings, TypeManager types) {
    this.query = query;
    caller = new TrinoProcedure(query, settings);
    columnTypes = query.columns().stream().map(column -> Values.typeOf(column, types)).toList();
    for (Field parameter : query.parameters()) {
      var builder = ScalarArgumentSpecification.builder().name(nameOf(parameter)).type(Values.typeOf(parameter, types));
      if (!parameter.required()) {
        builder.defaultValue(Values.absent(parameter));
      }
      parameters.add(builder.build());
    }
  }

  @SuppressWarnings("deprecation") // Only Trino 483 has the constructor that replaces this one.
  ConnectorTableFunction in(String schema) {
    List<String> names = query.columns().stream().map(Field::name).toList();
    DescribedTable columns = new DescribedTable(Descriptor.descriptor(names, columnTypes));
    return new AbstractConnectorTableFunction(schema, query.name(), parameters, columns) {
      @Override
      public TableFunctionAnalysis analyze(
          ConnectorSession session, ConnectorTransactionHandle transaction, Map<String, Argument> arguments,
          ConnectorAccessControl access) {
        return TableFunctionAnalysis.builder().handle(handle(arguments)).build();
      }
    };
  }

  private static String nameOf(Field parameter) {
    return parameter.name().toUpperCase(Locale.ROOT);
  }

  private QueryHandle handle(Map<String, Argument> arguments) {
    List<Object> values = new ArrayList<>();
    for (Field parameter : query.parameters()) {
      Object value = ((ScalarArgument) arguments.get(nameOf(parameter))).getValue();
      if (value == null && parameter.type() == Procedure.Type.FLAG) {
        throw new TrinoException(
            INVALID_FUNCTION_ARGUMENT, "the argument " + parameter.name() + " of " + query.name() + " cannot be NULL");
      }
      values.add(Values.read(value));
    }
    return QueryHandle.of(query.name(), values);
  }

  /** Trino 434 and 476 call this. */
  public TableFunctionSplitProcessor getSplitProcessor(
      ConnectorSession session, ConnectorTableFunctionHandle handle, ConnectorSplit split) {
    return new TableFunctionSplitProcessor() {
      private Iterator<List<Object>> rows;

      @Override
      public TableFunctionProcessorState process() {
        if (rows == null) {
          rows = caller.run(session, ((QueryHandle) handle).values()).iterator();
        }
        return rows.hasNext()
            ? TableFunctionProcessorState.Processed.produced(nextPage(rows))
            : TableFunctionProcessorState.Finished.FINISHED;
      }
    };
  }

  /** Trino 483 calls this. The older releases lack the type of its credentials. */
  @SuppressWarnings("rawtypes")
  public TableFunctionSplitProcessor getSplitProcessor(
      ConnectorSession session, ConnectorTableFunctionHandle handle, Optional credentials, ConnectorSplit split) {
    return getSplitProcessor(session, handle, split);
  }

  private Page nextPage(Iterator<List<Object>> rows) {
    PageBuilder page = new PageBuilder(columnTypes);
    while (rows.hasNext() && !page.isFull()) {
      List<Object> row = rows.next();
      page.declarePosition();
      for (int i = 0; i < columnTypes.size(); i++) {
        Values.write(columnTypes.get(i), page.getBlockBuilder(i), row.get(i));
      }
    }
    return page.build();
  }
}
