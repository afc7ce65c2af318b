-- A dimension kept as daily snapshots: an order gets the row of its own day.

CREATE TABLE orders (
  id BIGINT, customer_id BIGINT, product_id BIGINT, quantity INT, ordered_at TIMESTAMP(0),
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/orders.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE stock (
  product_id BIGINT, snapshot_day DATE, items INT,
  PRIMARY KEY (product_id, snapshot_day) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/stock.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE orders_stocked AS
SELECT o.id, o.ordered_at, s.items AS in_stock
FROM orders o
LEFT JOIN stock s ON s.product_id = o.product_id AND s.snapshot_day = CAST(o.ordered_at AS DATE);
