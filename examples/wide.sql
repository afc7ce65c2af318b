-- Joined facts: each order with its customer as of now, and its product as it was then.

CREATE TABLE orders (
  id BIGINT, customer_id BIGINT, product_id BIGINT, quantity INT, ordered_at TIMESTAMP(0),
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/orders.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE customers (
  id BIGINT, segment STRING, city STRING,
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/customers.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE products (
  id BIGINT, name STRING, price DECIMAL(10, 2), updated_at TIMESTAMP(0),
  WATERMARK FOR updated_at AS updated_at, -- a row is valid from this time on
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/products.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE orders_wide AS
SELECT o.id, o.ordered_at, c.city, p.name, p.price, p.price * o.quantity AS total
FROM orders o
LEFT JOIN customers c ON c.id = o.customer_id
LEFT JOIN products FOR SYSTEM_TIME AS OF o.ordered_at p ON p.id = o.product_id;
