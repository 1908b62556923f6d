version: 2

sources:
  - name: shop
    # On the branch too, so that every model sees the source as it was when the run began.
    schema: "{{ target.schema }}"
    tables:
      - name: orders
