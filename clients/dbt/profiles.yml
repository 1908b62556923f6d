tarn:
  target: branch
  outputs:
    branch:
      type: trino
      host: "{{ env_var('TRINO_HOST', '127.0.0.1') }}"
      port: "{{ env_var('TRINO_PORT', '8080') | int }}"
      user: "{{ env_var('TRINO_USER', 'dbt') }}"
      # The catalog through which everyone reads main.
      database: "{{ env_var('TRINO_CATALOG', 'tarn') }}"
      # The branch has no default, so that a bare `dbt build` cannot write to main.
      schema: "{{ env_var('DBT_SCHEMA', 'sales') }}@{{ env_var('DBT_BRANCH') }}"
      threads: 2
