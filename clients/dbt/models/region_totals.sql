{{ config(materialized='table') }}

select region, sum(amount) as total
from {{ ref('order_facts') }}
group by region
