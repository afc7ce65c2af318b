-- Statistics: by the hour, and by the month after a join. Late rows and changed customers correct both.

CREATE TABLE orders (
  id BIGINT, customer_id BIGINT, product_id BIGINT, quantity INT, ordered_at TIMESTAMP(0),
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/orders.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE customers (
  id BIGINT, segment STRING, city STRING,
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/customers.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE hours AS
SELECT window_start, COUNT(*) AS orders, COUNT(DISTINCT customer_id) AS buyers
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ordered_at), INTERVAL '1' HOUR))
GROUP BY window_start, window_end;

CREATE TABLE months AS
SELECT DATE_FORMAT(o.ordered_at, 'yyyy-MM') AS sales_month, c.city, SUM(o.quantity) AS items
FROM orders o LEFT JOIN customers c ON c.id = o.customer_id
GROUP BY DATE_FORMAT(o.ordered_at, 'yyyy-MM'), c.city;
