-- On each machine: widen run wide.sql --cluster shop

CREATE TABLE orders (id BIGINT PRIMARY KEY NOT ENFORCED, customer_id BIGINT, amount DECIMAL(10, 2))
WITH ('connector' = 'upsert-kafka', 'topic' = 'shop.orders',
  'properties.bootstrap.servers' = '${KAFKA}', 'key.format' = 'json', 'value.format' = 'json');

CREATE TABLE customers (id BIGINT PRIMARY KEY NOT ENFORCED, city STRING)
WITH ('connector' = 'upsert-kafka', 'topic' = 'shop.customers',
  'properties.bootstrap.servers' = '${KAFKA}', 'key.format' = 'json', 'value.format' = 'json');

CREATE CATALOG dw WITH ('type' = 'clickhouse', 'url' = '${CLICKHOUSE_URL}', 'database-name' = 'dw');

CREATE TABLE dw.orders_wide AS
SELECT o.*, c.city FROM orders o LEFT JOIN customers c ON c.id = o.customer_id;

CREATE TABLE dw.city_totals AS
SELECT city, SUM(amount) AS amount FROM dw.orders_wide GROUP BY city;
