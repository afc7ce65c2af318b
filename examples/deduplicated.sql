-- A dimension kept as a log. The ROW_NUMBER() view makes it a table with versions.

CREATE TABLE orders (
  id BIGINT, customer_id BIGINT, product_id BIGINT, quantity INT, ordered_at TIMESTAMP(0),
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/orders.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE price_log (
  id BIGINT, price DECIMAL(10, 2), updated_at TIMESTAMP(0)
) WITH ('connector' = 'filesystem', 'path' = 'data/products.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE VIEW prices AS
SELECT id, price
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC) AS n FROM price_log)
WHERE n = 1;

CREATE TABLE orders_priced AS
SELECT o.id, at_order.price AS price_then, today.price AS price_now
FROM orders o
LEFT JOIN prices FOR SYSTEM_TIME AS OF o.ordered_at at_order ON at_order.id = o.product_id
LEFT JOIN prices today ON today.id = o.product_id;
