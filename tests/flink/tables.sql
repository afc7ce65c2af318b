-- The sources of queries.sql. tests/test_flink.py writes their files.
CREATE TABLE orders (
  id BIGINT, customer_id INT, product_id INT, quantity INT, amount DECIMAL(10, 2), weight DOUBLE, status STRING,
  created_at TIMESTAMP(3),
  WATERMARK FOR created_at AS created_at - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'orders.json', 'format' = 'json');

-- Inserted, updated and deleted.
CREATE TABLE customers (id INT, city_id INT, name STRING, credit DECIMAL(8, 2), PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = 'customers.json', 'format' = 'debezium-json');

CREATE TABLE cities (id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'filesystem', 'path' = 'cities.json', 'format' = 'json');

-- The same prices, kept in four ways.
CREATE TABLE price_versions (
  product_id INT, price DECIMAL(8, 2), valid_from TIMESTAMP(3),
  PRIMARY KEY (product_id) NOT ENFORCED, WATERMARK FOR valid_from AS valid_from
) WITH ('connector' = 'filesystem', 'path' = 'prices.json', 'format' = 'json');

CREATE TABLE price_log (
  product_id INT, price DECIMAL(8, 2), valid_from TIMESTAMP(3), WATERMARK FOR valid_from AS valid_from
) WITH ('connector' = 'filesystem', 'path' = 'prices.json', 'format' = 'json');

CREATE TABLE price_ranges (product_id INT, price DECIMAL(8, 2), valid_from TIMESTAMP(3), valid_to TIMESTAMP(3))
WITH ('connector' = 'filesystem', 'path' = 'prices.json', 'format' = 'json');

CREATE TABLE daily_prices (
  product_id INT, dt DATE, price DECIMAL(8, 2), PRIMARY KEY (product_id, dt) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'daily_prices.json', 'format' = 'json');

CREATE VIEW latest_prices AS
SELECT product_id, price, valid_from
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY product_id ORDER BY valid_from DESC) AS n FROM price_log)
WHERE n = 1;

CREATE TABLE clicks (
  product_id INT, millis BIGINT, clicked_at AS TO_TIMESTAMP_LTZ(millis, 3),
  WATERMARK FOR clicked_at AS clicked_at
) WITH ('connector' = 'filesystem', 'path' = 'clicks.json', 'format' = 'json');
