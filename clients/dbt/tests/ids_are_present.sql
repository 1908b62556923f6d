-- One NULL would make the `not in` of order_facts pass over every new row.
select id
from {{ source('shop', 'orders') }}
where id is null
