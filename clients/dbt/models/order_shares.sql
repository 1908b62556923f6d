{{ config(materialized='view') }}

select orders.id, 100 * orders.amount / totals.total as percent_of_region
from {{ source('shop', 'orders') }} as orders
join {{ ref('region_totals') }} as totals on orders.region = totals.region
