package tarn.trino;

import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.FixedSplitSource;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import java.util.Set;

/** Gives each call of a table function to one worker, since one reply has all of its rows. */
final class OneSplit implements ConnectorSplitManager {
  /** It is public because Trino sends it to its workers. */
  public enum Split implements ConnectorSplit {
    WHOLE;

    /** Trino 434 requires this. */
    public Object getInfo() {
      return name();
    }

    @Override
    public long getRetainedSizeInBytes() {
      return 0;
    }
  }

  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction, ConnectorSession session, ConnectorTableFunctionHandle function) {
    return new FixedSplitSource(Split.WHOLE);
  }

  /** Trino 483 requires this, even of a catalog without tables. */
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction, ConnectorSession session, ConnectorTableHandle table,
      Set<ColumnHandle> dynamicFilterColumns, Constraint constraint) {
    throw new UnsupportedOperationException("this catalog has no tables");
  }
}
