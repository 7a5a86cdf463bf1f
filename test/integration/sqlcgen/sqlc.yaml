version: "2"
sql:
  - engine: sqlite
    schema: schema.sql
    queries: query.sql
    gen:
      go:
        package: sqlcgen
        out: .
        emit_prepared_queries: true
