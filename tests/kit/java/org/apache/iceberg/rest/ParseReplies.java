package org.apache.iceberg.rest;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.apache.iceberg.rest.responses.LoadViewResponse;
import org.apache.iceberg.view.ViewMetadata;
import org.apache.iceberg.view.ViewMetadataParser;

/**
 * Reads lines that hold the name of one of Iceberg's response classes, a space and a reply. Parses
 * each, and answers with a line: "ok" or the error. With --files it also parses the metadata file
 * that a reply names.
 */
final class ParseReplies {
  private ParseReplies() {}

  public static void main(String[] args) throws IOException, ClassNotFoundException {
    boolean files = args.length > 0 && args[0].equals("--files");
    try (var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        FileIO io = new HadoopFileIO(new Configuration())) {
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        String[] classAndJson = line.split(" ", 2);
        var type = Class.forName("org.apache.iceberg.rest.responses." + classAndJson[0]).asSubclass(RESTResponse.class);
        try {
          RESTResponse reply = RESTObjectMapper.mapper().readValue(classAndJson[1], type);
          reply.validate();
          if (reply instanceof LoadTableResponse table) {
            use(table.tableMetadata());
            if (files && table.metadataLocation() != null) {
              use(TableMetadataParser.read(io, table.metadataLocation()));
            }
          } else if (reply instanceof LoadViewResponse view) {
            use(view.metadata());
            if (files) {
              use(ViewMetadataParser.read(io.newInputFile(view.metadataLocation())));
            }
          }
          System.out.println("ok");
        } catch (IOException | RuntimeException e) {
          System.out.println(e.toString().replaceAll("\\s+", " "));
        }
      }
    }
  }

  /** Java checks some of the metadata only on first use. */
  private static void use(TableMetadata table) {
    table.schemas().forEach(schema -> schema.idToName());
    table.spec().partitionType();
    TableMetadataParser.toJson(table);
  }

  private static void use(ViewMetadata view) {
    view.schema().idToName();
    ViewMetadataParser.toJson(view);
  }
}
