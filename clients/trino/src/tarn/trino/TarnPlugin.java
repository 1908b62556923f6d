package tarn.trino;

import io.trino.spi.Plugin;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorFactory;
import java.util.List;
import java.util.Map;

/** Provides the connector "tarn". */
public final class TarnPlugin implements Plugin {
  @Override
  public Iterable<ConnectorFactory> getConnectorFactories() {
    return List.of(new Factory());
  }

  private static final class Factory implements ConnectorFactory {
    @Override
    public String getName() {
      return "tarn";
    }

    @Override
    public Connector create(String catalog, Map<String, String> properties, ConnectorContext context) {
      return new TarnConnector(Settings.of(properties), context.getTypeManager());
    }
  }
}
