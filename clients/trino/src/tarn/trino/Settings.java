package tarn.trino;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.trino.spi.TrinoException;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import tarn.client.Api;
import tarn.client.TarnException;

/** What a catalog's properties file says. */
final class Settings {
  private static final String SERVER = "tarn.server";
  private static final String TOKEN = "tarn.token";

  private final URI server;
  private final String token;

  private Settings(URI server, String token) {
    this.server = server;
    this.token = token;
  }

  static Settings of(Map<String, String> properties) {
    for (String name : properties.keySet()) {
      if (!name.equals(SERVER) && !name.equals(TOKEN)) {
        throw new TrinoException(
            CONFIGURATION_INVALID, "unknown property " + name + ": expected " + SERVER + " or " + TOKEN);
      }
    }
    try {
      URI server = Api.address(SERVER, properties.getOrDefault(SERVER, ""));
      return new Settings(server, properties.getOrDefault(TOKEN, ""));
    } catch (TarnException e) {
      throw new TrinoException(CONFIGURATION_INVALID, e.getMessage(), e);
    }
  }

  Api apiFor(String user) {
    Map<String, String> headers = new HashMap<>();
    headers.put(Api.AUTHOR_HEADER, Api.author(user));
    if (!token.isEmpty()) {
      headers.put("Authorization", "Bearer " + token);
    }
    return new Api(server, headers);
  }
}
