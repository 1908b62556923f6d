checks:
  - name: known-tiers
    tables: shop.customers
    allowed-values: {column: tier, values: [gold]}
  - name: no-personal-data
    schema:
      forbidden-columns: ["*email*", city]
    severity: warn
