package tarn.trino;

import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.function.FunctionProvider;
import io.trino.spi.function.table.ConnectorTableFunction;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import io.trino.spi.function.table.TableFunctionProcessorProvider;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.transaction.IsolationLevel;
import io.trino.spi.type.TypeManager;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import tarn.client.Procedures;
import tarn.client.Queries;

/** A catalog of procedures, table functions and no tables. Only a call contacts the server, so no listing can fail. */
final class TarnConnector implements Connector {
  private static final List<String> SCHEMAS = List.of("system", "tarn");

  /** It is public because Trino sends it to its workers. */
  public enum Transaction implements ConnectorTransactionHandle {
    INSTANCE
  }

  private final Set<Procedure> procedures = new HashSet<>();
  private final Set<ConnectorTableFunction> functions = new HashSet<>();
  private final Map<String, TrinoQuery> queries = new HashMap<>();

  TarnConnector(Settings settings, TypeManager types) {
    for (var procedure : Procedures.ALL) {
      TrinoProcedure adapted = new TrinoProcedure(procedure, settings);
      SCHEMAS.forEach(schema -> procedures.add(adapted.in(schema, types)));
    }
    for (var query : Queries.ALL) {
      TrinoQuery adapted = new TrinoQuery(query, settings, types);
      queries.put(query.name(), adapted);
      SCHEMAS.forEach(schema -> functions.add(adapted.in(schema)));
    }
  }

  @Override
  public Set<Procedure> getProcedures() {
    return procedures;
  }

  @Override
  public Set<ConnectorTableFunction> getTableFunctions() {
    return functions;
  }

  @Override
  public Optional<FunctionProvider> getFunctionProvider() {
    return Optional.of(
        new FunctionProvider() {
          @Override
          public TableFunctionProcessorProvider getTableFunctionProcessorProvider(ConnectorTableFunctionHandle handle) {
            return queries.get(((QueryHandle) handle).getName());
          }
        });
  }

  @Override
  public ConnectorSplitManager getSplitManager() {
    return new OneSplit();
  }

  @Override
  public ConnectorTransactionHandle beginTransaction(IsolationLevel level, boolean readOnly, boolean autoCommit) {
    return Transaction.INSTANCE;
  }

  @Override
  public ConnectorMetadata getMetadata(ConnectorSession session, ConnectorTransactionHandle transaction) {
    return new ConnectorMetadata() {
      @Override
      public List<String> listSchemaNames(ConnectorSession session) {
        return SCHEMAS;
      }
    };
  }

  @Override
  public void shutdown() {
    // There is nothing to release, but newer releases have no default for this method.
  }
}
