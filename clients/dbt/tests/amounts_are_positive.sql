select id, amount
from {{ ref('order_facts') }}
where amount <= 0
