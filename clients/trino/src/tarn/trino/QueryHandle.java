package tarn.trino;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import java.io.UncheckedIOException;
import java.util.List;

/** One call of a table function, as Trino sends it to a worker. */
public final class QueryHandle implements ConnectorTableFunctionHandle {
  private static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.USE_LONG_FOR_INTS);

  private final String name;
  // They travel as text, because Trino's own JSON would drop a map's nulls and make a Long an Integer.
  private final String arguments;

  @JsonCreator
  public QueryHandle(@JsonProperty("name") String name, @JsonProperty("arguments") String arguments) {
    this.name = name;
    this.arguments = arguments;
  }

  static QueryHandle of(String name, List<Object> values) {
    return new QueryHandle(name, JSON.valueToTree(values).toString());
  }

  @JsonProperty
  public String getName() {
    return name;
  }

  @JsonProperty
  public String getArguments() {
    return arguments;
  }

  List<Object> values() {
    try {
      return JSON.readValue(arguments, new TypeReference<List<Object>>() {});
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
