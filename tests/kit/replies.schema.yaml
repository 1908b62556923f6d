# What a reply of Tarn's Iceberg REST door may look like, as a JSON Schema. It is written for these
# tests from the fields, types and statuses of the Iceberg REST specification.
$schema: https://json-schema.org/draft/2020-12/schema

# Not a JSON Schema keyword. For each endpoint: the entry of $defs that a 200 holds (without one,
# success is a 204), and its other statuses, apart from the 400 that every endpoint may give.
endpoints:
  GET /v1/config: {body: config, also: [404]}
  GET /v1/{prefix}/namespaces: {body: namespacePage, also: [404]}
  POST /v1/{prefix}/namespaces: {body: newNamespace, also: [406, 409]}
  GET /v1/{prefix}/namespaces/{namespace}: {body: namespace, also: [404]}
  HEAD /v1/{prefix}/namespaces/{namespace}: {also: [404]}
  DELETE /v1/{prefix}/namespaces/{namespace}: {also: [404, 409]}
  POST /v1/{prefix}/namespaces/{namespace}/properties: {body: propertyChanges, also: [404, 406, 422]}
  GET /v1/{prefix}/namespaces/{namespace}/tables: {body: namePage, also: [404]}
  POST /v1/{prefix}/namespaces/{namespace}/tables: {body: loadedTable, also: [404, 409]}
  POST /v1/{prefix}/namespaces/{namespace}/register: {body: loadedTable, also: [404, 409]}
  GET /v1/{prefix}/namespaces/{namespace}/tables/{table}: {body: loadedTable, also: [304, 404]}
  POST /v1/{prefix}/namespaces/{namespace}/tables/{table}: {body: storedTable, also: [404, 409]}
  HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}: {also: [404]}
  DELETE /v1/{prefix}/namespaces/{namespace}/tables/{table}: {also: [404]}
  POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/unregister: {body: storedTable, also: [404]}
  POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/metrics: {also: [404]}
  POST /v1/{prefix}/tables/rename: {also: [404, 406, 409]}
  POST /v1/{prefix}/transactions/commit: {also: [404, 409]}
  GET /v1/{prefix}/namespaces/{namespace}/views: {body: namePage, also: [404]}
  POST /v1/{prefix}/namespaces/{namespace}/views: {body: loadedView, also: [404, 409]}
  POST /v1/{prefix}/namespaces/{namespace}/register-view: {body: loadedView, also: [404, 409]}
  GET /v1/{prefix}/namespaces/{namespace}/views/{view}: {body: loadedView, also: [404]}
  POST /v1/{prefix}/namespaces/{namespace}/views/{view}: {body: loadedView, also: [404, 409]}
  HEAD /v1/{prefix}/namespaces/{namespace}/views/{view}: {also: [404]}
  DELETE /v1/{prefix}/namespaces/{namespace}/views/{view}: {also: [404]}
  POST /v1/{prefix}/views/rename: {also: [404, 406, 409]}

$defs:
  text: &text {type: string}
  textOrNull: &textOrNull {type: [string, "null"]}
  flag: &flag {type: boolean}
  int: &int {type: integer}
  long: &long {type: integer, minimum: -9223372036854775808, maximum: 9223372036854775807}
  texts: &texts {type: array, items: *text}
  ints: &ints {type: array, items: *int}
  textMap: &textMap {type: object, additionalProperties: *text}

  # Column types.
  columnType: &columnType
    anyOf: [*text, $ref: "#/$defs/struct", $ref: "#/$defs/list", $ref: "#/$defs/map"]
  struct:
    type: object
    required: [type, fields]
    properties:
      type: {const: struct}
      fields:
        type: array
        items:
          type: object
          required: [id, name, type, required]
          properties:
            {id: *int, name: *text, type: *columnType, required: *flag, doc: *text,
             initial-default: &scalar {type: [boolean, number, string]}, write-default: *scalar}
  list:
    type: object
    required: [type, element-id, element, element-required]
    properties: {type: {const: list}, element-id: *int, element: *columnType, element-required: *flag}
  map:
    type: object
    required: [type, key-id, key, value-id, value, value-required]
    properties: {type: {const: map}, key-id: *int, key: *columnType, value-id: *int, value: *columnType, value-required: *flag}
  schemas: &schemas
    type: array
    items: {$ref: "#/$defs/struct", properties: {schema-id: *int, identifier-field-ids: *ints}}

  # Metadata.
  table: &table
    type: object
    required: [format-version, table-uuid]
    properties:
      format-version: {enum: [1, 2, 3]}
      table-uuid: *text
      location: *text
      properties: *textMap
      schemas: *schemas
      current-schema-id: *int
      current-snapshot-id: *long
      default-spec-id: *int
      default-sort-order-id: *int
      last-column-id: *int
      last-partition-id: *int
      last-sequence-number: *long
      last-updated-ms: *long
      next-row-id: *long
      partition-specs:
        type: array
        items:
          type: object
          required: [fields]
          properties:
            spec-id: *int
            fields:
              type: array
              items:
                type: object
                required: [name, source-id, transform]
                properties: {name: *text, source-id: *int, transform: *text, field-id: *int}
      sort-orders:
        type: array
        items:
          type: object
          required: [order-id, fields]
          properties:
            order-id: *int
            fields:
              type: array
              items:
                type: object
                required: [source-id, transform, direction, null-order]
                properties:
                  {source-id: *int, transform: *text, direction: {enum: [asc, desc]},
                   null-order: {enum: [nulls-first, nulls-last]}}
      snapshots:
        type: array
        items:
          type: object
          required: [snapshot-id, timestamp-ms, manifest-list, summary]
          properties:
            {snapshot-id: *long, timestamp-ms: *long, manifest-list: *text, parent-snapshot-id: *long,
             sequence-number: *long, schema-id: *int, first-row-id: *long, added-rows: *long,
             summary: {<<: *textMap, required: [operation], properties: {operation: {enum: [append, delete, overwrite, replace]}}}}
      refs:
        type: object
        additionalProperties:
          type: object
          required: [type, snapshot-id]
          properties:
            {type: {enum: [branch, tag]}, snapshot-id: *long, max-ref-age-ms: *long, max-snapshot-age-ms: *long,
             min-snapshots-to-keep: *int}
      snapshot-log:
        type: array
        items: {type: object, required: [snapshot-id, timestamp-ms], properties: {snapshot-id: *long, timestamp-ms: *long}}
      metadata-log:
        type: array
        items: {type: object, required: [metadata-file, timestamp-ms], properties: {metadata-file: *text, timestamp-ms: *long}}
      partition-statistics:
        type: array
        items: &statisticsFile
          type: object
          required: [snapshot-id, statistics-path, file-size-in-bytes]
          properties: {snapshot-id: *long, statistics-path: *text, file-size-in-bytes: *long}
      statistics:
        type: array
        items:
          allOf: [*statisticsFile]
          required: [file-footer-size-in-bytes, blob-metadata]
          properties:
            file-footer-size-in-bytes: *long
            blob-metadata:
              type: array
              items:
                type: object
                required: [type, snapshot-id, sequence-number, fields]
                properties: {type: *text, snapshot-id: *long, sequence-number: *long, fields: *ints, properties: *textMap}
      encryption-keys:
        type: array
        items:
          type: object
          required: [key-id, encrypted-key-metadata]
          properties:
            {key-id: *text, encrypted-key-metadata: {type: string, contentEncoding: base64}, encrypted-by-id: *text,
             properties: *textMap}
  view: &view
    type: object
    required: [format-version, view-uuid, location, schemas, current-version-id, versions, version-log]
    properties:
      format-version: {const: 1}
      view-uuid: *text
      location: *text
      properties: *textMap
      schemas: *schemas
      current-version-id: *int
      versions:
        type: array
        items:
          type: object
          required: [version-id, timestamp-ms, schema-id, summary, default-namespace, representations]
          properties:
            {version-id: *int, timestamp-ms: *long, schema-id: *int, summary: *textMap, default-namespace: *texts,
             default-catalog: *text,
             representations: {type: array, items: {type: object, required: [type, dialect, sql],
                                                    properties: {type: *text, dialect: *text, sql: *text}}}}
      version-log:
        type: array
        items: {type: object, required: [version-id, timestamp-ms], properties: {version-id: *int, timestamp-ms: *long}}

  # Whole replies.
  error:
    type: object
    required: [error]
    additionalProperties: false
    properties:
      error:
        type: object
        required: [code, type, message]
        properties: {code: {type: integer, minimum: 400, maximum: 600}, type: *text, message: *text, stack: *texts}
  config:
    type: object
    required: [defaults, overrides]
    properties: {defaults: *textMap, overrides: *textMap, endpoints: *texts, idempotency-key-lifetime: {type: string, format: duration}}
  newNamespace:
    type: object
    required: [namespace]
    properties: {namespace: *texts, properties: *textMap}
  namespace:
    type: object
    required: [namespace]
    properties: {namespace: *texts, properties: {<<: *textMap, type: [object, "null"]}}
  propertyChanges:
    type: object
    required: [updated, removed]
    properties: {updated: {<<: *texts, uniqueItems: true}, removed: *texts, missing: {<<: *texts, type: [array, "null"]}}
  namespacePage:
    type: object
    properties: {next-page-token: *textOrNull, namespaces: {type: array, uniqueItems: true, items: *texts}}
  namePage:
    type: object
    properties:
      next-page-token: *textOrNull
      identifiers:
        type: array
        uniqueItems: true
        items: {type: object, required: [namespace, name], properties: {namespace: *texts, name: *text}}
  loadedTable:
    type: object
    required: [metadata]
    # Tarn vends credentials in `config` and signs no requests, so those two fields must be absent.
    properties:
      {metadata: *table, metadata-location: *textOrNull, config: *textMap, storage-credentials: false, remote-signing-config: false}
  storedTable:
    type: object
    required: [metadata, metadata-location]
    properties: {metadata: *table, metadata-location: *text}
  loadedView:
    type: object
    required: [metadata, metadata-location]
    properties: {metadata: *view, metadata-location: *text, config: *textMap}
