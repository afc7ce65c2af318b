-- A type 2 ("zipper") dimension: each row says from when to when it holds.

CREATE TABLE orders (
  id BIGINT, customer_id BIGINT, product_id BIGINT, quantity INT, ordered_at TIMESTAMP(0),
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/orders.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE prices (
  product_id BIGINT, price DECIMAL(10, 2), starts DATE, ends DATE,
  PRIMARY KEY (product_id, starts) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/prices.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE orders_priced AS
SELECT o.id, o.ordered_at, p.price
FROM orders o
LEFT JOIN prices p
  ON p.product_id = o.product_id AND o.ordered_at >= p.starts AND (o.ordered_at < p.ends OR p.ends IS NULL);
