package tarn.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.IntPredicate;
import javax.net.ssl.SSLHandshakeException;

/** Calls /api/v1 of one server, as one user. It never repeats a write. */
public final class Api {
  public static final String AUTHOR_HEADER = "Tarn-Author";

  // The numbers in a table's rows keep all their digits.
  private static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .configure(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES, false);
  // Only connecting has a time limit, because a merge's rows and checks may take an hour or more.
  private static final HttpClient HTTP =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(Duration.ofSeconds(4))
          .build();

  private final URI server;
  private final Map<String, String> headers;

  public Api(URI server, Map<String, String> headers) {
    this.server = server;
    this.headers = headers;
  }

  /** Checks a server's address. The error leaves it out, since it may hold a password. */
  public static URI address(String setting, String text) {
    TarnException wrong =
        TarnException.invalid(setting + " must be an http or https URL, without a user or query");
    try {
      URI uri = new URI(text.replaceAll("/+$", ""));
      boolean web = "http".equals(uri.getScheme()) || "https".equals(uri.getScheme());
      boolean plain = uri.getUserInfo() == null && uri.getQuery() == null && uri.getFragment() == null;
      if (!web || !plain || uri.getHost() == null) {
        throw wrong;
      }
      return uri;
    } catch (URISyntaxException e) {
      throw wrong;
    }
  }

  /** Spells a user's name for the header, as in RFC 8187: Java would send "?" for all but ASCII. */
  public static String author(String user) {
    String escaped = percentEncode(user, c -> c >= ' ' && c <= '~' && c != '%');
    return escaped.equals(user) ? user : "UTF-8''" + escaped;
  }

  /** Returns the id of the commit that a revision names. */
  public String resolve(String revision) {
    return get("commit?rev=" + escape(revision)).path("id").asText();
  }

  JsonNode get(String path) {
    return send("GET", path, null, false);
  }

  /** Leaves out the parameters that are null. */
  JsonNode get(String path, Map<String, Object> parameters) {
    StringJoiner query = new StringJoiner("&", path + "?", "");
    parameters.forEach(
        (name, value) -> {
          if (value != null) {
            query.add(name + "=" + escape(value.toString()));
          }
        });
    return get(query.toString());
  }

  JsonNode post(String path, Map<String, Object> body) {
    return send("POST", path, JSON.valueToTree(body), true);
  }

  /** Posts a change as a dry run, so a lost reply leaves no doubt. */
  JsonNode dryRun(String path, Map<String, Object> change) {
    Map<String, Object> body = new HashMap<>(change);
    body.put("dry_run", true);
    return send("POST", path, JSON.valueToTree(body), false);
  }

  JsonNode delete(String collection, String name) {
    return send("DELETE", collection + "/" + escape(name), null, true);
  }

  private JsonNode send(String method, String path, JsonNode body, boolean isWrite) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(server + "/api/v1/" + path));
    headers.forEach((name, value) -> setHeader(request, name, value));
    if (body == null) {
      request.method(method, BodyPublishers.noBody());
    } else {
      request.setHeader("Content-Type", "application/json");
      request.method(method, BodyPublishers.ofString(body.toString()));
    }
    try {
      return read(isWrite, HTTP.send(request.build(), BodyHandlers.ofString()));
    } catch (ConnectException | HttpConnectTimeoutException | SSLHandshakeException e) {
      throw unreachable(e);
    } catch (IOException e) {
      throw isWrite ? noReply(e) : unreachable(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw isWrite ? noReply(e) : unreachable(e);
    }
  }

  private static void setHeader(HttpRequest.Builder request, String name, String value) {
    try {
      request.setHeader(name, value);
    } catch (IllegalArgumentException e) {
      // Java's own message would show a token to whoever runs the statement.
      throw TarnException.invalid("the header " + name + " cannot be sent as it is configured");
    }
  }

  private JsonNode read(boolean isWrite, HttpResponse<String> response) {
    JsonNode reply;
    try {
      reply = JSON.readTree(response.body());
    } catch (IOException e) {
      reply = JSON.missingNode();
    }
    int status = response.statusCode();
    if (status / 100 == 2 && reply.isObject()) {
      return reply;
    }
    JsonNode error = reply.path("error");
    if (error.path("message").isTextual()) {
      throw new TarnException(error.path("type").asText(), error.path("message").asText(), error.path("conflicts"));
    }
    // A proxy may give up on a request that the server goes on with.
    boolean unknown = status >= 500 && isWrite;
    throw new TarnException(
        unknown ? "outcome_unknown" : "unreachable",
        server + " answered " + status + ", and not as a Tarn server does"
            + (unknown ? ", so the change may or may not have been made" : ""));
  }

  private TarnException unreachable(Exception cause) {
    return new TarnException("unreachable", "cannot reach the Tarn server at " + server + ": " + cause);
  }

  private TarnException noReply(Exception cause) {
    return new TarnException(
        "outcome_unknown",
        "no reply from the Tarn server at " + server
            + ", so the change may or may not have been made: " + cause);
  }

  /** Escapes every byte, so that even the name ".." is not a step in the path. */
  private static String escape(String text) {
    return percentEncode(text, c -> false);
  }

  private static String percentEncode(String text, IntPredicate keep) {
    StringBuilder encoded = new StringBuilder();
    for (byte signed : text.getBytes(UTF_8)) {
      int c = Byte.toUnsignedInt(signed);
      encoded.append(keep.test(c) ? Character.toString(c) : String.format("%%%02X", c));
    }
    return encoded.toString();
  }
}
