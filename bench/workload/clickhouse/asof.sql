-- The keys and times of the dimensions are not Nullable, which spares ClickHouse that work.
SELECT o.order_id, o.customer_id, o.product_id, o.shop_id, o.quantity, o.amount,
       o.status, o.channel, o.order_time,
       p.name AS product_name, p.category, p.brand, p.price,
       c.name AS customer_name, c.tier, c.city,
       s.name AS shop_name, s.region,
       CAST(p.price * o.quantity - o.amount AS Nullable(Decimal(14, 2))) AS discount
FROM file('orders.jsonl', JSONEachRow,
          'order_id Int64, customer_id Nullable(Int64), product_id Nullable(Int64), shop_id Nullable(Int64),
           quantity Int32, amount Decimal(12, 2), status String, channel Nullable(String),
           order_time DateTime64(3)') AS o
ASOF LEFT JOIN file('products.jsonl', JSONEachRow,
                    'product_id Int64, name String, category String, brand Nullable(String),
                     price Decimal(10, 2), updated_at DateTime64(3)') AS p
  ON o.product_id = p.product_id AND o.order_time >= p.updated_at
ASOF LEFT JOIN file('customers.jsonl', JSONEachRow,
                    'customer_id Int64, name String, tier String, city Nullable(String),
                     updated_at DateTime64(3)') AS c
  ON o.customer_id = c.customer_id AND o.order_time >= c.updated_at
ASOF LEFT JOIN file('shops.jsonl', JSONEachRow,
                    'shop_id Int64, name String, region Nullable(String), updated_at DateTime64(3)') AS s
  ON o.shop_id = s.shop_id AND o.order_time >= s.updated_at
SETTINGS join_use_nulls = 1
