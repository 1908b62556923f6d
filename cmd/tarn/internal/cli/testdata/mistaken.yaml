checks:
  - name: keys
    tables: shop
    not_null: id
