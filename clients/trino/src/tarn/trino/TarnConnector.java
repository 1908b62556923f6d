package tarn.trino;

import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.transaction.IsolationLevel;
import io.trino.spi.type.TypeManager;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import tarn.client.Procedures;

/** A catalog of procedures and no tables. Only a call contacts the server, so no listing can fail. */
final class TarnConnector implements Connector {
  private static final List<String> SCHEMAS = List.of("system", "tarn");

  private enum Transaction implements ConnectorTransactionHandle {
    INSTANCE
  }

  private final Set<Procedure> procedures = new HashSet<>();

  TarnConnector(Settings settings, TypeManager types) {
    for (var procedure : Procedures.ALL) {
      TrinoProcedure adapted = new TrinoProcedure(procedure, settings);
      SCHEMAS.forEach(schema -> procedures.add(adapted.in(schema, types)));
    }
  }

  @Override
  public Set<Procedure> getProcedures() {
    return procedures;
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
