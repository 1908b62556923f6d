package tarn.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.rest.HTTPClient;
import org.apache.iceberg.rest.HTTPRequest;
import org.apache.iceberg.rest.ImmutableHTTPRequest;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.auth.AuthManager;
import org.apache.iceberg.rest.auth.AuthManagers;
import org.apache.iceberg.rest.auth.AuthSession;
import tarn.client.Api;
import tarn.client.TarnException;

/** The server, revision and credentials in the settings of an Iceberg REST catalog. */
final class Connection {
  private static final Pattern PATH = Pattern.compile("(.*?)/iceberg(?:/(.+))?");
  /** Tells the server which revision this catalog's name, in a view's SQL, means to other sessions. */
  private static final String USUAL_REVISION = "header.Tarn-Catalog-Revision";

  private final String catalog;
  private final Map<String, String> settings = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final URI server;
  private final String revision;

  Connection(String catalog, Map<String, String> options, String user) {
    this.catalog = catalog;
    settings.putAll(options);
    settings.putIfAbsent("header." + Api.AUTHOR_HEADER, Api.author(user));
    if (!settings.containsKey("catalog-impl")) {
      settings.putIfAbsent("type", "rest");
    }

    URI uri = Api.address(key("uri"), settings.getOrDefault("uri", ""));
    Matcher path = PATH.matcher(uri.getRawPath());
    if (!path.matches()) {
      throw TarnException.invalid(key("uri") + " must end in /iceberg or /iceberg/REVISION, not " + uri);
    }
    server = URI.create(uri.getScheme() + "://" + uri.getRawAuthority() + path.group(1));

    String warehouse = settings.getOrDefault("warehouse", "");
    if (!warehouse.isEmpty() && !warehouse.contains(":/") && !warehouse.startsWith("/")) {
      revision = warehouse;
    } else {
      revision = path.group(2) == null ? "main" : URI.create("/" + path.group(2)).getPath().substring(1);
    }
  }

  Map<String, String> settings() {
    return settings;
  }

  String revision() {
    return revision;
  }

  /** Returns the entries of Spark's configuration that put this catalog on another revision. */
  Map<String, String> configurationFor(String other) {
    String usual = settings.getOrDefault(USUAL_REVISION, revision);
    return Map.of(key("uri"), server + "/iceberg", key("warehouse"), other, key(USUAL_REVISION), usual);
  }

  /** Signs in anew each time, as Iceberg does for its first request, so no token can be out of date. */
  Api api() {
    Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    headers.putAll(RESTUtil.configHeaders(settings));
    HTTPRequest request =
        ImmutableHTTPRequest.builder().baseUri(server).method(HTTPRequest.HTTPMethod.POST).path("api/v1").build();
    try (AuthManager manager = AuthManagers.loadAuthManager(catalog, settings);
        HTTPClient client = HTTPClient.builder(settings).uri(settings.get("uri")).withHeaders(headers).build();
        AuthSession session = manager.initSession(client, settings)) {
      session.authenticate(request).headers().entries().forEach(header -> headers.put(header.name(), header.value()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Api(server, headers);
  }

  private String key(String setting) {
    return "spark.sql.catalog." + catalog + "." + setting;
  }
}
