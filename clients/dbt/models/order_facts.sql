{{ config(materialized='incremental') }}

select id, region, amount
from {{ source('shop', 'orders') }}
{% if is_incremental() %}
where id not in (select id from {{ this }})
{% endif %}
